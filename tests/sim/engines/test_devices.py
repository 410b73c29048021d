"""Which device a run gets, and that its physics does not depend on that."""

import pytest

from like_a_gpu import have_a_gpu, have_an_old_driver, report_as_a_gpu
from robot_files import mjcf, write
from steelviz.analysis.presetting import preset_of
from steelviz.analysis.snippet import as_python
from steelviz.formats.saved import load_run, save_run
from steelviz.sim.engines.device import MANY_WORLDS, start_warp
from steelviz.sim.errors import InputError
from steelviz.sources.opening import open_source
from steelviz.sources.sandbox import Sandbox

OLD = "Warp CUDA error: Warp requires CUDA driver 13.0 or higher"
OPTION = "enable_angular_friction"
TOP = """<geom type="plane" size="1 1 .1" condim="4" friction="1 .05 0"/>
<body name="top" pos="0 0 .05"><freejoint/>
<geom size=".05" condim="4" friction="1 .05 0"/></body>"""


def spinning_top(tmp_path):
    key = '<keyframe><key qpos="0 0 .05 1 0 0 0" qvel="0 0 0 0 0 5"/></keyframe>'
    [run] = open_source(write(tmp_path, "top.xml", mjcf(TOP, key)), settings={OPTION: None})
    run.advance(50)
    return run


def spin(run):
    return abs(run.frame().velocities[0, 5])


@pytest.mark.filterwarnings("ignore:.*spin or rolling")
@pytest.mark.parametrize("saved_on_gpu", [True, False])
def test_a_file_keeps_its_physics_on_the_other_device(tmp_path, saved_on_gpu):
    with pytest.MonkeyPatch.context() as patch:
        if saved_on_gpu:
            report_as_a_gpu(patch)
        run = spinning_top(tmp_path)
        save_run(tmp_path / "top.steelviz", run)
        assert preset_of(run)[OPTION] is saved_on_gpu
        assert f"{OPTION}={saved_on_gpu}" in as_python(run).code
    assert spin(run) == pytest.approx(0.0 if saved_on_gpu else 5.0, abs=0.01)
    with pytest.MonkeyPatch.context() as patch:
        if not saved_on_gpu:
            report_as_a_gpu(patch)
        again = load_run(tmp_path / "top.steelviz").fork(0)
        again.advance(50)
    assert spin(again) == pytest.approx(spin(run), abs=0.01)


def test_only_many_worlds_go_to_the_gpu(monkeypatch, tmp_path):
    sandbox = Sandbox(open_source("hello-steel", [0])[0])
    save_run(tmp_path / "one.steelviz", sandbox.run)
    sandbox.copy(MANY_WORLDS)
    save_run(tmp_path / "many.steelviz", sandbox.run)
    taken = have_a_gpu(monkeypatch)
    for source in ("hello-steel", tmp_path / "one.steelviz"):
        open_source(source, [0])
    assert not taken
    open_source(tmp_path / "many.steelviz")
    assert taken


def test_warps_reason_for_not_using_a_gpu_is_told(monkeypatch):
    start_warp()
    have_an_old_driver(monkeypatch, OLD)
    assert any(OLD in note for note in open_source("hello-steel", [0])[0].notes)
    with pytest.raises(InputError, match="requires CUDA driver 13"):
        open_source("hello-steel", device="cuda:7")
