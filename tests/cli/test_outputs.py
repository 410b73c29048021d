"""No output of a command destroys a source, another output, or a file's other variants."""

import io

import numpy as np
import pytest

from steelviz.cli.main import execute
from steelviz.formats.saved import load_runs

URDF = """<robot name="post"><link name="base"><collision><geometry>
<mesh filename="part.obj"/></geometry></collision></link></robot>"""
OBJ = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("post.urdf", "other.urdf"):
        (tmp_path / name).write_text(URDF)
    (tmp_path / "part.obj").write_text(OBJ)
    links = {"a.json": "x.steelviz", "b.json": "other.urdf", "c.png": "part.obj"}
    for name, target in {**links, "d.steelviz": "post.urdf"}.items():
        (tmp_path / name).symlink_to(target)
    return tmp_path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("run post.urdf --save x.steelviz --record x.steelviz", "would both write"),
        ("run post.urdf --save x.steelviz --record a.json", "would both write"),
        ("run post.urdf --record other.urdf", "the name of a robot"),
        ("run post.urdf --record b.json", "the name of a robot"),
        ("run post.urdf --record NEW.PY", "the name of a script"),
        ("run post.urdf --record x.steelviz", "the name of a saved run"),
        ("run post.urdf --record part.obj", "over its own source"),
        ("run post.urdf --save d.steelviz", "over its own source"),
        ("render post.urdf -o c.png", "over its own source"),
    ],
)
def test_a_harmful_output_is_refused_and_no_file_changes(folder, capfd, command, cause):
    before = contents(folder)
    assert execute(command.split(), io.StringIO()) == 2
    assert cause in capfd.readouterr().err
    assert contents(folder) == before


def test_a_replay_does_not_replace_the_file_that_takes_the_csv(folder, capfd):
    with (folder / "out.csv").open("w") as out:
        assert execute(["run", "post.urdf", "--csv", "--record", "out.csv"], out) == 2
    assert "would both write" in capfd.readouterr().err


def test_one_variant_is_saved_back_among_the_others():
    first = "run loop-closure --seconds 0.05 --save a.steelviz"
    assert execute(first.split(), io.StringIO()) == 0
    before = load_runs("a.steelviz")
    again = "run a.steelviz --variant 1 --seconds 0.1 --save ./a.steelviz"
    assert execute(again.split(), io.StringIO()) == 0
    after = load_runs("a.steelviz")
    assert [run.label for run in after] == [run.label for run in before]
    assert [run.time for run in after] == pytest.approx([0.05, 0.1, 0.05])
    for index in (0, 2):
        assert np.array_equal(after[index].frame().poses, before[index].frame().poses)
