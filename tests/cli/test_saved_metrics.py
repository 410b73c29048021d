"""A command on a saved run gives the figures of the steps that it was asked for, or none."""

import io
import json
from dataclasses import replace

import pytest

from robot_files import mjcf, write
from steelviz.cli.main import execute
from steelviz.formats.saved import save_run
from steelviz.sim.run import Run
from steelviz_scenes import SCENES

LIVE = ("loop-closure", "--variant=0")


def output(*words):
    execute(list(map(str, words)), out := io.StringIO())
    return out.getvalue()


def metrics(*words):
    return json.loads(output("run", *words, "--json"))["variants"][0]["metrics"]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "loop.steelviz"
    output("run", *LIVE, "--seconds=1", "--save", path)
    return path


@pytest.mark.parametrize("flag", ["--seconds=0.05", "--break=residual>3"])
def test_the_figures_end_where_the_command_stops(saved, tmp_path, flag):
    assert metrics(saved, flag) == metrics(*LIVE, flag)
    files = tmp_path / "saved.json", tmp_path / "live.json"
    table = output("run", saved, flag, "--csv", "--record", files[0])
    assert table == output("run", *LIVE, flag, "--csv", "--record", files[1])
    first, second = (json.loads(file.read_text())["variants"][0] for file in files)
    assert (first["frames"], first["poses"]) == (second["frames"], second["poses"])


def test_a_check_ends_there_too(saved):
    assert "(12 steps" in output("check", saved, "--seconds=0.05", "--no-fixes")


def test_a_gallery_scenes_metrics_are_measured_on_new_steps(saved):
    again = metrics(saved, "--set=iterations=50")["gap_mm"]
    assert again == pytest.approx(metrics(*LIVE, "--seconds=1", "--set=iterations=50")["gap_mm"])


def test_a_robots_metrics_are_too(tmp_path):
    arm = '<body pos="0 0 1"><joint name="j" axis="0 1 0"/><geom size=".05" pos=".3 0 0"/></body>'
    robot, path = write(tmp_path, "arm.xml", mjcf(arm)), tmp_path / "arm.steelviz"
    output("run", robot, "--seconds=0.3", "--save", path)
    damped = "--set=joint:j:damping=0.5"
    assert metrics(path, damped) == metrics(robot, damped, "--seconds=0.3")


@pytest.mark.parametrize(
    "change", [{"id": "mine"}, {"build": SCENES["hello-steel"].build, "on_frame": None}]
)
def test_what_cannot_be_measured_is_left_out(tmp_path, change):
    scene = replace(SCENES["loop-closure"], **change)
    own = [replace(metric, measure=lambda view: view.time) for metric in scene.metrics]
    run = Run(replace(scene, metrics=own))
    run.advance(24)
    save_run(path := tmp_path / "own.steelviz", run)
    assert metrics(path)["gap_mm"]["max"] == pytest.approx(0.1)
    again = metrics(path, "--set=iterations=50")["gap_mm"]
    assert again == {"first": 0.0, "last": None, "min": None, "max": None}


def test_a_sweep_is_as_long_as_the_saved_run(saved):
    def error(*words):
        document = json.loads(output("sweep", *words, "--vary=iterations=2", "--json"))
        return document["trials"][0]["error"]

    assert error(saved) == pytest.approx(error(*LIVE, "--seconds=1"))
    assert error(saved) < error(*LIVE)


def test_a_trial_that_overflows_has_no_residual():
    words = "row-capacity", "--seconds=0.1", "--error=residual", "--json"
    document = json.loads(output("sweep", *words, "--vary=free_body_constraint_max=1,512"))
    assert [trial["error"] is None for trial in document["trials"]] == [True, False]
