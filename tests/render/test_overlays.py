"""Overlays and the selection, by their pixels."""

import math
from dataclasses import replace

import numpy as np
import pytest

from render.made_up import at, ball, make_frame, near
from steelviz.render import palette
from steelviz.render.camera import Camera
from steelviz.render.forces import ARROW_LENGTH
from steelviz.render.layout import Tile
from steelviz.render.marks import Style
from steelviz.render.overlays import overlay_marks
from steelviz.render.palette import DARK, residual_colors
from steelviz.render.view import Overlay, PullLine, ViewSettings
from steelviz_solver import RowKind

TILE = Tile(0, 0, 0, 200, 200)
FRONT = Camera(azimuth=0.0, elevation=0.0)
RED, BLUE = residual_colors([math.inf, 0.0])


def showing(*overlays, **rest):
    return ViewSettings(camera=FRONT, overlays=frozenset(overlays), **rest)


def test_the_scale_is_logarithmic_and_ends_in_red():
    values = [value for value, _ in palette.RESIDUAL_TICKS]
    assert palette.residual_position(values) == pytest.approx(np.linspace(0, 1, len(values)))
    assert RED[0] > 0.85 and max(RED[1:]) < 0.15
    assert residual_colors(math.nan) == pytest.approx(RED)
    assert palette.to_hex((1.0, 0.5, 0.0)) == "#ff8000"


def test_the_scale_is_clear_without_green_cones():
    # Viénot, Brettel and Mollon's (1999) deuteranope, on linear RGB.
    deuteranope = np.array([[0.293, 0.707, 0], [0.293, 0.707, 0], [-0.022, 0.022, 1]])
    colors = residual_colors([value for value, _ in palette.RESIDUAL_TICKS])
    seen = (colors**2.2 @ deuteranope.T).clip(0) ** (1 / 2.2)
    gaps = np.linalg.norm(seen[:, None] - seen, axis=2) + np.eye(len(seen))
    assert gaps.min() > 0.2


@pytest.mark.parametrize("residuals", [(0, 0, 0), (0, 3, 0), (1e-3, 0, 0), (0, 0, math.nan)])
def test_a_marker_shows_its_worst_row_through_a_body(draw, residuals):
    rows = [{"kind": RowKind.CLOSURE, "joint": 0, "residual": value} for value in residuals]
    image = draw([make_frame(ball(0.3), rows=rows)], showing(Overlay.ROWS))
    assert near(image[100, 100], residual_colors(np.max(residuals)))


def test_a_marker_has_one_size_at_any_distance(draw):
    frame = make_frame(ball(1e-4), rows=[{"residual": 5.0}])
    close, far = (draw([frame], ViewSettings(camera=Camera(distance=d))) for d in (0.05, 500.0))
    assert near(close, RED).sum() == near(far, RED).sum() > 50


def test_an_open_contact_is_not_drawn_until_it_carries_a_load(draw):
    view = showing(Overlay.ROWS, Overlay.CONTACTS, Overlay.FORCES)
    bare = draw([make_frame(ball())], view)
    speculative = [{"error": 0.02}, {"kind": RowKind.FRICTION}, {"kind": RowKind.LIMIT, "error": 1}]
    assert (draw([make_frame(ball(), rows=speculative)], view) == bare).all()
    loaded = draw([make_frame(ball(), rows=[{"error": 0.02, "impulse": 0.1}])], view)
    assert near(loaded[100, 100], BLUE)


@pytest.mark.parametrize(("bodies", "sign"), [((0, -1), 1), ((-1, 0), -1)])
@pytest.mark.parametrize("scale", [10.0, 20.0])
def test_the_ground_holds_a_weight_with_an_arrow_to_scale(draw, bodies, sign, scale):
    row = {"bodies": bodies, "direction": (0, 0, sign), "impulse": 9.81 * 0.01}
    image = draw([make_frame(ball(0.01), rows=[row])], showing(Overlay.FORCES, force_scale=scale))
    heights = 100 - np.nonzero(near(image, palette.FORCE, 0.3))[0]
    assert heights.max() == pytest.approx(ARROW_LENGTH * 9.81 / scale, abs=2) and heights.min() > -3


def test_a_friction_pair_is_one_arrow():
    pair = [
        {"kind": RowKind.FRICTION, "direction": (1, 0, 0), "impulse": 0.3},
        {"kind": RowKind.FRICTION, "direction": (0, 1, 0), "impulse": -0.4},
    ]
    (arrow,) = overlay_marks(make_frame(ball(), rows=pair), frozenset({Overlay.FORCES}), DARK)
    assert arrow[7] == Style.ARROW
    assert arrow[4:7] / np.linalg.norm(arrow[4:7]) == pytest.approx([0.6, -0.8, 0])


def test_a_gap_is_a_line_between_the_anchors_of_an_enabled_closure(draw):
    ends = (-0.5, 0, 0.3), (0.4, 0, 0.3)
    frame = make_frame(*(ball(0.01, end) for end in ends), closures=[(0, 1)])
    columns = np.nonzero(near(draw([frame], showing(Overlay.GAPS)), DARK.ink))[1]
    assert [columns.min(), columns.max()] == pytest.approx(FRONT.project(TILE, ends)[:, 0], abs=4)
    assert len(np.unique(columns)) > 40
    released = replace(frame, joint_enabled=np.array([False]))
    assert not near(draw([released], showing(Overlay.GAPS)), DARK.ink).any()


def test_a_dropped_contact_is_crossed_out(draw):
    frame = make_frame(ball(0.3), dropped=[{"point": (0.1, 0, 0.1)}])
    assert near(
        at(draw([frame], ViewSettings(camera=FRONT)), FRONT.project(TILE, (0.1, 0, 0.1))),
        palette.DROPPED,
    )


def test_a_centre_of_mass_is_marked_where_it_is(draw):
    frame = replace(make_frame(ball(0.01, (0.2, 0, 0))), centre_of_mass=np.float32([[0, 0, 0.4]]))
    rows, columns = np.nonzero(near(draw([frame], showing(Overlay.CENTRES_OF_MASS)), 1.0))
    centre = np.array([columns.mean(), rows.mean()]) + 0.5
    assert centre == pytest.approx(FRONT.project(TILE, (0.2, 0, 0.4)), abs=1)


@pytest.mark.parametrize("overlay", Overlay)
def test_each_overlay_has_its_own_switch_and_survives_nonsense(draw, overlay):
    sound = {"rows": [{"impulse": 0.1}], "dropped": [{}], "closures": [(0, 1)]}
    bodies = ball(), ball(at=(0.5, 0, 0))
    image = draw([make_frame(*bodies, **sound)], showing(overlay))
    assert not near(image, draw([make_frame(*bodies, **sound)], showing())).all()

    nonsense = [
        {"point": (value,) * 3, "direction": (value,) * 3, "impulse": value, "contact": 1}
        for value in (math.nan, math.inf)
    ]
    spoilt = make_frame(
        *bodies,
        ball(at=(math.nan, 0, 0)),
        rows=sound["rows"] + nonsense,
        dropped=sound["dropped"] + nonsense,
        closures=[(0, 1), (2, 2)],
    )
    assert (draw([spoilt], showing(overlay)) == image).all()


@pytest.mark.parametrize(
    "selection",
    [{"selected_body": 0}, {"selected_row": 0}, {"pull": PullLine(0, np.zeros(3), np.ones(3) / 2)}],
)
def test_the_selection_is_lit_in_the_focused_tile_only(draw, selection):
    frames = [make_frame(ball(0.3), rows=[{}])] * 2
    lit = near(draw(frames, showing(focus=1, **selection), (402, 200)), DARK.selection)
    assert not lit[:, :200].any() and lit[:, 202:].sum() > 40


def test_a_stale_selection_is_passed_over(draw):
    frames, stale = [make_frame(ball())], PullLine(7, np.zeros(3), np.ones(3))
    view = showing(selected_body=1, selected_row=0, pull=stale, focus=4)
    assert (draw(frames, view) == draw(frames, showing())).all()
