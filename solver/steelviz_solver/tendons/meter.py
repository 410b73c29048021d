"""Measures a model's tendons at any state, on the host's request, with the solver's own kernel."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import newton
import numpy as np
import warp as wp
from numpy.typing import NDArray

from steelviz_solver.data.records import Records, field_types, read_records
from steelviz_solver.data.tendons import GuideType, TendonArrays
from steelviz_solver.tendons.path import trace_paths
from steelviz_solver.tendons.routes import read_routes

Read = Callable[[str], NDArray[Any]]  # gives an array of the state or the model by its name
Numbers = NDArray[np.float64]

_OF_GUIDES = ("guide_pose", "guide_value", "guide_has_side", "guide_side", "guide_winding")
_INPUTS = {"shape_transform": wp.transform, "body_q": wp.transform, "joint_q": wp.float32}
_OF_VELOCITIES = ("joint_qd", "body_qd", "body_com")
_NEXT, _PREVIOUS = np.array([1, 2, 0]), np.array([2, 0, 1])
_METERS: WeakKeyDictionary[newton.Model, "TendonMeter"] = WeakKeyDictionary()


def meter_of(model: newton.Model) -> "TendonMeter":
    """Return the one meter of a model."""
    if model not in _METERS:
        _METERS[model] = TendonMeter(model)
    return _METERS[model]


@dataclass(frozen=True, eq=False)
class Traced:
    """The paths of all tendons at one pose."""

    lengths: NDArray[np.float32]  # (tendons,)
    nodes: Records  # a `PathNode` for each guide


class TendonMeter:
    """Works on the CPU, in buffers of its own, so it changes nothing in a solver or its device."""

    def __init__(self, model: newton.Model) -> None:
        self.routes = read_routes(model)
        self._paths = self.routes.new_paths(wp.get_device("cpu"))
        self._arrays = TendonArrays()
        self._buffers: dict[str, wp.array] = {}
        self._given: dict[str, NDArray[Any]] = {}
        self._launch: wp.Launch | None = None
        self._moving: tuple[object, ...] = ()  # what `_rates` came from
        self._rates: Numbers = np.zeros(0)
        self._traced = Traced(np.zeros(0, np.float32), read_records(self._paths.nodes))

    def trace(self, read: Read) -> Traced:
        """Find the paths. While `read` gives the very same arrays, they are not found again."""
        if not len(self.routes):
            return self._traced
        given = {name: read(name) for name in (*_INPUTS, *(f"steel.{n}" for n in _OF_GUIDES))}
        changed = [name for name, array in given.items() if self._given.get(name) is not array]
        if changed:
            self._given = given
            self._launch = self._launch or self._bind()
            for name in changed:
                self._buffers[name].assign(given[name])
            self._launch.launch()
            nodes = read_records(self._paths.nodes).copy()
            self._traced = Traced(self._paths.lengths.numpy().copy(), nodes)
        return self._traced

    def lengths(self, read: Read) -> Numbers:
        """Return each tendon's length."""
        return self.trace(read).lengths.astype(np.float64)

    def velocities(self, read: Read) -> Numbers:
        """Return the rate of each tendon's length.

        The last answer is kept, since a step starts with the very arrays that the one before left.
        """
        traced = self.trace(read)
        given = (traced, *map(read, _OF_VELOCITIES))
        if not (self._moving and all(map(operator.is_, given, self._moving))):
            self._moving, self._rates = given, self._velocities(traced.nodes, read)
        return self._rates.copy()

    def wrenches(self, read: Read, forces: Numbers) -> Numbers:
        """Return the (bodies, 6) wrenches of these forces along tendons, about the origin."""
        segment, bodies, wrenches = self._pulls(self.trace(read).nodes)
        totals = np.zeros((len(read("body_q")), 6))
        np.add.at(totals, bodies, wrenches * forces[self.routes.guide_tendon[segment], None])
        return totals

    def _velocities(self, nodes: Records, read: Read) -> Numbers:
        guides, tendon = self.routes.guides, self.routes.guide_tendon
        rates = np.zeros(len(guides))
        terms = np.flatnonzero(guides["kind"] == GuideType.JOINT)
        if len(terms):
            rates[terms] = read("steel.guide_value")[terms] * read("joint_qd")[guides["dof"][terms]]
        segment, bodies, wrenches = self._pulls(nodes)
        if len(segment):
            poses, twists = read("body_q")[bodies], read("body_qd")[bodies].astype(np.float64)
            com, axis = read("body_com")[bodies], poses[:, 3:6].astype(np.float64)
            turned = com + 2.0 * _cross(axis, _cross(axis, com) + poses[:, 6:] * com)
            twists[:, :3] -= _cross(twists[:, 3:], poses[:, :3] + turned)
            np.add.at(rates, segment, (wrenches * twists).sum(axis=1))
        return np.bincount(tendon, rates, len(self.routes)).astype(np.float64)

    def _pulls(self, nodes: Records) -> tuple[NDArray[np.intp], NDArray[np.int32], Numbers]:
        """Return each end of a segment on a body: its guide, body and unit wrench."""
        far = np.flatnonzero(nodes["previous"] >= 0)
        near = nodes["previous"][far]
        points = np.vstack([nodes["enter"][far], nodes["leave"][near]]).astype(np.float64)
        spans = points[: len(far)] - points[len(far) :]
        spans *= (nodes["scale"][far] / np.linalg.norm(spans, axis=1).clip(1e-30))[:, None]
        forces = np.vstack([spans, -spans])
        bodies = self.routes.guides["body"][np.append(far, near)]
        wrenches = np.hstack([forces, _cross(points, forces)])
        return np.tile(far, 2)[bodies >= 0], bodies[bodies >= 0], wrenches[bodies >= 0]

    def _bind(self) -> wp.Launch:
        types = _INPUTS | {f"steel.{n}": field_types(TendonArrays)[n].dtype for n in _OF_GUIDES}
        for name, dtype in types.items():
            self._buffers[name] = wp.zeros(len(self._given[name]), dtype=dtype, device="cpu")
        for name in _OF_GUIDES:
            setattr(self._arrays, name, self._buffers[f"steel.{name}"])
        arguments = [self._paths, self._arrays, *(self._buffers[name] for name in _INPUTS)]
        return wp.launch(trace_paths, len(self.routes), arguments, device="cpu", record_cmd=True)


def _cross(a: NDArray[Any], b: NDArray[Any]) -> Numbers:
    """Of (n, 3) arrays. For a few rows it is several times quicker than `np.cross`."""
    product: Numbers = a.take(_NEXT, 1) * b.take(_PREVIOUS, 1)
    product -= a.take(_PREVIOUS, 1) * b.take(_NEXT, 1)
    return product
