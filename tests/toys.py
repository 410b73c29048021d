"""Scenes so small that their outcome is known without a simulator."""

import warp as wp

from steelviz_scenes import Metric, Scene, Variant, new_builder

G = 9.81


def at(x, y, z):
    return wp.transform(wp.vec3(x, y, z), wp.quat_identity())


def add_cube(builder, label, pose, **body_options):
    """A cube of 10 cm and 1 kg."""
    body = builder.add_body(xform=pose, label=label, **body_options)
    builder.add_shape_box(body, hx=0.05, hy=0.05, hz=0.05)
    return body


def falling(_values):
    builder = new_builder()
    add_cube(builder, "cube", at(0.0, 0.0, 1.0))
    return builder


def floating(_values):
    builder = new_builder(gravity=0.0)
    add_cube(builder, "cube", at(0.0, 0.0, 0.0))
    add_cube(builder, "other", at(0.0, 5.0, 0.0))
    return builder


def resting(_values):
    builder = new_builder()
    builder.add_ground_plane()
    add_cube(builder, "cube", at(0.0, 0.0, 0.05))
    return builder


def toy(build, **fields):
    """A scene around a model with a body "cube", whose height is the metric."""
    defaults = {
        "id": "toy",
        "title": "A toy",
        "group": "Toys",
        "summary": "",
        "look_at": [],
        "try_this": [],
        "variants": [Variant("only")],
        "metrics": [Metric("z", "m", lambda view: view.position("cube")[2])],
        "seconds": 0.1,
    }
    return Scene(build=build, **defaults | fields)


def euler_drop(steps, dt):
    """How far symplectic Euler lets a body fall from rest."""
    return G * dt**2 * steps * (steps + 1) / 2
