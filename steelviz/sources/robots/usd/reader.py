"""Builds the model of a USD stage. Newton reads its shapes and masses, and we read the rest."""

import math
from collections import Counter
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np
from pxr import Sdf, UsdPhysics

from steelviz.sim.data import limits
from steelviz.sources.robots.actuator import clamp
from steelviz.sources.robots.imported import (
    DEFAULT_STEP,
    Imported,
    Reader,
    empty_builder,
    undamped_builder,
)
from steelviz.sources.robots.report import Kind, Notes
from steelviz.sources.robots.skeleton import closures, scalar_dofs, subtrees
from steelviz.sources.robots.text import check_count, fault
from steelviz.sources.robots.textures import paint_meshes
from steelviz.sources.robots.usd.actuators import add_actuators
from steelviz.sources.robots.usd.building import Assembly, Places
from steelviz.sources.robots.usd.drives import add_drives
from steelviz.sources.robots.usd.filters import add_filters
from steelviz.sources.robots.usd.joints import Joint, read_joints
from steelviz.sources.robots.usd.mimics import add_mimics
from steelviz.sources.robots.usd.physx_tendons import add_physx_tendons
from steelviz.sources.robots.usd.preparing import prepare
from steelviz.sources.robots.usd.reading import Reading, schemas_of
from steelviz.sources.robots.usd.shapes import add_shapes
from steelviz.sources.robots.usd.softness import add_softness
from steelviz.sources.robots.usd.solids import Solids, geometry_stage
from steelviz.sources.robots.usd.stage import open_stage, quietly
from steelviz.sources.robots.usd.starts import raise_sunken_trees
from steelviz.sources.robots.usd.tendons import add_tendons
from steelviz.sources.robots.usd.trees import arrange
from steelviz.sources.robots.usd.unread import note_unread

_RATES = ("newton:timeStepsPerSecond", "physxScene:timeStepsPerSecond")
_GRAVITY = 9.81
_COUPLINGS = ("NewtonMimicAPI", "MjcEqualityJointAPI", "PhysxMimicJointAPI", "PhysxTendonAxis")


def open_usd(path: Path) -> Reader:
    notes = Notes()
    stage, files = open_stage(path, notes)
    with quietly() as warnings:
        prepare(path, stage, notes)
        view = geometry_stage(stage)
        reading = Reading(stage, notes)
        count = sum(prim.HasAPI(UsdPhysics.RigidBodyAPI) for prim in reading.prims)
        check_count(path, "bodies", count, limits.ROBOT_BODIES)
        if not count:
            raise fault(path, "it has no rigid body, so there is nothing to simulate")
        solids = Solids(reading, view)
    for warning in warnings:
        notes.add(Kind.QUESTIONED, f"USD warns: {' '.join(warning.split())}")
    paths = (str(prim.GetPath()) for prim in reading.prims if prim.IsA(UsdPhysics.Joint))
    for kind in (solids.builder.shape_label, paths, solids.bodies):
        reading.labels |= _shortened(kind)
    joints = read_joints(reading, solids)
    return partial(_import, reading, solids, joints, files, notes)


def _import(
    reading: Reading,
    solids: Solids,
    joints: list[Joint],
    files: list[Path],
    notes: Notes,
    free_base: bool,
) -> Imported:
    builder = undamped_builder() if reading.is_for_mujoco else empty_builder()
    imported = Imported(builder=builder, notes=notes.copy(), files=files)
    reading.notes = imported.notes
    assembly = Assembly(reading, solids, imported)
    assembly.add(arrange(joints, solids, _named_joints(reading), free_base))
    places = assembly.places
    with quietly():  # of materials, as Newton has bound them already
        add_shapes(reading, solids, imported, places)
    add_filters(reading, solids, joints, builder, places)
    add_mimics(reading, builder, places)
    _start_within_limits(imported)
    _take_scene(reading, solids, imported)
    raise_sunken_trees(imported)
    add_softness(reading, imported, places)
    paint_meshes(imported)
    add_tendons(reading, solids, imported, places)
    add_physx_tendons(reading, builder, places)
    add_drives(imported, places)
    add_actuators(reading, solids, imported, places)
    _choose_settings(reading, imported, places)
    note_unread(reading)
    return imported


def _shortened(paths: Iterable[str]) -> dict[str, str]:
    """Give each prim its own name, or its path if another has the same name."""
    names = {path: path.rpartition("/")[2] for path in paths}
    uses = Counter(names.values())
    return {path: name if uses[name] == 1 else path for path, name in names.items()}


def _named_joints(reading: Reading) -> set[Sdf.Path]:
    """Return paths among which are all the joints that an actuator, mimic or tendon acts on."""
    named = set()
    for prim in reading.prims:
        if any(schema.startswith(_COUPLINGS) for schema in schemas_of(prim)):
            named.add(prim.GetPath())
        for relationship in prim.GetAuthoredRelationships():
            if relationship.GetName().startswith(("mjc:", "newton:", "physx")):
                named.update(relationship.GetTargets())
    return named


def _start_within_limits(imported: Imported) -> None:
    """A rigid limit would throw a joint back. One in a loop or a mimic cannot move alone."""
    builder = imported.builder
    ends = [e for j in closures(builder) for e in (builder.joint_parent[j], builder.joint_child[j])]
    carried, leaders = subtrees(builder), builder.joint_mimic_joint
    for dof in scalar_dofs(builder):
        start = builder.joint_q[dof.coord]
        limits = builder.joint_limit_lower[dof.index], builder.joint_limit_upper[dof.index]
        if start == clamp(start, limits) or leaders[dof.joint] >= 0 or dof.joint in leaders:
            continue
        if set(ends).isdisjoint(carried[builder.joint_child[dof.joint]]):
            builder.joint_q[dof.coord] = clamp(start, limits)
            text = "A joint that would start outside its limits starts at the nearer one."
            imported.notes.add(Kind.CHANGED, text, dof.name)


def _take_scene(reading: Reading, solids: Solids, imported: Imported) -> None:
    scene = reading.scene
    if scene is None:
        imported.notes.add(Kind.GUESSED, "The stage has no PhysicsScene: gravity is 9.81 m/s².")
    else:
        reading.accept(scene, "PhysicsScene", "NewtonSceneAPI", "PhysxSceneAPI", "MjcSceneAPI")
        before = reading.numbers(
            scene, "gravity", (0.0, 0.0, 0.0)
        )  # of stages older than the schema
        direction = reading.numbers(scene, "physics:gravityDirection", tuple(before))
        down = solids.upright.direction(direction)
        down = down / np.linalg.norm(down) if down.any() else np.array([0.0, 0.0, -1.0])
        strength = reading.number(
            scene, "physics:gravityMagnitude", default=math.hypot(*before) or -1
        )
        strength *= reading.metres
        is_on = reading.get(scene, "newton:gravityEnabled", "mjc:flag:gravity", default=True)
        gravity = down.round(12) * (strength if strength >= 0.0 else _GRAVITY) * bool(is_on)
        imported.builder.gravity = tuple(gravity.tolist())
    rate, step = reading.number(scene, *_RATES), reading.number(scene, "mjc:option:timestep")
    if rate > 0.0 or step > 0.0:
        imported.dt = 1.0 / rate if rate > 0.0 else step
    else:
        imported.notes.add(Kind.GUESSED, f"The stage has no time step, so it is {DEFAULT_STEP} s.")


def _choose_settings(reading: Reading, imported: Imported, places: Places) -> None:
    settings, attributes = imported.settings, imported.builder.custom_attributes
    if reading.is_for_mujoco:
        settings["friction_combine"] = "max"
    if any("velocity_limit" in axis.passive for axis in places.axes.values()):
        settings["enable_joint_velocity_limits"] = True
    if attributes["steel:joint_friction_load_coefficient"].values:
        settings["enable_joint_friction"] = True
    slowest = reading.number(reading.scene, "physxScene:bounceThreshold", unit=reading.metres)
    if slowest > 0.0:
        settings["restitution_velocity_threshold"] = slowest
