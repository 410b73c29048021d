"""Writes each edit on the part's own element, so that no default class changes."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from steelviz.export.edits import GAINS, PLACES, Edit, EditedModel, precise, written
from steelviz.export.mjcf import bodies, contacts, drives, joints
from steelviz.export.mjcf.model import Mjcf
from steelviz.export.writer import (
    MUJOCO_LACKS,
    CannotHoldError,
    Replacement,
    Writer,
    set_mujocos_option,
    unified,
)
from steelviz.sim.model.mjspec.conversion import decimal
from steelviz.sim.settings.overrides import ANCHORS, SOFTNESS
from steelviz.sources.robots.robot import Robot
from steelviz_solver import Value

_Write = Callable[[Mjcf, Edit], None]

_OF_TENDONS: dict[str, _Write] = {
    **dict.fromkeys(joints.PASSIVE, joints.write_passive),
    **dict.fromkeys(GAINS, drives.write_drive),
    **dict.fromkeys(("limit_lower", "limit_upper"), joints.write_limits),
}
_WRITERS: dict[str, dict[str, _Write]] = {
    "tendon": _OF_TENDONS | dict.fromkeys(("rest_lower", "rest_upper"), joints.write_rest),
    "joint": {
        **_OF_TENDONS,
        **dict.fromkeys(SOFTNESS, joints.write_softness),
        **dict.fromkeys(("axis", *ANCHORS), bodies.write_frames),
        "start": bodies.write_start,
    },
    "shape": dict.fromkeys(("friction", "condim", "adhesion", *SOFTNESS), contacts.write_surface),
    "pair": {"friction": contacts.write_pair},
    "body": {
        **dict.fromkeys(PLACES, bodies.write_place),
        "gravity": bodies.write_gravity,
        "kinematic": bodies.write_kinematic,
    },
    "collide": {"collide": contacts.write_filter},
}


class MjcfWriter(Writer):
    format, suffixes = "MJCF", (".xml", ".mjcf")

    def __init__(self, robot: Robot, edited: EditedModel) -> None:
        super().__init__()
        self._mjcf = Mjcf(robot, edited, self.note)
        self._files = self._mjcf.files

    def write(self, edit: Edit) -> None:
        if edit.kind == "world":
            axis = "xyz".index(edit.key[-1])
            word = written(float(decimal(self._mjcf.edited.now("gravity")[0, axis])))
            others = precise(*self._mjcf.model.opt.gravity).split()
            self._files.last_section("option").set_words("gravity", {axis: word}, others)
        elif write := _WRITERS[edit.kind].get(edit.key):
            write(self._mjcf, edit)
        elif edit.kind == "body":
            self._masses.write(edit)
        else:
            raise CannotHoldError(MUJOCO_LACKS.get(edit.key, "an MJCF has no attribute for it"))

    def set_step(self, dt: float) -> None:
        self.set_option("timestep", dt)

    def set_option(self, name: str, value: Value) -> None:
        set_mujocos_option(self._files.last_section("option"), name, value)

    def content(self, target: Path) -> bytes:
        return self._files.moved(target.parent).as_one()

    def difference(self, target: Path) -> str:
        moved = self._files.moved(target.parent)
        is_in_place = target.absolute() == moved.top.path
        return "".join(
            unified(
                file.as_read, file.text, file.path.name, (file.path if is_in_place else target).name
            )
            for file in (self._files if is_in_place else moved).all
        )

    def notes_for(self, target: Path) -> list[str]:
        moved = self._files.moved(target.parent)
        return [
            f"A copy leaves {file.path.name} as it is, and holds that file's changed text in place "
            "of its <include>."
            for file in moved.included.values()
            if moved.is_taken_in(file)
        ]

    def replacements(self) -> list[Replacement]:
        changed = (file for file in self._files.all if file.is_changed)
        return [Replacement(file.path, file.content, file.encoded()) for file in changed]

    @cached_property
    def _masses(self) -> bodies.Masses:
        return bodies.Masses(self._mjcf)
