"""Prepares an imported model under one choice of switches, and completes its report."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import newton
import numpy as np

from steelviz.sim.state.placement import Pose
from steelviz.sources.robots.actuator import Actuator, clamp
from steelviz.sources.robots.controls import Switches
from steelviz.sources.robots.convex_parts import use_convex_parts
from steelviz.sources.robots.drives import combine
from steelviz.sources.robots.extent import Extent, measure, question_size
from steelviz.sources.robots.floor import add_floor
from steelviz.sources.robots.holding import hold_ball_joints
from steelviz.sources.robots.hulls import Hull, use_hulls
from steelviz.sources.robots.imported import Imported, Keyframe, empty_builder
from steelviz.sources.robots.report import Kind, Note, Notes
from steelviz.sources.robots.skeleton import (
    WORLD,
    Dof,
    closures,
    pair_values,
    scalar_dofs,
    subtrees,
    transform,
    tree_joints,
)
from steelviz.sources.robots.tendons import coefficients, on_its_tendon, tendon_values

_LEAST_GAP = 0.001  # of the model's size
_LEAST_SPEED = 2.0  # m/s, for what is driven or thrown, and does not fall
_SPEED_MARGIN = 1.25
_AMISS = 0.001  # m or rad


@dataclass(frozen=True, eq=False)
class Setup:
    imported: Imported
    builder: newton.ModelBuilder
    dofs: list[Dof]
    actuators: list[Actuator]  # the imported ones, with this start's controls
    states: dict[int, float]  # at the start, of those that have one
    size: float  # m
    speed: float  # m/s, the fastest that two shapes are expected to close
    pair_margin: float  # m, the most by which a pair's margin or adhesion reaches past its shapes
    report: tuple[Note, ...]

    @cached_property
    def ranged_terms(self) -> list[tuple[int, int, float]]:
        """The tendon, DOF and coefficient of each driven term whose DOF has a force range."""
        terms, ranges = coefficients(self.builder), self.imported.force_ranges
        driven = sorted({each.tendon for each in self.actuators if each.tendon is not None})
        return [(t, dof, value) for t in driven for dof, value in terms[t].items() if dof in ranges]

    @cached_property
    def lifted_bodies(self) -> dict[Dof, list[int]]:
        """The bodies whose gravity compensation counts against each DOF's force range."""
        carried, lifts = subtrees(self.builder), self.imported.gravity_compensation
        return {
            dof: bodies
            for dof in self.dofs
            if dof.index in self.imported.compensating_dofs
            if (bodies := [b for b in carried[self.builder.joint_child[dof.joint]] if b in lifts])
        }

    @cached_property
    def unsteady_dofs(self) -> set[int]:
        """The DOFs whose own actuators are left with another force range on each step."""
        return {dof for _, dof, _ in self.ranged_terms} | {dof.index for dof in self.lifted_bodies}

    def gap(self, dt: float) -> float:
        """Return each shape's contact gap.

        Two gaps span a step's travel, so a hit is seen in time.
        """
        return max(0.5 * self.speed * dt, _LEAST_GAP * self.size) + 0.5 * self.pair_margin


def set_up(imported: Imported, switches: Switches, hulls: dict[int, Hull]) -> Setup:
    builder, notes = _copy(imported.builder), imported.notes.copy()
    keyframe = Keyframe("", builder.joint_q, builder.joint_qd)
    keyframe = next((key for key in imported.keyframes if key.name == switches.keyframe), keyframe)
    builder.joint_q, builder.joint_qd = list(keyframe.joint_q), list(keyframe.joint_qd)
    for entry, state in keyframe.table_states.items():
        builder.custom_attributes["steel:actuator_start_state"].values[entry] = tuple(state)
    if switches.free_base:
        _lift_clear(builder, notes)
    if not switches.self_collision:
        _keep_apart(builder, imported, notes)
    extent = measure(builder)
    question_size(builder, extent, notes)
    if switches.floor:
        add_floor(builder, imported, extent, notes)
    if not switches.keep_meshes:
        use_convex_parts(builder, imported, switches.convex_parts, notes)
        use_hulls(builder, imported, hulls, notes)

    if switches.hold_pose:
        hold_ball_joints(builder, imported, extent, notes)

    dofs = scalar_dofs(builder)
    actuators = _started(imported, keyframe, {dof.index: dof for dof in dofs})
    _note_drives(actuators, dofs, switches, notes)
    _question_start(builder, extent, dofs, notes)
    speed = _top_speed(builder, extent)
    notes.add(
        Kind.GUESSED,
        f"The contact gap follows `dt`, so that a hit at up to {speed:.2g} m/s is seen in time.",
    )
    states = dict(keyframe.states)
    setup = Setup(
        imported,
        builder,
        dofs,
        actuators,
        states,
        extent.size,
        speed,
        _pair_margin(builder),
        notes.report(),
    )
    builder.shape_gap[:] = [setup.gap(imported.dt)] * builder.shape_count
    _fit_drives(setup, switches)
    return setup


def _pair_margin(builder: newton.ModelBuilder) -> float:
    columns = (pair_values(builder, name) for name in ("shape1", "shape2", "margin"))
    own = builder.shape_margin
    margins = [m - own[a] - own[b] for a, b, m in zip(*columns, strict=True)]
    gaps = (builder.custom_attributes["steel:adhesion_gap"].values or {}).values()
    reaches = [*(2.0 * gap for gap in gaps), *(own[1] for own in pair_values(builder, "adhesion"))]
    return float(max([0.0, *margins]) + max([0.0, *reaches]))


def _copy(source: newton.ModelBuilder) -> newton.ModelBuilder:
    builder = empty_builder()
    for key, attribute in builder.custom_attributes.items():
        attribute.default = source.custom_attributes[key].default
    builder.add_builder(source)
    builder.gravity = source.gravity
    return builder


def _lift_clear(builder: newton.ModelBuilder, notes: Notes) -> None:
    """Raise each free robot that starts below z = 0, as one drawn about its trunk does."""
    lowest, carried = measure(builder).bodies[:, 0, 2], subtrees(builder)
    for joint in tree_joints(builder):
        root = builder.joint_child[joint]
        is_base = builder.joint_type[joint] == newton.JointType.FREE
        depth = -lowest[carried[root]].min()
        if is_base and builder.joint_parent[joint] < 0 and depth > 0.0:
            raised = Pose(np.array([0.0, 0.0, depth]), WORLD.rotation)
            builder.joint_X_p[joint] = transform(raised * Pose.of(builder.joint_X_p[joint]))
            text = f"The free base was raised by {depth:.3g} m, to start on the floor."
            notes.add(Kind.CHANGED, text, builder.body_label[root])


def _keep_apart(builder: newton.ModelBuilder, imported: Imported, notes: Notes) -> None:
    for pair in imported.apart:
        builder.add_shape_collision_filter_pair(*pair)
    if imported.apart:
        text = "The robot's links pass through each other. `self_collision` makes them collide."
        notes.add(Kind.GUESSED, text)


def _started(imported: Imported, keyframe: Keyframe, dofs: dict[int, Dof]) -> list[Actuator]:
    actuators = []
    for index, actuator in enumerate(imported.actuators):
        start = keyframe.controls.get(index, actuator.start)
        if actuator.is_ours:
            start = keyframe.joint_q[dofs[actuator.dofs[0]].coord]
        actuators.append(replace(actuator, start=clamp(start, actuator.control_range)))
    return actuators


def _fit_drives(setup: Setup, switches: Switches) -> None:
    """Write the drives' gains into the model, so that edits start from them. A run sets targets."""
    builder = setup.builder
    inputs = [(a, a.start) for a in setup.actuators if switches.hold_pose or not a.is_ours]
    drives = combine(inputs, setup.imported.force_ranges, builder.joint_dof_count)
    for dof in setup.dofs:
        for name, values in drives.of_the_model().items():
            getattr(builder, name)[dof.index] = float(values[dof.index])
        builder.joint_target_q[dof.coord] = builder.joint_q[dof.coord]
        builder.joint_target_mode[dof.index] = int(newton.JointTargetMode.POSITION_VELOCITY)
    inputs = [(on_its_tendon(a), u) for a, u in inputs if a.tendon is not None]
    count = len(tendon_values(builder, "tendon_body"))
    for name, values in (
        combine(inputs, setup.imported.tendon_force_ranges, count).of_tendons().items()
    ):
        for actuator, _ in inputs:
            tendon_values(builder, name)[actuator.dofs[0]] = float(values[actuator.dofs[0]])


def _note_drives(
    actuators: list[Actuator], dofs: list[Dof], switches: Switches, notes: Notes
) -> None:
    ours = {actuator.dofs[0] for actuator in actuators if actuator.is_ours}
    if switches.hold_pose:
        text = "Servos hold the start pose, with gains to suit the masses that they move."
        notes.add_if_any(Kind.GUESSED, text, (dof.name for dof in dofs if dof.index in ours))
    elif ours and len(ours) == len(actuators):
        notes.add(Kind.GUESSED, "The joints have no drives. `hold_pose` gives them servos.")


def _question_start(
    builder: newton.ModelBuilder, extent: Extent, dofs: list[Dof], notes: Notes
) -> None:
    """Report joints that start outside their limits and loops that start open. Both jolt."""
    for dof in dofs:
        start = builder.joint_q[dof.coord]
        limits = builder.joint_limit_lower[dof.index], builder.joint_limit_upper[dof.index]
        if abs(start - clamp(start, limits)) > _AMISS:
            notes.add(Kind.QUESTIONED, "A joint starts outside its limits.", dof.name)
    for joint in closures(builder):
        outer = extent.poses[builder.joint_parent[joint]].point(builder.joint_X_p[joint][:3])
        inner = extent.poses[builder.joint_child[joint]].point(builder.joint_X_c[joint][:3])
        if builder.joint_enabled[joint] and (gap := math.dist(outer, inner)) > _AMISS:
            text = f"A loop starts {1000.0 * gap:.2g} mm open."
            notes.add(Kind.QUESTIONED, text, builder.joint_label[joint])


def _top_speed(builder: newton.ModelBuilder, extent: Extent) -> float:
    """Estimate the top speed: the fastest start, plus a fall through the model's whole height."""
    heights = np.concatenate([extent.bodies[..., 2], extent.shapes[..., 2], [[0.0, 0.0]]])
    fall = 2.0 * np.linalg.norm(builder.gravity) * np.ptp(heights)
    thrown = max(
        (
            math.hypot(*builder.joint_qd[start : start + slides])
            for start, (slides, _) in zip(
                builder.joint_qd_start, builder.joint_dof_dim, strict=True
            )
        ),
        default=0.0,
    )
    return max(_SPEED_MARGIN * math.sqrt(fall + thrown**2), _LEAST_SPEED)
