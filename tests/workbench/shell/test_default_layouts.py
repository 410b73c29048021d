from itertools import chain
from types import SimpleNamespace

import pytest

from steelviz.formats.jobs.status import RECORDED_WORLD
from steelviz.protocol.sources import EMPTY_WORLD, Request, SceneInfo
from steelviz.protocol.state import SessionState
from steelviz.sim.data.capabilities import Capabilities
from steelviz.workbench.shell.layouts import JOBS, job_for
from steelviz.workbench.shell.panel_list import PANELS


@pytest.mark.parametrize("room", [-100, 450, 750, 3000])
def test_every_layout_has_one_place_for_each_panel(room):
    for job in JOBS.values():
        plan = job.arrangement(room)
        assert sorted(chain(*plan.left, *plan.right, plan.bottom)) == sorted(PANELS)
        assert not plan.folded & {tabs[0] for tabs in (*plan.left, *plan.right)}
        assert sum(plan.widths) <= max(room, 380)


@pytest.mark.parametrize("room", [450, 750])
def test_the_inspector_is_in_sight_beside_whatever_picks_for_it(room):
    for job in JOBS.values():
        plan = job.arrangement(room)
        (tabs,) = (tabs for tabs in (*plan.left, *plan.right) if "Selection" in tabs)
        assert not ({"Model", "Rows", "Findings"} & set(tabs)) - plan.folded, job.title


def opened(worlds=1, scene_id="a", is_robot=False, look_at=(), **can):
    frame = SimpleNamespace(geometry=SimpleNamespace(world_count=worlds))
    variant = SimpleNamespace(frame=frame, capabilities=Capabilities(**can))
    scene = SceneInfo(scene_id, "", "", is_robot=is_robot, look_at=look_at)
    return SessionState(scene, variants=(variant,))


@pytest.mark.parametrize(
    ("source", "state", "job"),
    [
        (Request("slope"), opened(worlds=64), "learn"),
        (Request("mine.py"), opened(look_at=("The box.",)), "learn"),
        (Request("replay.json"), opened(has_model=False), "learn"),
        (Request("arm.urdf"), SessionState(), "debug"),
        (Request("arm.urdf"), opened(is_robot=True), "debug"),
        (Request("demo.py"), opened(follows_script=True), "debug"),
        (Request("dog.xml", controller="walk.onnx"), opened(is_robot=True), "tune"),
        (Request("train.py"), opened(worlds=64, follows_script=True), "training"),
        (Request("incident.steelviz"), opened(begins_midway=True), "training"),
        (Request("early.steelviz"), opened(scene_id=RECORDED_WORLD, look_at=("a",)), "training"),
        (Request(EMPTY_WORLD), opened(worlds=4), "build"),
        (Request("door.steelviz"), opened(scene_id=EMPTY_WORLD), "build"),
    ],
)
def test_the_source_chooses_the_job(source, state, job):
    assert job_for(source, state, gallery=["slope"]) == job
