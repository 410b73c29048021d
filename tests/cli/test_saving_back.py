"""A saved run that is changed and saved over its own file loses no branch and no body."""

import io

import pytest

from steelviz.cli.main import execute
from steelviz.formats.saved import load_runs, save_run
from steelviz.sources.opening import open_source
from steelviz.sources.sandbox import Sandbox


def most_bodies(run):
    counts = []
    for branch in run.timeline.branches:
        run.switch(branch.id)
        counts.append(len(run.frame().poses))
    return max(counts)


@pytest.mark.parametrize(
    ("branches", "flags", "bodies"),
    [
        (False, "--set iterations=3", [2]),
        (False, "--set iterations=3 --seconds 0.02", [1, 2]),
        (True, "--set iterations=3 --variant 0", [1, 2]),
        (True, "--seconds 0.02", [2]),
    ],
)
def test_a_changed_run_replaces_no_work(tmp_path, branches, flags, bodies):
    [run] = open_source("empty")
    sandbox, path = Sandbox(run), str(tmp_path / "a.steelviz")
    sandbox.add("box", (0.0, 0.0, 0.1))
    run.advance(10)
    sandbox.add("sphere", (1.0, 0.0, 0.1))
    run.advance(5)
    if branches:
        run.seek(4)
        run.advance(4)
    save_run(path, run)

    assert execute(["run", path, *flags.split(), "--save", path], io.StringIO()) == 0
    assert [most_bodies(each) for each in load_runs(path)] == bodies
