"""A body with nothing to draw shows its colliders, or else its inertia."""

import numpy as np
import pytest

from robot_files import TETRAHEDRON, mjcf, opened, write
from steelviz.formats.replay.recording import recording_of
from steelviz.render.camera import Ray
from steelviz.render.picking import pick_body
from steelviz.render.worlds import offset_of, spaced
from steelviz.sources.sandbox import Sandbox

# A solid box of 12 kg with sides of 0.1, 0.2 and 0.3 m, turned so that its long side lies along x.
BOX = '<inertial pos="0 0 .5" euler="0 90 0" mass="12" diaginertia=".13 .1 .05"/>'
COLLIDER = '<geom size=".4" group="3" mass="0"/>'
LIMBS = (
    '<body name="hidden" pos="1 0 0"><joint/><geom size=".2" group="3" mass="1"/></body>'
    f'<body name="bare" pos="2 0 0"><joint/>{BOX}</body>'
    f'<body name="shin" pos="4 0 0"><joint/>{BOX}<geom size=".02" pos=".4 0 0" group="3"/></body>'
    '<body name="dummy" pos="3 0 0"><joint/><inertial pos="0 0 0" mass="1e-3" diaginertia="1 1 1"/>'
    "</body>"
)


def robot(folder, look):
    write(folder, "part.obj", TETRAHEDRON)
    body = f'<body name="drawn" pos="0 0 1">{look}{COLLIDER}{LIMBS}</body>'
    return opened(write(folder, "robot.xml", mjcf(body, '<asset><mesh file="part.obj"/></asset>')))


def top_of(frame, x, y=0.0):
    """The body that a ray from above meets, and at which height."""
    hit = pick_body(spaced(frame), Ray(np.array([x, y, 9.0]), np.array([0.0, 0.0, -1.0])))
    if hit is None or hit.body < 0:
        return None
    return frame.geometry.bodies.label[hit.body], pytest.approx(hit.point[2], abs=1e-4)


def test_each_body_shows_its_look_or_its_colliders_or_its_inertia(tmp_path):
    run = robot(tmp_path, '<geom size=".1" mass="1"/>')
    frame = run.frame()
    assert top_of(frame, 0.0) == ("drawn", 1.1)
    assert top_of(frame, 1.0) == ("hidden", 1.2)
    assert top_of(frame, 2.14, 0.09) == ("bare", 1.55)
    assert (top_of(frame, 4.0), top_of(frame, 4.4)) == (("shin", 1.55), ("shin", 1.02))
    assert top_of(frame, 2.16) is top_of(frame, 2.0, 0.11) is top_of(frame, 3.0) is None
    assert spaced(run.frame()).geometry is spaced(frame).geometry  # or the card gets it anew
    shapes = recording_of(frame).shapes
    assert set(shapes.body[shapes.visible]) >= {0, 1, 2}


def test_a_robot_with_visual_meshes_keeps_its_look(tmp_path):
    frame = robot(tmp_path, '<geom type="mesh" mesh="part" mass="1"/>').frame()
    assert spaced(frame) is frame


def test_each_copy_of_the_world_has_its_own(tmp_path):
    sandbox = Sandbox(robot(tmp_path, '<geom size=".1" mass="1"/>'))
    sandbox.copy(3)
    frame = sandbox.run.frame()
    for world in range(3):
        x, y, _ = offset_of(frame, frame.geometry.bodies.label.index(f"bare@{world}"))
        assert top_of(frame, x + 2.0, y) == (f"bare@{world}", 1.55)
