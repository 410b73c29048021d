"""Finds the constraints that start so far off that rigid rows would throw the model.

A rigid row closes an error φ at the speed βφ/h. Where the joints can hardly move two bodies along
their contact's normal, the rest of those bodies goes faster still, by √(w/(J·M⁻¹·Jᵀ)). Here β is
`baumgarte`, h the step, J the row's Jacobian, M the mass matrix, and w the bodies' inverse mass.
"""

import math
from collections.abc import Iterator
from typing import Any

import mujoco
import numpy as np
from mujoco import mjtConstraint, mjtEq

from steelviz.sim.model.mjcf_file import taking_warnings
from steelviz.sources.robots.mjcf.compiled import Compiled
from steelviz_solver import OPTIONS

Part = tuple[str, int]  # "geom", "pair", "joint", "tendon" or "equality", and its id

_CALM = 0.3  # m/s or rad/s
_OF_TENDONS = int(mjtEq.mjEQ_TENDON)
_OWNERS = {
    int(mjtConstraint.mjCNSTR_EQUALITY): "equality",
    int(mjtConstraint.mjCNSTR_LIMIT_JOINT): "joint",
    int(mjtConstraint.mjCNSTR_LIMIT_TENDON): "tendon",
}


def calm_error(dt: float) -> float:
    """Return the largest error that a rigid row closes calmly, in m or rad."""
    return _CALM * dt / float(str(OPTIONS["baumgarte"].default))


def rough_starts(model: Compiled) -> dict[Part, float]:
    """Return the parts that are too far off at any start, each with the error that is calm."""
    found: dict[Part, float] = {}
    for data in _starts(model):
        for part, calm in (*_open_rows(model, data), *_overlaps(model, data)):
            found[part] = min(calm, found.get(part, math.inf))
    return found


def _starts(model: Compiled) -> Iterator[mujoco.MjData]:
    data = mujoco.MjData(model)
    for key in range(-1, model.nkey):
        mujoco.mj_resetDataKeyframe(model, data, key)
        try:
            with taking_warnings(lambda _: None):  # they are of its own buffers
                mujoco.mj_fwdPosition(model, data)
        except mujoco.FatalError:  # it has no room for this start, and so no answer
            continue
        yield data


def _open_rows(model: Compiled, data: mujoco.MjData) -> Iterator[tuple[Part, float]]:
    for kind, owner in _OWNERS.items():
        own = data.efc_type == kind
        squares = np.bincount(data.efc_id[own], (data.efc_pos - data.efc_margin)[own] ** 2)
        for index in np.flatnonzero(squares).tolist():
            calm = calm_error(model.opt.timestep)
            if owner == "tendon" or (owner == "equality" and model.eq_type[index] == _OF_TENDONS):
                calm *= _moment_arm(model, data, own & (data.efc_id == index))
            if squares[index] > calm**2:
                yield (owner, index), calm


def _moment_arm(model: Compiled, data: mujoco.MjData, rows: Any) -> float:
    """Return the largest entry of a row's Jacobian, and at most 1."""
    jacobian = np.zeros(model.nv)
    mujoco.mj_mulJacTVec(model, data, jacobian, rows.astype(np.float64))
    return min(float(np.abs(jacobian).max()), 1.0)


def _overlaps(model: Compiled, data: mujoco.MjData) -> Iterator[tuple[Part, float]]:
    ends = zip(model.pair_geom1.tolist(), model.pair_geom2.tolist(), strict=True)
    pairs = {frozenset(geoms): pair for pair, geoms in enumerate(ends)}
    for contact in data.contact:
        depth, geoms = contact.includemargin - contact.dist, contact.geom.tolist()
        if depth <= 0.0 or min(geoms) < 0:  # a flex has no geom
            continue
        calm = calm_error(model.opt.timestep) * _mobility(model, data, contact)
        if depth > calm and (pair := pairs.get(frozenset(geoms))) is not None:
            yield ("pair", pair), calm
        elif depth > calm:
            yield from ((("geom", geom), calm) for geom in geoms)


def _mobility(model: Compiled, data: mujoco.MjData, contact: Any) -> float:
    """Return √(J·M⁻¹·Jᵀ/w) of a contact's normal, and at most 1."""
    bodies = model.geom_bodyid[contact.geom]
    first, second = np.zeros((2, 3, model.nv))
    mujoco.mj_jac(model, data, first, None, contact.pos, bodies[0])
    mujoco.mj_jac(model, data, second, None, contact.pos, bodies[1])
    jacobian, response = contact.frame[None, :3] @ (second - first), np.zeros((1, model.nv))
    mujoco.mj_solveM(model, data, response, jacobian)
    own, usual = float((jacobian * response).sum()), model.body_invweight0[bodies, 0].sum()
    return math.sqrt(max(own, 0.0) / usual) if own < usual else 1.0
