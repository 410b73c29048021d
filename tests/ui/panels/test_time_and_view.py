"""The timeline's zoom, field and loop, and the viewport's aids, with real mouse and key events."""

import numpy as np
import pytest

from steelviz.protocol.sources import Request
from ui.user import CTRL, RIGHT

GROUPS = """<mujoco><worldbody><geom type="plane" size="1 1 1"/>
  <body name="box" pos="0 0 0.1"><freejoint/>
    <geom type="box" size="0.1 0.1 0.1" mass="2" group="3" rgba="0 0 1 1"/>
    <geom size="0.05" mass="0" contype="0" conaffinity="0" group="2" rgba="0 1 0 1"/>
    <geom size="0.2" mass="0" contype="0" conaffinity="0" group="4" rgba="1 0 0 1"/>
  </body>
  <body name="pad" mocap="true" pos="0.4 0 0.2"><geom type="box" size="0.06 0.06 0.06"/></body>
</worldbody></mujoco>"""


def go_to(user, text):
    user.press("Ctrl+J")
    user.type(text)
    user.press("Return")
    user.settle()


def count_of(user, channel):
    rgb = user.picture()
    return int((rgb[..., channel] > 1.8 * np.delete(rgb, channel, axis=-1).max(axis=-1)).sum())


def test_a_step_is_typed_zoomed_to_and_looped(user):
    strip, field = user.window.timeline.strip, user.window.transport.step
    user.open("resting", paused=True)
    user.press("Backspace")
    go_to(user, "1,199")  # beyond the end, so the run plays up to it
    assert (user.frame.step, field.text()) == (1200, "step 1,199")
    go_to(user, "2.5s")
    assert user.frame.time == pytest.approx(2.5)
    go_to(user, "soon")
    assert "'soon' is neither a step" in user.bench.notices[0].text

    middle = strip.track.step_at(strip.track.width / 2)
    user.scroll(strip, 10)
    view = strip.track.view
    assert len(view) < 40 and middle in view
    user.click(strip, strip.bar_of(view[7]).toTuple())
    user.settle()
    assert user.frame.step == view[7] + 1
    user.drag([strip.bar_of(view[n]).toTuple() for n in (20, 15, 10)], RIGHT, over=strip)
    assert strip.track.view.start == pytest.approx(view.start + 10, abs=1)
    go_to(user, "100")
    assert 100 in strip.track.view and len(strip.track.view) == len(view)

    user.drag([strip.ruler_of(step).toTuple() for step in (95, 100, 106)], over=strip)
    user.settle()
    assert strip.track.clock.steps_of(user.bench.snapshot.loop) == range(95, 107)
    steps, branches = [], user.frame.timeline.branches
    user.bench.updated.connect(note := lambda: steps.append(user.frame.step))
    user.press("Space")
    user.until(lambda: (np.diff(steps) < 0).sum() >= 2)
    user.press("Space")
    user.settle()
    user.bench.updated.disconnect(note)
    assert min(steps) >= 95 and max(steps) <= 107
    assert user.frame.timeline.branches == branches

    user.press("L")
    user.click(user.window.timeline.whole)
    user.settle()
    assert (user.bench.snapshot.loop, strip.track.view) == (None, range(1200))


def test_groups_axes_forces_and_the_target_of_a_paused_drag(user, tmp_path):
    viewer, viewport = user.window.viewer, user.window.viewport
    (path := tmp_path / "groups.xml").write_text(GROUPS)
    user.bench.open(Request(str(path), device="cpu"))
    user.settle()
    go_to(user, "100")
    user.press("R")
    assert [count_of(user, channel) > 20 for channel in range(3)] == [False, True, False]
    user.press("3")
    assert [count_of(user, channel) > 20 for channel in range(3)] == [False, False, True]
    x, y = user.pixel_of([0.0, 0.0, 0.1]).round().astype(int)
    behind_opaque = user.picture()[y, x, 1]
    user.press("Shift+T")
    assert user.picture()[y, x, 1] > behind_opaque + 40  # the green ball inside the box
    for key in ("Shift+T", "4"):
        user.press(key)
    assert count_of(user, 0) > 20

    user.click(viewport.triad, viewport.triad.end_of(2).toTuple())
    assert viewer.camera.axes == pytest.approx(np.eye(3))
    for side in (1, -1):
        user.press("Shift+Y")
        assert viewer.camera.axes[2] == pytest.approx([0, side, 0])

    user.press("F")
    user.settle()
    assert viewport.force_legend.force.text() == "5 N"  # a quarter of the box's weight
    user.click(viewport.force_legend.longer)
    user.settle()
    assert (viewport.force_legend.force.text(), viewer.view().force_scale) == ("2 N", 2.0)

    pad = user.frame.geometry.bodies.label.index("pad")
    start, goal = user.frame.poses[pad, :3], np.array([0.4, 0.0, 0.08])
    user.drag([user.pixel_of(start), user.pixel_of(goal)], modifier=CTRL)
    user.settle()
    target = viewer.targets[pad]
    assert target[:3] == pytest.approx(goal, abs=0.02)
    assert (viewer.gizmo.pose == target).all() and (user.frame.poses[pad, :3] == start).all()
    user.press("Esc")  # the ghost stays with no selection
    x, y = user.pixel_of(target[:3] + np.array([0.03, 0.0, 0.0])).round().astype(int)
    red, _, blue = user.picture()[y, x]
    assert red > blue + 20
    go_to(user, "400")
    assert user.frame.poses[pad] == pytest.approx(target, abs=1e-4)
    assert not viewer.targets


def test_a_check_is_limited_to_the_loop_and_marks_its_findings(user):
    panel, strip = user.window.findings, user.window.timeline.strip
    user.open("speculative-contacts", paused=True)
    user.bench.set_focus(0)
    go_to(user, "40")

    def check(steps):
        go_to(user, steps)
        user.press("Shift+F7")
        user.until(lambda: panel.checkup.result and panel.checkup.result.tried)
        user.settle()
        return [finding.code for finding in panel.checkup.findings]

    assert check("20:30") == []
    assert "No fault was found from" in panel.hint.text()
    assert check("4:20") == ["tunnelling"]
    (finding,) = panel.checkup.findings
    assert finding.fix and finding.step in [
        e.step for e in strip.track.events if e.kind == "finding"
    ]
    go_to(user, str(finding.step - 1))
    user.press("E")
    user.settle()
    assert user.frame.step == finding.step + 1
