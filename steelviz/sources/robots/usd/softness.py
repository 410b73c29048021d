"""Carries over the softness of limits, contacts and loops, where it exceeds MuJoCo's default."""

import math
from functools import cache, partial

import newton
import numpy as np
from pxr import Usd

from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.report import Kind
from steelviz.sources.robots.skeleton import scalar_dofs
from steelviz.sources.robots.usd.axes import units_of
from steelviz.sources.robots.usd.building import Places, set_attribute
from steelviz.sources.robots.usd.drives import felt_inertias
from steelviz.sources.robots.usd.reading import Reading
from steelviz.sources.robots.usd.starts import overlapping_shapes
from steelviz_solver.softness import Softness, SoftnessVector

_IMPEDANCE = 0.01
_SLOWEST_BOUNCE = 0.05  # m/s; MuJoCo's springs bounce at any speed


def add_softness(reading: Reading, imported: Imported, places: Places) -> None:
    _add_limit_springs(imported, places)
    if not reading.is_for_mujoco:
        return
    builder, at = imported.builder, reading.stage.GetPrimAtPath
    _soften_contacts(reading, imported, places)
    for dof, axis in places.axes.items():
        natural = units_of(reading, axis.slides)[1]
        _set_if_softer(builder, "limit", dof, read_softness(reading, axis.prim, "limit", natural))
        if margin := reading.number(axis.prim, "mjc:margin", unit=natural):
            set_attribute(builder, "steel:limit_margin", dof, margin)
    for path, joint in places.joint.items():
        if builder.joint_type[joint] == newton.JointType.BALL:
            softness = read_softness(reading, at(path), "limit", 1.0)
            _set_if_softer(builder, "limit", builder.joint_qd_start[joint], softness)
        if builder.joint_articulation[joint] < 0 or reading.has(at(path), "MjcEqualityJointAPI"):
            reading.accept(at(path), "MjcEqualityAPI")
            scale = reading.number(at(path), "mjc:torqueScale", unit=reading.metres, default=1.0)
            softness = read_softness(reading, at(path), "", reading.metres)
            _set_if_softer(builder, "equality", joint, softness._replace(torque_scale=scale))


def _add_limit_springs(imported: Imported, places: Places) -> None:
    """At a small impedance d, MuJoCo's law is a spring of k·I/(1 - d), where I is the inertia."""
    builder = imported.builder
    inertias = cache(partial(felt_inertias, builder))
    for dof in scalar_dofs(builder):
        if (spring := places.axes[dof.index].limit_spring) is None:
            continue
        inertia = inertias(builder.joint_articulation[dof.joint]).get(dof.index, 1.0)
        k, c = (-each * (1.0 - _IMPEDANCE) / inertia for each in spring)
        softness = Softness(k, c, _IMPEDANCE, _IMPEDANCE, inverse_mass=1.0 / inertia)
        _set_if_softer(builder, "limit", dof.index, softness)
        if not softness.is_softer_than_default():
            text = "A limit that is as stiff as MuJoCo's default, or stiffer, is rigid."
            imported.notes.add(Kind.CHANGED, text, dof.name)


def read_softness(reading: Reading, prim: Usd.Prim, suffix: str, unit: float) -> Softness:
    default = Softness()
    solref = reading.numbers(prim, f"mjc:solref{suffix}", default[:2])[:2]
    solimp = reading.numbers(prim, f"mjc:solimp{suffix}", default[2:7])[:5]
    solimp[2] *= unit
    is_mixed = (solref[0] > 0.0) != (solref[1] > 0.0)  # MuJoCo then takes its default
    return Softness(*(default[:2] if is_mixed else solref), *solimp)


def _set_if_softer(builder: newton.ModelBuilder, kind: str, index: int, softness: Softness) -> None:
    if softness.is_softer_than_default():
        set_attribute(builder, f"steel:{kind}_softness", index, SoftnessVector(*softness))


def _soften_contacts(reading: Reading, imported: Imported, places: Places) -> None:
    from steelviz.sources.robots.mjcf.pairs import restitution  # they load MuJoCo
    from steelviz.sources.robots.mjcf.starts import calm_error

    builder, scene = imported.builder, reading.scene
    is_pyramid = reading.get(scene, "mjc:option:cone", default="pyramidal") == "pyramidal"
    pyramid = is_pyramid / (reading.number(scene, "mjc:option:impratio") or 1.0)
    shapes = {
        shape: read_softness(reading, reading.stage.GetPrimAtPath(path), "", reading.metres)
        for path, shape in places.shape.items()
    }
    # A soft shape mixes with whatever it meets, so the stiff ones need their numbers too.
    is_soft = any(softness.is_softer_than_default() for softness in set(shapes.values()))
    calm = calm_error(imported.dt)
    rough = overlapping_shapes(builder, calm) & shapes.keys()
    text = "What may start overlapping parts as softly as in MuJoCo, and not with a jolt."
    imported.notes.add_if_any(Kind.CHANGED, text, (builder.shape_label[s] for s in sorted(rough)))
    for shape, softness in shapes.items():
        if is_soft or rough:
            within = calm if shape in rough else math.inf
            value = SoftnessVector(*softness._replace(pyramid=pyramid, rigid_within=within))
            set_attribute(builder, "steel:contact_softness", shape, value)
        if bounce := restitution(np.array(softness[:2])):
            builder.shape_material_restitution[shape] = bounce
            imported.settings["restitution_velocity_threshold"] = _SLOWEST_BOUNCE
