"""Makes actuators of the prims of type MjcActuator and NewtonActuator."""

import math
from typing import Any

import numpy as np
from pxr import Usd

from steelviz.sources.robots.actuator import UNBOUNDED, Actuator, Thrust
from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.report import Kind
from steelviz.sources.robots.usd.axes import units_of
from steelviz.sources.robots.usd.building import Places
from steelviz.sources.robots.usd.drives import mass_matrix
from steelviz.sources.robots.usd.reading import Reading, schemas_of
from steelviz.sources.robots.usd.solids import Solids

_FILTERS = ("filter", "filterexact")


def add_actuators(reading: Reading, solids: Solids, imported: Imported, places: Places) -> None:
    for prim in reading.prims:
        if prim.GetTypeName() == "MjcActuator":
            actuator = _mujocos(reading, prim, solids, imported, places)
        elif prim.GetTypeName() == "NewtonActuator":
            actuator = _newtons(reading, prim, places)
        else:
            continue
        reading.accept(prim, prim.GetTypeName())
        if actuator:
            imported.actuators.append(actuator)
        else:
            text = "Actuators that are no motor or servo on a slide, hinge, tendon or site."
            reading.note(Kind.LOST, text, prim)
            reading.accept_all(prim)


def _mujocos(
    reading: Reading, prim: Usd.Prim, solids: Solids, imported: Imported, places: Places
) -> Actuator | None:
    """Its own numbers stay as they are, and its gear takes the stage's units."""
    dynamics = reading.get(prim, "mjc:dynType", default="none")
    bias = reading.get(prim, "mjc:biasType", default="none")
    terms = np.array(reading.numbers(prim, "mjc:biasPrm", (0.0, 0.0, 0.0))[:3]) * (bias == "affine")
    if not (
        reading.get(prim, "mjc:gainType", default="fixed") == "fixed"
        and bias in ("none", "affine")
        and dynamics in ("none", "integrator", *_FILTERS)
        and terms[1] <= 0.0
    ):
        return None
    targets = reading.targets(prim, "mjc:target")
    gear = reading.numbers(prim, "mjc:gear", (1.0, 0.0, 0.0, 0.0, 0.0, 0.0))[:6]
    controls = reading.mujoco_range(prim, "ctrlRange", "ctrlLimited")
    kp, kv = -float(terms[1]), -float(terms[2])
    where: dict[str, Any]
    if targets and (dof := places.dof_of(targets[0])) is not None and gear[0]:
        axis = places.axes[dof]
        _, natural, force = units_of(reading, axis.slides)
        where = {"dofs": (dof,), "gears": (gear[0] * force,)}
        if kv < 0.0:  # as in MuJoCo, a positive term is a damping ratio
            dofs, matrix = mass_matrix(
                imported.builder, imported.builder.joint_articulation[places.joint[targets[0]]]
            )
            inertia = np.diag(matrix)[dofs.index(dof)] * natural / force
            kv = -2.0 * kv * math.sqrt(kp * inertia / gear[0] ** 2)
        kp, kv = kp / (force * natural), kv / (force * natural)
        if (share := reading.number(prim, "mjc:inheritRange")) and np.isfinite(axis.limits).all():
            middle, half = np.mean(axis.limits), share * np.ptp(axis.limits) / 2.0
            controls = float(middle - half) / natural, float(middle + half) / natural
    elif targets and targets[0] in places.tendon and gear[0] and kv >= 0.0:
        force = reading.kilograms * reading.metres
        where = {"tendon": places.tendon[targets[0]], "gears": (gear[0] * force,)}
        kp, kv = kp / (force * reading.metres), kv / (force * reading.metres)
    elif targets and bias == "none" and (thrust := _thrust(reading, prim, solids, places, gear)):
        where = {"thrust": thrust}
    else:
        return None
    return Actuator(
        name=reading.name(prim),
        gain=reading.numbers(prim, "mjc:gainPrm", (1.0,))[0],
        bias=float(terms[0]),
        kp=kp + 0.0,
        kv=kv + 0.0,
        force_range=reading.mujoco_range(prim, "forceRange", "forceLimited"),
        control_range=controls,
        lag=reading.numbers(prim, "mjc:dynPrm", (1.0,))[0] * (dynamics in _FILTERS),
        integrates=dynamics == "integrator",
        state_range=reading.mujoco_range(prim, "actRange", "actLimited"),
        **where,
    )


def _thrust(
    reading: Reading, prim: Usd.Prim, solids: Solids, places: Places, gear: list[float]
) -> Thrust | None:
    site = reading.stage.GetPrimAtPath(reading.targets(prim, "mjc:target")[0])
    if not site or not {"MjcSiteAPI", "NewtonSiteAPI"}.intersection(schemas_of(site)):
        return None
    body, frame = solids.anchor(site)
    if not body or reading.targets(prim, "mjc:refSite") or reading.targets(prim, "mjc:sliderSite"):
        return None
    newtons = reading.kilograms * reading.metres
    force, torque = frame.direction(np.reshape(gear, (2, 3))) * [
        [newtons],
        [newtons * reading.metres],
    ]
    centre = np.array(solids.builder.body_com[solids.bodies[body].index]) * reading.metres
    torque += np.cross(frame.position - centre, force)
    return Thrust(places.body[body], tuple(force), tuple(torque))


def _newtons(reading: Reading, prim: Usd.Prim, places: Places) -> Actuator | None:
    targets = reading.targets(prim, "newton:targets")
    dof = places.dof_of(targets[0]) if len(targets) == 1 else None
    is_servo = reading.has(prim, "NewtonPDControlAPI") | reading.has(prim, "NewtonPIDControlAPI")
    if dof is None or not is_servo:
        return None
    axis = places.axes[dof]
    _, natural, force = units_of(reading, axis.slides)
    kp, kv = (reading.number(prim, f"newton:{k}", unit=force / natural) for k in ("kp", "kd"))
    most = math.inf
    if reading.has(prim, "NewtonMaxEffortClampingAPI"):
        most = reading.number(prim, "newton:maxEffort", unit=force, default=most)
    return Actuator(
        name=reading.name(prim),
        dofs=(dof,),
        gain=kp or kv or 1.0,
        bias=reading.number(prim, "newton:constEffort", unit=force),
        kp=kp,
        kv=kv,
        force_range=(-most, most),
        control_range=axis.limits if kp else UNBOUNDED,
    )
