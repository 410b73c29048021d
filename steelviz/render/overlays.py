"""Turns a frame's rows, joints and selection into marks."""

from collections.abc import Callable, Iterator

import numpy as np

from steelviz.render import palette
from steelviz.render.extents import body_box, body_poses
from steelviz.render.forces import force_marks, towards_mover
from steelviz.render.inertia import inertia_boxes
from steelviz.render.joint_marks import joint_marks
from steelviz.render.marks import Style, join, marks
from steelviz.render.palette import Theme
from steelviz.render.row_traits import has_surface_marks, soft_marks, surface_marks
from steelviz.render.vectors import Array, Indices, to_world, unit
from steelviz.render.view import Overlay, ViewSettings
from steelviz.sim.data.frame import Frame
from steelviz.sim.data.geometry import Flags, Floats
from steelviz_solver.kinds import OF_CONTACTS, KindSet, Role, RowKind, with_role
from steelviz_solver.report import Rows

Marks = Iterator[Floats]

TOUCHING = 1e-4  # m; a contact with a wider gap and no load is only speculative

_ALWAYS_ACTIVE = with_role(Role.EQUALITY, Role.DRIVE)
_FOLLOWS_A_NORMAL = KindSet(OF_CONTACTS - {RowKind.CONTACT})
_EDGES = np.array([(i, i | bit) for i in range(8) for bit in (1, 2, 4) if not i & bit])  # of a box
_LEVELS = np.linspace(0.0, 1.0, 256)
_LEVEL_COLORS = palette.scale_colors(_LEVELS)


def overlay_marks(
    frame: Frame, overlays: frozenset[Overlay], theme: Theme, force_scale: float | None = None
) -> Floats:
    back_to_front: dict[Overlay, Callable[[Frame, Theme], Marks]] = {
        Overlay.INERTIAS: _inertias,
        Overlay.JOINTS: _joints,
        Overlay.CENTRES_OF_MASS: _centres_of_mass,
        Overlay.CONTACTS: _contacts,
        Overlay.FORCES: lambda frame, _: force_marks(frame, force_scale),
        Overlay.GAPS: _gaps,
        Overlay.ROWS: _rows,
        Overlay.DROPPED: _dropped,
    }
    chosen = [_strings, *(draw for overlay, draw in back_to_front.items() if overlay in overlays)]
    with np.errstate(all="ignore"):  # `join` leaves out what is not finite
        return join(table for draw in chosen for table in draw(frame, theme))


def focus_marks(frame: Frame, view: ViewSettings) -> Marks:
    """Yield the marks of the focused variant: its overlays, the selection and the pull.

    An index that the frame lacks is ignored.
    """
    color, rows, bodies = view.theme.selection, frame.report.rows, range(len(frame.poses))
    if (body := view.selected_body) is not None and body in bodies:
        yield _brackets(frame, body, view.theme)  # first: contacts often lie at its corners
    yield overlay_marks(frame, view.overlays, view.theme, view.force_scale)
    for moved, target in view.targets.items():
        if moved in bodies:
            yield marks(Style.DASHES, frame.poses[moved, :3], target[:3], size=1.0, color=color)
    if (joint := view.selected_joint) is not None and joint in range(len(frame.joint_enabled)):
        yield from joint_marks(frame, np.array([joint]), color)
    if view.landmarks is not None:
        yield marks(Style.DOT, view.landmarks, size=2.5, color=view.theme.ink)
    if (row := view.selected_row) is not None and row in range(len(rows)):
        yield from _pointer(rows, row, view.theme)
        residual = palette.residual_colors(rows.residual[row])
        fill = residual if frame.timeline.has_residuals else palette.NO_RESIDUAL
        yield marks(Style.DOT, rows.point[row], size=6.0, color=fill)
    dropped = frame.report.dropped
    if (row := view.selected_dropped) is not None and row in range(len(dropped)):
        yield from _pointer(dropped, row, view.theme)
        yield marks(Style.CROSS, dropped.point[row], size=8.0, color=palette.DROPPED)
    if (pull := view.pull) is not None and pull.body in bodies:
        held_point = to_world(body_poses(frame.poses[[pull.body]])[0], pull.local_point)
        yield marks(Style.LINE, held_point, pull.target, size=1.3, color=color)
        yield marks(Style.DOT, held_point, size=4.0, color=color)
        yield marks(Style.RING, pull.target, size=7.0, color=color)


def marked_rows(rows: Rows) -> Indices:
    """The rows that have a marker: not the open contacts, nor the limits that are far off."""
    return np.flatnonzero(_ALWAYS_ACTIVE.mask(rows.kind) | _at_work(rows))


def _pointer(rows: Rows, row: int, theme: Theme) -> Marks:
    point, color = rows.point[row], theme.selection
    yield marks(Style.ARROW, point, 56.0 * rows.direction[row], size=1.5, color=color)
    yield marks(Style.RING, point, size=14.0, color=color)


def _brackets(frame: Frame, body: int, theme: Theme) -> Floats:
    """Short strokes along the edges that meet at each corner of a body's box."""
    box = to_world(body_poses(frame.poses[[body]])[0], body_box(frame.geometry, body))
    corner = np.repeat(np.arange(8), 3)
    edges = box[corner ^ np.tile([1, 2, 4], 8)] - box[corner]
    lengths = np.linalg.norm(edges, axis=1, keepdims=True)
    ends = box[corner] + unit(edges) * np.minimum(0.3 * lengths, 0.12 * lengths.max())
    return marks(Style.STROKE, box[corner], ends, size=1.0, color=theme.selection)


def _at_work(rows: Rows) -> Flags:
    touching = (rows.kind == int(RowKind.CONTACT)) & (rows.error < TOUCHING)
    at_work: Flags = touching | (rows.impulse != 0.0) | (rows.residual > 0.0)
    return at_work


def _rows(frame: Frame, _: Theme) -> Marks:
    rows = frame.report.rows
    shown = marked_rows(rows)
    level = (255.0 * palette.residual_position(rows.residual[shown])).astype(np.uint8)
    level *= frame.timeline.has_residuals
    # Of the rows at one point, the worst is drawn last and largest, and hides the others.
    order = np.argsort(level, kind="stable")
    shown, level = shown[order], level[order]
    of_joint = ~OF_CONTACTS.mask(rows.kind[shown])
    crowding = min(max((300.0 / max(len(shown), 1)) ** 0.25, 0.45), 1.0)
    size = (np.where(of_joint, 5.5, 3.2) + 3.0 * _LEVELS[level] ** 2) * crowding
    # In a crowd the solved rows fade too, or they would bury the bodies.
    opacity = np.maximum(crowding**2, _LEVELS[level])
    color = _LEVEL_COLORS[level] if frame.timeline.has_residuals else palette.NO_RESIDUAL
    if has_surface_marks(rows):
        yield from surface_marks(rows, towards_mover(frame))
    yield from soft_marks(rows, shown)
    yield marks(Style.DOT, rows.point[shown], size=size, color=color, opacity=opacity)


def _contacts(frame: Frame, theme: Theme) -> Marks:
    rows = frame.report.rows
    shown = (rows.kind == RowKind.CONTACT) & _at_work(rows)
    normals = (rows.direction * towards_mover(frame)[:, None])[shown]
    yield marks(Style.PIN, rows.point[shown], 18.0 * normals, size=0.8, color=theme.ink)
    yield marks(Style.DIAMOND, rows.point[shown], size=4.5, color=theme.ink)


def _joints(frame: Frame, _: Theme) -> Marks:
    joints = frame.geometry.joints
    shown = (np.array(joints.kind, dtype=str) != "free") & frame.joint_enabled
    yield from joint_marks(frame, np.flatnonzero(shown), palette.JOINT)


def _centres_of_mass(frame: Frame, _: Theme) -> Marks:
    points = to_world(body_poses(frame.poses)[:-1], frame.centre_of_mass)[frame.mass > 0.0]
    yield marks(Style.QUARTERED, points, size=6.0, color=(1.0, 1.0, 1.0))


def _inertias(frame: Frame, _: Theme) -> Marks:
    bodies, corners = inertia_boxes(frame)
    edges = to_world(body_poses(frame.poses)[bodies, None], corners)[:, _EDGES].reshape(-1, 2, 3)
    yield marks(Style.STROKE, *edges.swapaxes(0, 1), size=0.6, color=palette.INERTIA, opacity=0.85)


def _strings(frame: Frame, theme: Theme) -> Marks:
    """Draw a line for each distance joint, or what it carries would seem to float."""
    kinds = frame.geometry.joints.kind
    if "distance" in kinds:
        ends = _anchors(frame, np.array(kinds) == "distance")
        yield marks(Style.STROKE, *ends, size=0.6, color=theme.ink, opacity=0.6)


def _gaps(frame: Frame, theme: Theme) -> Marks:
    if (closures := frame.geometry.joints.closes_loop).any():
        ends = _anchors(frame, closures)
        yield marks(Style.DASHES, *ends, size=1.4, color=theme.ink)
        yield marks(Style.DOT, np.vstack(ends), size=3.0, color=theme.ink)


def _anchors(frame: Frame, chosen: Flags) -> tuple[Array, Array]:
    """Return the parent and child anchors, in the world, of the chosen enabled joints."""
    joints, poses = frame.geometry.joints, body_poses(frame.poses)
    shown = chosen & frame.joint_enabled
    return (
        to_world(poses[joints.parent[shown]], joints.parent_anchor[shown, :3]),
        to_world(poses[joints.child[shown]], joints.child_anchor[shown, :3]),
    )


def _dropped(frame: Frame, _: Theme) -> Marks:
    dropped = frame.report.dropped
    if not len(dropped):
        return
    # Friction rows go with their contact, which is marked already.
    points = dropped.point[~_FOLLOWS_A_NORMAL.mask(dropped.kind)]
    yield marks(Style.CROSS, points, size=8.0, color=palette.DROPPED)
