"""Adds a stage's bodies and joints to the model, tree by tree."""

import warnings
from dataclasses import dataclass, field
from typing import Any

import newton
import numpy as np
import warp as wp
from newton import JointType
from pxr import Sdf, Usd

from steelviz.sources.robots.actuator import UNBOUNDED
from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.masses import inertia_of
from steelviz.sources.robots.report import Kind
from steelviz.sources.robots.skeleton import transform
from steelviz.sources.robots.usd.axes import Axis
from steelviz.sources.robots.usd.joints import Joint, Segment
from steelviz.sources.robots.usd.reading import Reading
from steelviz.sources.robots.usd.solids import STATIC, Solids
from steelviz.sources.robots.usd.trees import Forest

_SHARE = 0.1  # of a body's mass, for all the joints that are cut at it
_PHYSX_PARTING = 3.0  # m/s, the default of its `maxDepenetrationVelocity`


@dataclass
class Places:
    """Where the stage's parts are in the builder."""

    body: dict[str, int] = field(default_factory=lambda: {STATIC: -1})
    joint: dict[Sdf.Path, int] = field(default_factory=dict)  # the first of each prim
    shape: dict[Sdf.Path, int] = field(default_factory=dict)  # of each collider
    tendon: dict[Sdf.Path, int] = field(default_factory=dict)
    axes: dict[int, Axis] = field(default_factory=dict)  # by DOF
    dofs: dict[Sdf.Path, dict[str, int]] = field(default_factory=dict)  # by prim and axis's name

    def dof_of(self, joint: Sdf.Path, name: str = "") -> int | None:
        """Return a joint's only DOF, or that of this name among several."""
        dofs = self.dofs.get(joint, {})
        return next(iter(dofs.values())) if len(dofs) == 1 else dofs.get(name)


class Assembly:
    def __init__(self, reading: Reading, solids: Solids, imported: Imported) -> None:
        self._reading, self._solids, self._imported = reading, solids, imported
        self._builder, self.places = imported.builder, Places()

    def add(self, forest: Forest) -> None:
        cut_at = [joint.ends[1] for joint in forest.cuts]
        welds = []
        for tree in forest.trees:
            first = self._builder.joint_count
            for joint in tree:
                body = joint.ends[1]
                if joint in forest.cuts:
                    welds.append((joint, self._add_chain(joint, _SHARE / cut_at.count(body), True)))
                else:
                    share = 1.0 - _SHARE if body in cut_at else 1.0
                    self.places.body[body] = self._add_chain(joint, share, False)
            joints = list(range(first, self._builder.joint_count))
            self._builder.add_articulation(joints, label=self._reading.labels[tree[0].ends[1]])
        with warnings.catch_warnings(action="ignore"):  # at a second joint between two bodies
            for joint in forest.closures:
                parent, child = (self.places.body[end] for end in joint.ends)
                self._add_joint(joint.segments[0], parent, child)
                self._reading.note(Kind.CHANGED, "A joint closes a loop.", joint.segments[0].prim)
            for joint, helper in welds:
                prim = joint.segments[-1].prim
                label = f"{self._reading.name(prim)}:weld"
                self._builder.add_joint_fixed(helper, self.places.body[joint.ends[1]], label=label)
                text = (
                    "A joint closes a loop. So that it keeps its freedoms, limits and drives, it "
                )
                text += "carries a tenth of its body, which is welded to the rest."
                self._reading.note(Kind.CHANGED, text, prim)

    def _add_chain(self, joint: Joint, share: float, is_helper: bool) -> int:
        """Add a joint with its child, and a massless link between each two of its segments."""
        parent, name = self.places.body[joint.ends[0]], self._reading.labels[joint.ends[1]]
        for segment in joint.segments[:-1]:
            link = self._builder.add_link(label=f"{name}:{self._reading.name(segment.prim)}")
            self._imported.helpers.add(link)
            self._add_joint(segment, parent, link)
            parent = link
            text = "A body hangs on massless links, so that the freedoms of its joints add."
            self._reading.notes.add(Kind.CHANGED, text, name)
        if is_helper:
            name += f":{self._reading.name(joint.segments[-1].prim)}:share"
        child = self._add_body(joint.ends[1], name, share)
        if is_helper:
            self._imported.helpers.add(child)
        if joint.segments:
            self._add_joint(joint.segments[-1], parent, child)
        else:
            self._builder.add_joint_free(child, label=f"{name}:free")
            self._builder.joint_qd[-6:] = self._solids.bodies[joint.ends[1]].velocity.tolist()
        return child

    def _add_body(self, path: str, label: str, share: float) -> int:
        reading, body, read = self._reading, self._solids.bodies[path], self._solids.builder
        kilograms = share * reading.kilograms
        reading.accept(body.prim, "PhysxRigidBodyAPI")
        attributes = reading.steel_attributes(body.prim, "body")
        if reading.is_for_physx and not reading.is_for_mujoco:
            attributes.setdefault("steel:rigid_body_max_depenetration_velocity", _PHYSX_PARTING)
        link: int = self._builder.add_link(
            xform=transform(body.pose),
            mass=read.body_mass[body.index] * kilograms,
            com=wp.vec3(*read.body_com[body.index]) * reading.metres,
            inertia=wp.mat33(inertia_of(read, body.index) * kilograms * reading.metres**2),
            lock_inertia=True,
            is_kinematic=body.is_kinematic,
            label=label,
            custom_attributes=attributes,
        )
        if lifted := reading.number(body.prim, "mjc:gravcomp", "mjc:body:gravcomp"):
            self._imported.gravity_compensation[link] = lifted
        return link

    def _add_joint(self, segment: Segment, parent: int, child: int) -> None:
        builder, config = self._builder, newton.ModelBuilder.JointDofConfig
        common: dict[str, Any] = {
            "label": self._label(segment.prim),
            "parent_xform": transform(segment.outer),
            "child_xform": transform(segment.inner),
            "collision_filter_parent": False,
        }
        dof, coord = len(builder.joint_qd), len(builder.joint_q)
        self.places.joint.setdefault(segment.prim.GetPath(), builder.joint_count)
        if segment.kind == JointType.DISTANCE:
            least, most = segment.distances
            builder.add_joint_distance(
                parent, child, min_distance=least, max_distance=most, **common
            )
            builder.joint_q[coord:] = segment.start.numbers().tolist()
        elif segment.kind == JointType.BALL:
            turns = [config(axis=wp.vec3(*axis), **segment.passive) for axis in np.eye(3)]
            common["custom_attributes"] = segment.attributes
            builder.add_joint(JointType.BALL, parent, child, angular_axes=turns, **common)
            builder.joint_q[coord:] = segment.start.rotation.as_quat().tolist()
            builder.joint_qd[dof:] = segment.spin.tolist()
        else:
            configs: dict[bool, list[Any]] = {True: [], False: []}
            for axis in segment.axes:
                configs[axis.slides].append(config(axis=wp.vec3(*axis.direction), **axis.passive))
            common |= {"linear_axes": configs[True], "angular_axes": configs[False]}
            builder.add_joint(segment.kind, parent, child, **common)
            for offset, axis in enumerate(segment.axes):
                self._set_axis(axis, dof + offset, coord + offset)

    def _label(self, prim: Usd.Prim) -> str:
        is_second = prim.GetPath() in self.places.joint
        return self._reading.name(prim) + (":2" if is_second else "")

    def _set_axis(self, axis: Axis, dof: int, coord: int) -> None:
        builder = self._builder
        # Not as arguments, where Newton would make a large number of an infinite one.
        builder.joint_limit_lower[dof], builder.joint_limit_upper[dof] = axis.limits
        builder.joint_q[coord], builder.joint_qd[dof] = axis.position, axis.velocity
        for key, value in axis.attributes.items():
            set_attribute(builder, key, dof, value)
        if axis.effort != UNBOUNDED:
            self._imported.force_ranges[dof] = axis.effort
        self.places.axes[dof] = axis
        self.places.dofs.setdefault(axis.prim.GetPath(), {})[axis.name] = dof


def set_attribute(builder: newton.ModelBuilder, key: str, index: int, value: Any) -> None:
    attribute = builder.custom_attributes[key]
    attribute.values = attribute.values or {}
    attribute.values[index] = value
