"""Writes edits into a URDF, or into the URDF that a xacro expands to.

What URDF itself lacks goes into the tags of Gazebo, Bullet and MuJoCo that the importer reads.
"""

import os
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from scipy.spatial.transform import Rotation

from steelviz.export.edits import Edit, EditedModel, precise, rounded, written
from steelviz.export.writer import (
    NOT_IN_THE_FILE,
    CannotHoldError,
    Replacement,
    Writer,
    path_from,
    unified,
)
from steelviz.export.xml_text import Node, XmlFile
from steelviz.formats.files import read_whole
from steelviz.formats.outputs import is_same_file
from steelviz.sim.model.mjspec.conversion import UNBOUNDED, decimal
from steelviz.sim.model.mjspec.shapes import condim_of
from steelviz.sources.robots.robot import Robot
from steelviz.sources.robots.urdf.document import Document
from steelviz.sources.robots.urdf.expansion import expand
from steelviz.sources.robots.urdf.links import states_inertia
from steelviz.sources.robots.urdf.meshes import Locator
from steelviz.sources.robots.urdf.mujoco_tags import MujocoTags

_SCALAR = ("revolute", "continuous", "prismatic")
_ENTRIES = {
    "ixx": (0, 0),
    "ixy": (0, 1),
    "ixz": (0, 2),
    "iyy": (1, 1),
    "iyz": (1, 2),
    "izz": (2, 2),
}
_NO_LIMIT = written(UNBOUNDED)  # ROS asks for a number
_LACKS = {
    **dict.fromkeys(("target_ke", "target_kd"), "a URDF has no gains"),
    **dict.fromkeys(("start", "start_x", "start_y", "start_z", "pose"), "a URDF has no start pose"),
    "child_anchor": "in a URDF, a joint's frame is that of its child",
    "collide": "a URDF has no collision filters",
    "kinematic": "a URDF has no kinematic bodies",
}


class UrdfWriter(Writer):
    format, suffixes = "URDF", (".urdf", ".xml")

    def __init__(self, robot: Robot, edited: EditedModel) -> None:
        super().__init__()
        self._edited, path = edited, robot.path.absolute()
        if robot.format == "xacro":
            words = [f"{name}:={value}" for name, value in robot.arguments.items()]
            self._file = XmlFile(path, expand(path, words).text.encode())
            self.why_not_replace = "a xacro is a program, so its export is the URDF that it gives"
            self.note("The xacro stays as it is. The export is the URDF that it expands to.")
        else:
            self._file = XmlFile(path, read_whole(path))
        self._document, root = Document(path, self._file.as_read.lstrip("\ufeff")), self._file.root
        self._links = {node.get("name"): node for node in root.all("link")}
        self._joints = {node.get("name"): node for node in root.all("joint", "drake:joint")}

    def write(self, edit: Edit) -> None:
        if edit.key in _LACKS:
            raise CannotHoldError(_LACKS[edit.key])
        if edit.kind == "world":
            gravity = " ".join(map(written, self._edited.now("gravity")[0].tolist()))
            self._set_for_mujoco("gravity", gravity)
        elif edit.kind == "joint":
            self._write_joint(edit)
        elif edit.kind == "shape":
            self._write_surface(edit)
        elif edit.key == "gravity":
            self._set_for_gazebo(self._link(edit.part), self._gravity_tags(edit))
        else:
            self._write_inertial(edit)

    def set_step(self, dt: float) -> None:
        self._set_for_mujoco("timestep", repr(dt))

    def content(self, target: Path) -> bytes:
        return self._moved(target).encoded()

    def difference(self, target: Path) -> str:
        name = self._file.path.name + (", expanded" if self.why_not_replace else "")
        return unified(self._file.as_read, self._moved(target).text, name, target.name)

    def replacements(self) -> list[Replacement]:
        file = self._file
        is_replaced = file.is_changed and not self.why_not_replace
        return [Replacement(file.path, file.content, file.encoded())] if is_replaced else []

    def _write_joint(self, edit: Edit) -> None:
        edited, key = self._edited, edit.key
        if (joint := self._joints.get(edited.geometry.joints.label[edit.part])) is None:
            raise CannotHoldError("that joint is no <joint> of the URDF's tree")
        if key in ("armature", "solref", "solimp"):
            raise CannotHoldError(f"a URDF has no {key}")
        if key == "parent_anchor":
            anchor, origin = edited.pose("joint_X_p", edit.part), joint.child("origin")
            origin.unset("quat_xyzw")
            origin.set("xyz", rounded(anchor.position, 7))
            origin.set("rpy", rounded(anchor.rotation.as_euler("xyz", suppress_warnings=True), 7))
        elif key in ("damping", "friction") and joint.get("type") != "floating":
            if not edited.is_even(edit):
                raise CannotHoldError("a URDF has one value for all of a joint's DOFs")
            joint.child("dynamics").set(key, written(edited.value(edit)))
        elif joint.get("type") not in _SCALAR:
            raise CannotHoldError("a URDF has that only for a hinge or a slide")
        elif key == "axis":
            joint.child("axis").set("xyz", rounded(decimal(edited.now(edit.array)[edit.entry]), 7))
        elif key == "stiffness":
            spring = {
                "implicitSpringDamper": "true",
                "springStiffness": written(edited.value(edit)),
            }
            self._set_for_gazebo(joint, spring)
        else:
            self._write_limit(edit, joint)

    def _write_limit(self, edit: Edit, joint: Node) -> None:
        edited = self._edited
        if edit.key in ("effort_limit", "velocity_limit"):
            if not (most := min(edited.value(edit), UNBOUNDED)):
                raise CannotHoldError("in a URDF, a limit of 0 is read as none")
            values = {edit.key.removesuffix("_limit"): written(most)}
        else:
            leaders = (self._joints.get(node.get("joint")) for node in joint.all("mimic"))
            if any(leader and leader.get("type") == "fixed" for leader in leaders):
                raise CannotHoldError("that joint mimics a fixed one, which holds it still")
            arrays = {end: f"joint_limit_{end}" for end in ("lower", "upper")}
            was_limited = any(np.isfinite(edited.built(a)[edit.entry]) for a in arrays.values())
            values = {
                end: written(
                    float(np.clip(edited.number(array, edit.entry), -UNBOUNDED, UNBOUNDED))
                )
                for end, array in arrays.items()
                if not was_limited or edited.is_edited(array, edit.entry)
            }
            if joint.get("type") == "continuous":
                joint.set("type", "revolute")
        limit = joint.find("limit") or joint.add(
            "limit", dict.fromkeys(("effort", "velocity"), _NO_LIMIT)
        )
        for name, value in values.items():
            limit.set(name, value)

    def _write_inertial(self, edit: Edit) -> None:
        edited, body, link = self._edited, edit.part, self._link(edit.part)
        document, name = self._document, link.get("name")
        as_read = next(each for each in document.root.iter("link") if each.get("name") == name)
        old, is_stated = as_read.find("inertial"), states_inertia(document, as_read)
        inertial = link.find("inertial") or link.add("inertial", first=True)
        is_new = inertial.find("mass") is None
        if is_new or edit.key.startswith("com_"):
            centre = list(map(written, edited.now("body_com")[body].tolist()))
            axes = range(3) if is_new else ["xyz".index(edit.key[-1])]
            inertial.child("origin").set_words("xyz", {i: centre[i] for i in axes}, centre)
        if is_new or edit.key == "mass":
            _set_value(inertial.child("mass"), written(edited.number("body_mass", body)))
        if edit.key.startswith("com_") and not is_new:
            return
        wanted = decimal(edited.now("body_inertia")[body])
        turn: Rotation = document.origin(old).rotation
        tensor = turn.as_matrix().T @ wanted @ turn.as_matrix()
        tensor = np.where(np.abs(tensor) < 1e-9 * tensor.max(), 0.0, tensor)
        words = {key: written(float(tensor[place])) for key, place in _ENTRIES.items()}
        built, masses = edited.built("body_inertia")[body], edited.built("body_mass")
        ratio = edited.number("body_mass", body) / (float(decimal(masses[body])) or 1.0)
        if is_stated and np.allclose(wanted, built * ratio, 0.0, 1e-6 * wanted.max()):
            stated = document.find(old, "inertia")  # it scales as it is written, mended or not
            numbers = {key: document.number(stated, key) for key in _ENTRIES}
            words = {key: precise(ratio * number) for key, number in numbers.items() if number}
        for key, word in words.items():
            inertial.child("inertia").set(key, word)

    def _write_surface(self, edit: Edit) -> None:
        edited, key = self._edited, edit.key
        if key not in ("friction", "restitution", "condim"):
            raise CannotHoldError(f"a URDF has no {key}")
        body = int(edited.geometry.shapes.body[edit.part])
        link, shapes = self._link(body), edited.colliders(body)
        collisions = [
            node
            for node in link.all("collision")
            if not node.get("group") == node.get("mask") == "0"
        ]
        if is_even := len(set(edited.now(edit.array)[shapes].tolist())) == 1:
            chosen = collisions
        elif key != "restitution" and len(collisions) == len(shapes):
            chosen = [collisions[shapes.index(edit.part)]]
        else:
            raise CannotHoldError("a URDF has one value for all those shapes of the link")
        value = written(edited.value(edit))
        if key == "restitution":
            _set_value(link.child("contact").child("restitution"), value)
        elif key == "condim":
            for collision in chosen:
                collision.child("geometry").set("condim", str(condim_of(int(value))))
        else:
            self._set_friction(link if is_even else None, chosen, value)

    def _set_friction(self, link: Node | None, collisions: list[Node], value: str) -> None:
        """Change each tag that gives the friction. A link with none gets Gazebo's and Bullet's."""
        bare = []
        for collision in collisions:
            drake = [
                n for n in collision.walk() if n.tag in ("drake:mu_dynamic", "drake:mu_static")
            ]
            own = [n for n in collision.all("contact_coefficients") if "mu" in n.attributes]
            for node in drake:
                _set_value(node, value)
            for node in own:
                node.set("mu", value)
            bare += [] if drake or own else [collision]
        if link is None:
            for collision in bare:
                collision.child("contact_coefficients").set("mu", value)
            return
        has_bullets = any(node.tag == "lateral_friction" for node in link.walk())
        has_gazebos = bool(self._gazebo_tags(link, "mu1"))
        is_unsaid = bool(bare) and not (has_bullets or has_gazebos)
        if has_bullets or is_unsaid:
            _set_value(link.child("contact").child("lateral_friction"), value)
        if has_gazebos or is_unsaid:
            self._set_for_gazebo(link, {"mu1": value, "mu2": value})

    def _gravity_tags(self, edit: Edit) -> dict[str, str]:
        is_off = bool(self._edited.now(edit.array)[edit.entry])
        if self._gazebo_tags(self._link(edit.part), "turnGravityOff") and not is_off:
            return {"turnGravityOff": "false", "gravity": "true"}
        return {"gravity": str(not is_off).lower()}

    def _link(self, body: int) -> Node:
        if body < 0 or (link := self._links.get(self._edited.geometry.bodies.label[body])) is None:
            raise CannotHoldError(NOT_IN_THE_FILE)
        return link

    def _gazebos(self, part: Node) -> list[Node]:
        return [n for n in self._file.root.all("gazebo") if n.get("reference") == part.get("name")]

    def _gazebo_tags(self, part: Node, tag: str) -> list[Node]:
        return [node for gazebo in self._gazebos(part) for node in gazebo.all(tag)]

    def _set_for_gazebo(self, part: Node, values: dict[str, str]) -> None:
        blocks = self._gazebos(part) or [
            self._file.root.add("gazebo", {"reference": part.get("name")})
        ]
        for tag, value in values.items():
            for node in self._gazebo_tags(part, tag) or [blocks[-1].add(tag)]:
                _set_value(node, value, as_text=True)

    def _set_for_mujoco(self, attribute: str, value: str) -> None:
        self._file.root.child("mujoco").child("option").set(attribute, value)
        self.note("The step and gravity go into <mujoco>, which only steelviz and MuJoCo read.")

    def _moved(self, target: Path) -> XmlFile:
        """Return the file with a new path for each mesh and texture that would not be found."""
        folder, own = Path(os.path.realpath(target.parent)), self._file.path.resolve().parent
        if is_same_file(folder, own) or target.absolute() == self._file.path:
            return self._file
        file = self._file.copy()
        for compiler in (node for each in file.root.all("mujoco") for node in each.all("compiler")):
            for name in ("assetdir", "meshdir", "texturedir"):
                is_needed = (
                    name == "meshdir"
                    and not compiler.get("assetdir")
                    and compiler.get("strippath") == "true"
                )
                inner = Path(compiler.get(name).replace("\\", "/"))
                if (name in compiler.attributes or is_needed) and not inner.is_absolute():
                    compiler.set(name, Path(path_from(folder, own / inner / "_")).parent.as_posix())
        there = Document(folder / target.name, file.text.lstrip("\ufeff"))
        before, after = (Locator(each, MujocoTags(each)) for each in (self._document, there))
        for node in file.root.walk():
            if node.tag in ("mesh", "texture") and (name := node.get("filename")):
                found, now = (
                    each.find(Element(node.tag, filename=name)) for each in (before, after)
                )
                if found and not (now and is_same_file(found, now)):
                    node.set("filename", path_from(folder, found))
        return file


def _set_value(node: Node, value: str, as_text: bool = False) -> None:
    """A value is an attribute or the element's text, and keeps the form that it has."""
    if "value" not in node.attributes and (as_text or node.inner.strip()):
        node.set_text(value)
    else:
        node.set("value", value)
