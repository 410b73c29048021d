"""Reads the structure of a model's tendons on the host, and refuses by name what cannot be."""

import re
from dataclasses import dataclass

import newton
import numpy as np
import warp as wp

from steelviz_solver.data.joints import SCALAR_JOINTS, Indices, host
from steelviz_solver.data.records import Records, new_records
from steelviz_solver.data.tendons import Circle, Guide, GuideType, PathNode, Paths, Route

_LETTERS = "JSPOCW"  # by GuideType
_BRANCH = "S(?:(?:O|WC*|C*)S)+"
_WELL_FORMED = re.compile(f"J+|P*{_BRANCH}(?:P+{_BRANCH})*P*")


@dataclass(frozen=True)
class Routes:
    """The structure of all tendons. Each one's guides follow one another."""

    routes: Records
    guides: Records
    guide_tendon: Indices
    guide_body: Indices  # for a joint, the body that it carries

    def __len__(self) -> int:
        return len(self.routes)

    def new_paths(self, device: wp.Device) -> Paths:
        """Copy the structure to a device, with room for the paths."""
        paths = Paths()
        paths.routes = wp.array(self.routes, dtype=Route, device=device)
        paths.guides = wp.array(self.guides, dtype=Guide, device=device)
        paths.nodes = wp.zeros(len(self.guides), dtype=PathNode, device=device)
        paths.circles = wp.zeros(len(self.guides), dtype=Circle, device=device)
        paths.lengths = wp.zeros(len(self), dtype=float, device=device)
        return paths


def column(model: newton.Model, name: str) -> Indices:
    """Read an integer attribute of the tendons, which is empty where the model has none."""
    return host(getattr(getattr(model, "steel", None), name, None))


def tendon_labels(model: newton.Model) -> list[str]:
    """Return the label of each tendon."""
    labels = getattr(getattr(model, "steel", None), "tendon_label", None) or []
    count = len(getattr(getattr(model, "steel", None), "tendon_origin", ()))
    return [(labels[i] if i < len(labels) else "") or f"tendon_{i}" for i in range(count)]


def read_routes(model: newton.Model) -> Routes:
    """Read a model's tendons. One whose path cannot be raises ValueError."""
    origin, tendon, kind, body, side, dof = (
        column(model, name)
        for name in (
            *("tendon_origin", "guide_tendon", "guide_type"),
            *("guide_body", "guide_side_body", "guide_dof"),
        )
    )
    if (np.diff(tendon) < 0).any() or ((tendon < 0) | (tendon >= len(origin))).any():
        raise ValueError("each tendon's guides must follow one another, in the tendons' order")
    starts = np.searchsorted(tendon, np.arange(len(origin) + 1))
    coord = _coordinates(model)[dof] if len(dof) else dof
    has_dof = np.isin(kind, (GuideType.JOINT, GuideType.SPOOL))
    is_sound = (kind >= 0) & (kind < len(_LETTERS)) & ~(has_dof & (coord < 0))
    letters = "".join(np.array([*_LETTERS, "?"])[np.where(is_sound, kind, -1)])
    for index in range(len(origin)):
        if not _WELL_FORMED.fullmatch(letters, starts[index], starts[index + 1]):
            raise ValueError(
                f"tendon {tendon_labels(model)[index]!r} must be a sum of DOFs that slide or hinge "
                "in a tree, or run from site to site past one sphere or any cylinders"
            )
    ranges = np.column_stack([starts[:-1], starts[1:]])
    return Routes(
        new_records(Route, len(origin), guides=ranges, origin=origin),
        new_records(Guide, len(kind), kind=kind, body=body, side_body=side, dof=dof, coord=coord),
        tendon,
        _guide_bodies(model) if len(tendon) else body,
    )


def _guide_bodies(model: newton.Model) -> Indices:
    carried = np.repeat(host(model.joint_child), np.diff(host(model.joint_qd_start)))
    of_dof = np.append(carried, -1)[column(model, "guide_dof")]
    is_joint = column(model, "guide_type") == GuideType.JOINT
    return np.where(is_joint, of_dof, column(model, "guide_body"))


def _coordinates(model: newton.Model) -> Indices:
    """Return the coordinate of each DOF, or -1 if it has none. A last entry stands for no DOF."""
    starts = host(model.joint_qd_start)
    joint = np.repeat(np.arange(model.joint_count), np.diff(starts))
    scalar = np.isin(host(model.joint_type), SCALAR_JOINTS) & (host(model.joint_articulation) >= 0)
    coord = host(model.joint_q_start)[joint] + np.arange(len(joint)) - starts[joint]
    return np.append(np.where(scalar[joint], coord, -1), -1)
