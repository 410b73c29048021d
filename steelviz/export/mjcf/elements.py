"""Finds the element that each compiled part comes from.

Most parts need no name, and includes, frames, copies and fused bodies change their order. So
MuJoCo is asked: it compiles a copy in which each element has its own number as its `user` data.
"""

import re
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import mujoco
import numpy as np

from steelviz.export.edits import EditedModel
from steelviz.export.mjcf.files import MjcfFiles
from steelviz.export.writer import NOT_IN_THE_FILE, CannotHoldError
from steelviz.export.xml_text import Node
from steelviz.sim.state.placement import Pose
from steelviz.sources.robots.mjcf.compiled import Compiled, compile_file, name_of, pose
from steelviz.sources.robots.mjcf.survey import MjcfSurvey
from steelviz.sources.robots.report import Notes

ORIENTATIONS = ("quat", "euler", "axisangle", "xyaxes", "zaxis")
KINDS = {"body": "body", "joint": "joint", "shape": "geom", "tendon": "tendon"}  # ours to MuJoCo's

_TABLES = {
    "body": "body",
    "joint": "jnt",
    "geom": "geom",
    "tendon": "tendon",
    "actuator": "actuator",
}
_HOLDERS = ("worldbody", "body", "frame", "replicate")
_FIRST_MARK = 10**9  # above whatever an attached model has as its own data
_MADE = "that part is made by an <attach>, a <composite> or a <flexcomp>, and has no element here"


class Elements:
    def __init__(self, files: MjcfFiles, edited: EditedModel) -> None:
        marked = files.copy()
        for number, node in enumerate(_parts(marked)):
            node.set("user", str(_FIRST_MARK + number))
        for size in marked.sections("size"):
            size.unset(*(f"nuser_{table}" for table in _TABLES.values()))
        with TemporaryDirectory(prefix="steelviz-") as folder:
            path = Path(folder, "marked.xml")
            path.write_bytes(marked.moved(path.parent).as_one())
            self.model = compile_file(path, MjcfSurvey(path), Notes())
        nodes = dict(enumerate(_parts(files), _FIRST_MARK))
        self._nodes: dict[str, list[Node | None]] = {}
        self.copies: dict[Node, list[int]] = defaultdict(list)
        self._ids: dict[str, list[int]] = {}
        for kind, table in _TABLES.items():
            marks = getattr(self.model, f"{table}_user")[:, :1].sum(axis=1).tolist()
            self._nodes[kind] = [nodes.get(round(mark)) for mark in marks]
            for own, found in enumerate(self._nodes[kind]):
                if found:
                    self.copies[found].append(own)
        for ours, kind in KINDS.items():
            ids = {name_of(self.model, kind, own): own for own in range(len(self._nodes[kind]))}
            self._ids[ours] = [_id_of(label, ids) for label in edited.labels(ours)]

    def id(self, kind: str, part: int) -> int:
        """Return MuJoCo's id of a part of the run."""
        if (own := self._ids[kind][part]) < 0:
            raise CannotHoldError(NOT_IN_THE_FILE)
        return own

    def ids(self, kind: str) -> list[int]:
        """Return MuJoCo's id, or -1, for each of the run's parts."""
        return self._ids[kind]

    def node(self, kind: str, own: int) -> Node:
        """Return the element of one of MuJoCo's parts."""
        if (node := self._nodes[kind][own]) is None:
            raise CannotHoldError(_MADE)
        return node


def pose_written(files: MjcfFiles, attributes: dict[str, str]) -> Pose:
    """Return the pose that a body's attributes give, in this file's units and order of angles."""
    top = Node("mujoco", "<mujoco/>")
    angles = {name: files.compiler(name) for name in ("angle", "eulerseq")}
    top.add("compiler", {name: value for name, value in angles.items() if value})
    placing = {name: attributes[name] for name in ("pos", *ORIENTATIONS) if name in attributes}
    top.add("worldbody").add("body", placing)
    model = mujoco.MjModel.from_xml_string(str(top))
    return pose(model.body_pos[1], model.body_quat[1])


def is_same_model(one: Compiled, other: Compiled) -> bool:
    arrays = ("body_pos", "body_mass", "geom_pos", "site_pos", "tendon_length0", "actuator_trnid")
    pairs = [(getattr(one, name), getattr(other, name)) for name in (*arrays, "eq_obj1id")]
    is_alike = all(a.shape == b.shape and np.allclose(a, b, atol=1e-8) for a, b in pairs)
    return is_alike and one.names == other.names and one.nexclude == other.nexclude


def _parts(files: MjcfFiles) -> list[Node]:
    found = [*files.members("tendon", "fixed", "spatial"), *files.members("actuator")]
    waiting = files.sections("worldbody")
    while waiting:
        node = waiting.pop()
        found += files.children(node, "body", "joint", "geom")
        waiting += files.children(node, *_HOLDERS)
    return found


def _id_of(label: str, ids: dict[str, int]) -> int:
    """A geom's convex parts, and its hull, have numbers after its name."""
    while label not in ids and (stem := re.sub(r"#\d+$", "", label)) != label:
        label = stem
    return ids.get(label, -1)
