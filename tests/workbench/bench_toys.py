"""Scenes and frames for the tests of the workbench and the window."""

from dataclasses import fields, replace

import numpy as np

from steelviz_scenes import Variant
from steelviz_solver import Effect, Option, RowKind, Rows
from toys import add_cube, at, falling, floating, resting, toy

MARKUP = "<b>bold</b> & <img src=x>"


def spoil(stage):
    if stage.step == 20 and stage.values["spoilt"]:
        stage.write("joint_qd", 6, np.nan)


def refuse(_values):
    raise RuntimeError("no such mesh")


def of_height(values):
    if values["height"] > 8.0:
        raise RuntimeError("too high")
    builder = floating(values)
    add_cube(builder, "high", at(1.0, 0.0, values["height"]))
    return builder


def marked_up(values):
    builder = resting(values)
    builder.body_label[0] = MARKUP
    return builder


TOYS = {
    scene.id: scene
    for scene in (
        toy(
            falling,
            id="falling",
            variants=[
                Variant("few", {"iterations": 2}),
                Variant("plain"),
                Variant("fine", {"dt": 1 / 960}),
            ],
        ),
        toy(floating, id="floating"),
        toy(resting, id="resting"),
        toy(
            resting,
            id="cramped",
            variants=[Variant("roomy"), Variant("tight", {"free_body_constraint_max": 3})],
        ),
        toy(
            floating,
            id="spoilt",
            controls=[Option("spoilt", False, "Write a NaN.")],
            variants=[Variant("sound"), Variant("spoilt", {"spoilt": True})],
            on_step=spoil,
        ),
        toy(refuse, id="broken"),
        toy(
            of_height,
            id="rebuilt",
            controls=[Option("height", 1.0, "Where it starts.", "m", 0, 10, effect=Effect.RESTART)],
            variants=[Variant("one"), Variant("two")],
        ),
        toy(
            marked_up,
            id="markup",
            title=MARKUP,
            summary=MARKUP,
            variants=[Variant(MARKUP), Variant("other")],
            metrics=[],
        ),
    )
}


def with_many_rows(variant, count):
    """The variant with `count` contact rows, whose residuals are 1 to `count` µm/s, shuffled."""
    rng = np.random.default_rng(0)
    report = variant.frame.report
    rows = {
        field.name: np.zeros((count, *like.shape[1:]), like.dtype)
        for field in fields(Rows)
        for like in [getattr(report.rows, field.name)]
    }
    rows["kind"][:] = np.where(np.arange(count) % 4, RowKind.FRICTION, RowKind.CONTACT)
    rows["bodies"][:] = [0, -1]
    rows["bodies"][::10] = [1, 0]
    rows["joint"][:] = -1
    rows["part"][:] = np.arange(count)
    rows["error"][:] = -1e-3 * (np.arange(count) % 7)
    rows["residual"][:] = 1e-6 * (1 + rng.permutation(count))
    frame = replace(variant.frame, report=replace(report, rows=Rows(**rows)))
    return replace(variant, frame=frame)
