"""Hands a stage to Newton's importer, and takes its drives and names from the result."""

import math
from collections import Counter
from pathlib import Path
from typing import Any

import newton
import numpy as np
from pxr import Usd, UsdGeom, UsdPhysics

from steelviz.sources.robots.actuator import UNBOUNDED, Actuator
from steelviz.sources.robots.bounds import take_bounds
from steelviz.sources.robots.imported import DEFAULT_STEP, Imported, Reader, empty_builder
from steelviz.sources.robots.masses import set_mass
from steelviz.sources.robots.report import Kind, Notes
from steelviz.sources.robots.skeleton import scalar_dofs
from steelviz.sources.robots.usd.closures import LoopJoint, add_closures, take_closures
from steelviz.sources.robots.usd.stage import open_stage, quietly
from steelviz.sources.robots.usd.trees import TAGS, arrange_trees
from steelviz.sources.robots.usd.units import convert

_RATES = ("newton:timeStepsPerSecond", "physxScene:timeStepsPerSecond")


def open_usd(path: Path) -> Reader:
    notes = Notes()
    stage, files = open_stage(path, notes)
    can_be_freed = arrange_trees(stage, notes)
    closures = take_closures(stage, notes)
    return lambda free_base: _import(stage, closures, files, notes, free_base and can_be_freed)


def _import(
    stage: Usd.Stage, closures: list[LoopJoint], files: list[Path], notes: Notes, free_base: bool
) -> Imported:
    builder = empty_builder()
    imported = Imported(builder=builder, notes=notes.copy(), files=files)
    metres, kilograms = _units(stage, imported.notes)
    builder.default_shape_cfg.density *= metres**3 / kilograms
    found = Notes()
    with found.taking_warnings("Newton's importer"), quietly() as warnings:
        result = builder.add_usd(
            stage,
            floating=free_base or None,
            load_sites=False,
            load_cameras=False,
            schema_resolvers=[newton.usd.SchemaResolverNewton(), newton.usd.SchemaResolverPhysx()],
        )
    for warning in warnings:
        imported.notes.add(Kind.QUESTIONED, f"USD warns: {' '.join(warning.split())}")
    for note in found.report():
        if "non-unit" not in note.text:
            imported.notes.add(note.kind, note.text)
    _empty_the_tags(imported)
    add_closures(builder, closures, result["path_body_map"])
    if (metres, kilograms) != (1.0, 1.0):
        convert(builder, metres, kilograms)
    _take_scene(stage, result, imported, metres)
    for labels in (builder.body_label, builder.joint_label, builder.shape_label):
        _shorten(labels)
    take_bounds(imported)
    _take_drives(imported)
    imported.exact_meshes = {shape for shape, body in enumerate(builder.shape_body) if body < 0}
    return imported


def _empty_the_tags(imported: Imported) -> None:
    for body, path in enumerate(imported.builder.body_label):
        if path.startswith(TAGS):
            imported.helpers.add(body)
            set_mass(imported.builder, body, 0.0, np.zeros((3, 3)))


def _units(stage: Usd.Stage, notes: Notes) -> tuple[float, float]:
    metres, kilograms = 1.0, UsdPhysics.GetStageKilogramsPerUnit(stage)
    if UsdGeom.StageHasAuthoredMetersPerUnit(stage):
        metres = UsdGeom.GetStageMetersPerUnit(stage)
    else:
        notes.add(Kind.GUESSED, "The stage has no metersPerUnit, so its lengths count as metres.")
    if not (0.0 < metres < math.inf and 0.0 < kilograms < math.inf):
        raise ValueError("metersPerUnit and kilogramsPerUnit must be above zero")
    if (metres, kilograms) != (1.0, 1.0):
        notes.add(Kind.CHANGED, f"Units of {metres:g} m and {kilograms:g} kg became SI units.")
    if UsdGeom.GetStageUpAxis(stage) != UsdGeom.Tokens.z:
        notes.add(Kind.CHANGED, "The stage was turned, with its gravity, so that its up is z.")
    return metres, kilograms


def _take_scene(
    stage: Usd.Stage, result: dict[str, Any], imported: Imported, metres: float
) -> None:
    rate = None
    if path := result["physics_scene_path"]:
        scene = stage.GetPrimAtPath(path)
        attributes = (scene.GetAttribute(name) for name in _RATES)
        rate = next((a.Get() for a in attributes if a and a.HasAuthoredValue()), None)
        strength = UsdPhysics.Scene(scene).GetGravityMagnitudeAttr().Get()
        strength = strength * metres if strength >= 0.0 else 9.81
        gravity = imported.builder.gravity
        length = sum(part * part for part in gravity) ** 0.5 or 1.0
        imported.builder.gravity = tuple(part * strength / length for part in gravity)
    else:
        imported.notes.add(Kind.GUESSED, "The stage has no PhysicsScene: gravity is 9.81 m/s².")
    if rate and rate > 0:
        imported.dt = 1.0 / rate
    else:
        imported.notes.add(Kind.GUESSED, f"The stage has no time step, so it is {DEFAULT_STEP} s.")


def _shorten(paths: list[str]) -> None:
    """Shorten each prim's path to its own name, unless another prim has the same name."""
    names = [path.rpartition("/")[2] for path in paths]
    uses = Counter(names)
    paths[:] = [name if uses[name] == 1 else path for name, path in zip(names, paths, strict=True)]


def _take_drives(imported: Imported) -> None:
    builder = imported.builder
    for dof in scalar_dofs(builder):
        kp, kv = builder.joint_target_ke[dof.index], builder.joint_target_kd[dof.index]
        position, velocity = builder.joint_target_q[dof.coord], builder.joint_target_qd[dof.index]
        if kp <= 0.0 and kv <= 0.0:
            continue
        lower, upper = builder.joint_limit_lower[dof.index], builder.joint_limit_upper[dof.index]
        actuator = Actuator(
            name=dof.name,
            dofs=(dof.index,),
            gain=kp or kv,
            bias=kv * velocity if kp else 0.0,
            kp=kp,
            kv=kv,
            start=position if kp else velocity,
            control_range=(min(lower, position), max(upper, position)) if kp else UNBOUNDED,
        )
        imported.actuators.append(actuator)
