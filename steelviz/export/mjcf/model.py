"""What the writers of an MJCF's parts share: its text, its compiled model, and the run's edits."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

import numpy as np

from steelviz.export.edits import GAINS, PLACES, Edit, EditedModel
from steelviz.export.mjcf.elements import KINDS, Elements, is_same_model
from steelviz.export.mjcf.files import MjcfFiles
from steelviz.export.mjcf.replicates import unroll
from steelviz.export.writer import CannotHoldError
from steelviz.export.xml_text import Node
from steelviz.sim.data.pair_rules import listed_pairs
from steelviz.sim.errors import InputError
from steelviz.sim.settings.overrides import ANCHORS, COLLIDE, SOFTNESS
from steelviz.sim.state.placement import Pose
from steelviz.sources.robots.mjcf.compiled import Compiled, name_of
from steelviz.sources.robots.robot import Robot

_UNSAID = ("gap", "restitution", "velocity_limit", "start")  # by the part's own element


class Mjcf:
    def __init__(self, robot: Robot, edited: EditedModel, note: Callable[[str], None]) -> None:
        self.edited, self.note = edited, note
        self.setup = robot.setup(edited.run.settings)
        assert self.setup.imported.mjcf is not None
        self.file = self.setup.imported.mjcf
        self.model: Compiled = self.file.model
        self.files = MjcfFiles(robot.path)
        self.added: dict[tuple[str, int], Node] = {}  # servos, by their joint or tendon
        self.frames: dict[Node, Pose] = {}  # of compiled bodies, from before they were moved
        self._write_out_copies()

    @cached_property
    def elements(self) -> Elements:
        return Elements(self.files, self.edited)

    def id(self, edit: Edit) -> int:
        return self.elements.id(edit.kind, edit.part)

    def node(self, edit: Edit) -> Node:
        """Return an edit's element, if all that is made from that element has the edit's value."""
        node = self.elements.node(KINDS[edit.kind], self.id(edit))
        if not self._is_shared_evenly(edit, node):
            if len(self.elements.copies[node]) > 1:
                raise CannotHoldError("the copies of its <replicate> could not be written out")
            whole = "joint's DOFs" if edit.kind == "joint" else "geom's convex parts"
            raise CannotHoldError(f"an MJCF has one value for all of a {whole}")
        return node

    def named(self, kind: str, own: int) -> str:
        """Return a part's name. One that has none is given its label."""
        name = name_of(self.model, kind, own)
        if not getattr(self.model, kind)(own).name:
            node = self.elements.node(kind, own)
            if len(self.elements.copies[node]) > 1:
                raise CannotHoldError("that part of a <replicate> has no name")
            node.set("name", name)
        return name

    def _is_shared_evenly(self, edit: Edit, node: Node) -> bool:
        copies = self.elements.copies[node]
        if edit.key in (*PLACES, *ANCHORS, "kinematic"):
            return len(copies) == 1
        entries = np.flatnonzero(np.isin(self.elements.ids(edit.kind), copies)).tolist()
        if edit.kind == "shape":
            entries = [shape for shape in entries if self.edited.geometry.shapes.collides[shape]]
        elif edit.kind == "joint" and edit.key not in SOFTNESS:
            entries = [dof for joint in entries for dof in self.edited.dofs(joint)]
        return len({value.tobytes() for value in self.edited.now(edit.array)[entries]}) == 1

    def _write_out_copies(self) -> None:
        """Unroll each <replicate> whose copies are to differ, if the model stays the same."""
        if not any(node.tag == "replicate" for node in self.files.walk()):
            return
        chosen = {node for edit in self.edited.edits for node in self._uneven_replicates(edit)}
        if not chosen:
            return
        files = self.files.copy()
        twins = [b for a, b in zip(self.files.walk(), files.walk(), strict=True) if a in chosen]
        with suppress(CannotHoldError, InputError):
            for replicate in twins:
                unroll(files, replicate)
            elements = Elements(files, self.edited)
            if is_same_model(self.elements.model, elements.model):
                self.files, self.elements = files, elements
                self.note("A <replicate> is written out as frames, since its copies now differ.")

    def _uneven_replicates(self, edit: Edit) -> list[Node]:
        if edit.kind == "world" or edit.key in _UNSAID:
            return []
        nodes: list[Node] = []
        with suppress(CannotHoldError):
            if edit.kind == COLLIDE:
                shapes = {shape for pair in self.edited.changed_pairs(edit) for shape in pair}
                nodes = [self.elements.node("geom", self.elements.id("shape", s)) for s in shapes]
            elif edit.kind == "pair":
                two = listed_pairs(self.edited.now)[edit.entry].tolist()
                nodes = [self.elements.node("geom", self.elements.id("shape", s)) for s in two]
            else:
                kind, part = edit.kind, edit.part
                if edit.key in ANCHORS:
                    kind, part = "body", int(self.edited.geometry.joints.child[part])
                node = self.elements.node(KINDS[kind], self.elements.id(kind, part))
                adds_servo = edit.key in GAINS and not self.model.nu
                nodes = [node] if adds_servo or not self._is_shared_evenly(edit, node) else []
        found = []
        for node in (node for node in nodes if len(self.elements.copies[node]) > 1):
            around = self.files.walk() if edit.kind == "tendon" else self.files.above(node)
            found += [each for each in around if self._is_outer_replicate(each)]
        return found

    def _is_outer_replicate(self, node: Node) -> bool:
        return node.tag == "replicate" and all(n.tag != "replicate" for n in self.files.above(node))
