"""Finds the array entries that an edit of the model sets."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.data.geometry import Flags, Geometry
from steelviz.sim.data.pair_rules import listed_pairs, pair_labels
from steelviz.sim.data.world_index import world_index
from steelviz.sim.errors import InputError
from steelviz.sim.settings.overrides import (
    BY_COORDINATE,
    BY_JOINT,
    RANDOM,
    SURFACE,
    WORLD,
    edit_option,
    field_of,
    is_label,
    matching,
    parts,
)
from steelviz_solver import Option
from steelviz_solver.option import suggest

if TYPE_CHECKING:  # it needs Warp, and the window reads `edit_option_in` without it
    from steelviz.sim.state.host_mirror import HostMirror

Indices = NDArray[np.intp]

_ONE_DOF = re.compile(r"(.*)\[(\d{1,2})\]", re.DOTALL)
_UNFIT = {
    "start": "has no position that is one number",
    "mass": "has no mass to scale",
    "kinematic": "has no mass, or hangs on another body",
    "pose": "is not the first body of a tree, or a loop ties its tree to the world",
    **dict.fromkeys(SURFACE, "has no shape that collides"),
    **dict.fromkeys(("start_x", "start_y", "start_z"), "is not on a free joint"),
}


class Targets:
    def __init__(self, mirror: "HostMirror", geometry: Geometry) -> None:
        self._mirror, self._geometry = mirror, geometry
        self._known: dict[str, Indices] = {}
        self._is_free = np.array([kind == "free" for kind in geometry.joints.kind], dtype=np.bool_)

    def __getitem__(self, name: str) -> Indices:
        """Return the entries that an edit sets. Unlike `find`, it raises if there are none."""
        if not len(targets := self.find(name)):
            kind, label, key = parts(name)
            reason = _UNFIT.get(key, "has no mass")
            if kind == "joint" and key != "start":
                reason = "is a free joint" if key in BY_JOINT else "has no such DOF"
                reason = "is not a ball joint" if key == "cone_angle" else reason
                reason = "has no such slide or hinge" if key == "axis" else reason
            whom = f"each {kind} like {label!r}" if "*" in label else repr(label)
            raise InputError(f"{name}: {whom} {reason}")
        return targets

    def find(self, name: str) -> Indices:
        if name not in self._known:
            self._known[name] = self._search(name)
        return self._known[name]

    def labels(self, kind: str) -> tuple[str, ...]:
        geometry = self._geometry
        if kind == "world":
            return tuple(map(str, range(geometry.world_count)))
        if kind == "pair":
            return pair_labels(geometry, listed_pairs(self._mirror.read))
        return {
            "joint": geometry.joints.label,
            "shape": geometry.shapes.label,
            "body": geometry.bodies.label,
            "tendon": geometry.tendons.label,
        }[kind]

    def worlds(self, name: str) -> Indices:
        """The world of each target. What is in no world counts with the first."""
        kind, _, key = parts(name)
        geometry, targets, joints = self._geometry, self[name], self._geometry.joints
        if kind == "world":
            return targets % geometry.world_count
        if kind == "tendon":
            return world_index(geometry).tendon[targets]
        if kind == "pair":
            worlds = geometry.shapes.world[listed_pairs(self._mirror.read)].max(axis=1)
        elif key in BY_JOINT and kind == "joint":
            worlds = geometry.bodies.world[joints.child]
        elif kind == "joint" or key.startswith("start"):
            starts = joints.q_start if kind == "body" or key in BY_COORDINATE else joints.qd_start
            worlds = np.repeat(geometry.bodies.world[joints.child], np.diff(starts))
        else:
            worlds = self._mirror.read("shape_world" if key in SURFACE else "body_world")
        return np.asarray(np.maximum(worlds[targets], 0), np.intp)

    def _search(self, name: str) -> Indices:
        kind, label, key = parts(name)
        if kind == "joint" and key in BY_JOINT:
            joints = self._geometry.joints
            fits = np.array(joints.kind) == "ball" if key == "cone_angle" else ~self._is_free
            return np.flatnonzero(_named(joints.label, label, name) & fits)
        if kind == "joint":
            return _joint_entries(self._geometry, name)
        labels = self.labels(kind)
        if (kind, label) == ("body", WORLD) and key in SURFACE and label not in labels:
            return self._colliders(self._geometry.shapes.body < 0)
        if kind == "shape" and not matching(labels, label).any():  # it may be in convex parts
            label += "#*" if matching(labels, f"{label}#*").any() else ""
        chosen = _named(labels, label, name)
        if kind == "world":  # a last entry, where there is one, is for the bodies of no world
            return np.flatnonzero(np.resize(chosen, len(self._mirror.built("gravity"))))
        return np.flatnonzero(chosen) if kind != "body" else self._of_bodies(chosen, key)

    def _of_bodies(self, chosen: Flags, key: str) -> Indices:
        geometry = self._geometry
        if key in SURFACE:
            return self._colliders(np.append(chosen, False)[geometry.shapes.body])
        if key == "pose":
            return np.flatnonzero(chosen & geometry.movable)
        if key.startswith("start_"):
            carriers = geometry.bodies.joint[chosen]
            carriers = carriers[np.append(self._is_free, False)[carriers]]
            return np.asarray(geometry.joints.q_start[carriers] + "xyz".index(key[-1]), np.intp)
        if key == "kinematic":
            chosen &= geometry.roots
        return np.flatnonzero(chosen & (self._mirror.built("body_mass") > 0.0))

    def _colliders(self, shapes: Flags) -> Indices:
        return np.flatnonzero(shapes & self._geometry.shapes.collides)


def edit_option_in(geometry: Geometry, name: str) -> Option:
    """Return an edit's `Option`, in the unit of the DOFs that it names in this model."""
    option = edit_option(name)
    with suppress(InputError):  # its part has been deleted
        if (slides := _slides(geometry, name)).any():
            linear = field_of(name).linear_unit
            return replace(option, unit=linear if slides.all() else f"{option.unit} or {linear}")
    return option


def _slides(geometry: Geometry, name: str) -> Flags:
    """For each DOF or tendon that an edit names, whether it counts in metres."""
    kind, joints, tendons = (
        name.removeprefix(RANDOM).partition(":")[0],
        geometry.joints,
        geometry.tendons,
    )
    if kind == "tendon":
        return ~tendons.angular[matching(tendons.label, parts(name)[1])]
    if kind != "joint" or not field_of(name).linear_unit:
        return np.zeros(0, np.bool_)
    starts = joints.q_start if parts(name)[2] in BY_COORDINATE else joints.qd_start
    targets = _joint_entries(geometry, name)
    joint = np.searchsorted(starts, targets, side="right") - 1
    return np.asarray(targets - starts[joint] < joints.linear_dofs[joint])


def _named(labels: tuple[str, ...], label: str, name: str) -> Flags:
    if not (chosen := matching(labels, label)).any():
        raise InputError(f"{name}: there is no {parts(name)[0]} {label!r}{suggest(label, labels)}")
    return chosen


def _joint_entries(geometry: Geometry, name: str) -> Indices:
    """The DOFs that an edit of joints names, or their coordinates where it sets a position."""
    (_, label, key), joints, dof = parts(name), geometry.joints, None
    if not matching(joints.label, label).any() and (one := _ONE_DOF.fullmatch(label)):
        label, dof = one[1], int(one[2])
    chosen = _named(joints.label, label, name)
    if "*" in label and not is_label(joints.label, label):
        chosen &= np.array(joints.kind) != "free"  # a gain for all is not meant for what floats
    if key == "axis":
        chosen &= np.isin(joints.kind, ("revolute", "prismatic", "d6"))
    starts = joints.q_start if key in BY_COORDINATE else joints.qd_start
    counts = np.diff(starts)
    wanted = np.repeat(chosen & (counts == np.diff(joints.qd_start)), counts)
    if dof is not None:
        wanted &= np.arange(starts[-1]) - np.repeat(starts[:-1], counts) == dof
    return np.flatnonzero(wanted)
