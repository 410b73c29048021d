"""Reads one world of a run for the inspector: its last step, and the edits that it takes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from steelviz.protocol.inspection import Line, Property, Remark, Span, Subject
from steelviz.sim.data.world_frames import rows_among
from steelviz.sim.data.world_labels import copies_of, original
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sim.settings.overrides import RANDOM, exactness, field_of
from steelviz.sim.signals.last_step import LastStep
from steelviz_solver import Option, Value

_NO_LIMIT = 1e6  # Newton writes this or more


class _Look(NamedTuple):
    title: str
    slider: Span | None = None
    scatter: float = 0.0  # to each side of its value, when it is first randomized


_LOOKS = {
    "mass": _Look("Mass", (0.01, 1000.0)),
    "friction": _Look("Friction", (0.0, 2.0), 0.8),
    "restitution": _Look("Restitution", (0.0, 1.0), 0.8),
    "adhesion": _Look("Adhesion", (0.0, 100.0), 20.0),
    "gap": _Look("Gap", (0.0, 0.2), 0.05),
    "gravity": _Look("Feels gravity"),
    "target_velocity": _Look("Target speed"),
    "velocity_limit": _Look("Speed limit"),
    "rest": _Look("Spring's rest"),
    "target_ke": _Look("Stiffness (ke)"),
    "target_kd": _Look("Damping (kd)"),
    "limit_lower": _Look("Lower limit"),
    "limit_upper": _Look("Upper limit"),
    "rest_lower": _Look("Slack from"),
    "rest_upper": _Look("Slack up to"),
    "stiffness": _Look("Spring"),
    **{key: _Look(key) for key in ("condim", "solref", "solimp")},
    **{f"com_{axis}": _Look(f"Centre {axis}", (-0.25, 0.25), 0.05) for axis in "xyz"},
    **{f"gravity_{axis}": _Look(f"Along {axis}", (-20.0, 20.0), 2.0) for axis in "xyz"},
}


class Reader:
    def __init__(self, run: Run, world: int, every_world: bool) -> None:
        """With `every_world`, an edit names its part in all copies of the scene."""
        self.run, self.geometry, self.world = run, run.geometry, max(world, 0)
        self.copies, self.every_world = copies_of(run.geometry), every_world
        self.read = run.simulation.mirror.read

    @cached_property
    def step(self) -> LastStep | None:
        """The last step, with this world's rows only. So it is not the one that signals share."""
        if not self.run.simulation.has_solved:
            return None
        step = LastStep(self.run.simulation)
        step.rows = rows_among(step.rows, step.rows.world == self.world)
        return step

    def name(self, kind: str, label: str, key: str, dof: str = "") -> str:
        """The name of the setting that the inspector edits."""
        if self.every_world:
            label = "*" if kind == "world" else original(label, self.copies)
        return f"{kind}:{label}{dof}:{key}"

    def fields(self, kind: str, label: str, *keys: str, dof: str = "") -> Iterator[Line]:
        """Yield those of a part's fields that it has, and that the engine reads."""
        for key in keys:
            name, here = self.name(kind, label, key, dof), f"{kind}:{label}{dof}:{key}"
            if field_of(name).array in self.run.spec.kind.ignores:
                continue
            try:
                option, value = self.run.option(name), self.run.value(here)
            except InputError:  # such as the mass of a body that has none
                continue
            yield self._property(kind, key, option, value)
            yield from self._overridden(name, here, value)

    def body_link(self, body: int) -> Subject | None:
        return Subject(self.geometry.bodies.label[body]) if body >= 0 else None

    def shape_link(self, shape: int) -> Subject:
        owner = self.body_link(int(self.geometry.shapes.body[shape])) or Subject()
        return owner._replace(shape=self.geometry.shapes.label[shape])

    def body_name(self, body: int) -> str:
        return self.geometry.bodies.label[body] if body >= 0 else "world"

    def shape_name(self, shape: int) -> str:
        """A body's only collider goes by the body's name, as few files name their shapes."""
        shapes = self.geometry.shapes
        body = int(shapes.body[shape])
        is_alone = body >= 0 and (shapes.collides & (shapes.body == body)).sum() == 1
        return self.body_name(body) if is_alone else shapes.label[shape]

    def _property(self, kind: str, key: str, option: Option, value: Value) -> Property:
        look = _LOOKS.get(key, _Look(key.replace("_", " ").capitalize()))
        if kind in ("joint", "tendon"):  # their sizes have no usual range
            look = _Look(look.title)
        if (
            ("limit" in key or key == "cone_angle")
            and isinstance(value, float)
            and abs(value) >= _NO_LIMIT
        ):
            return Property(look.title, option, None, "no limit")
        scatter = None
        if option.type is float and self.every_world and not key.startswith("start"):
            middle = float(value or 0.0)
            ends = (middle - look.scatter, middle + look.scatter)
            low, high = ends if look.scatter else sorted((middle / 2, middle * 2))
            scatter = float(f"{max(low, option.low):.3g}"), float(f"{min(high, option.high):.3g}")
        return Property(look.title, option, value, slider=look.slider, scatter=scatter)

    def _overridden(self, name: str, here: str, value: Value) -> Iterator[Remark]:
        """Say so if the model does not hold what an edit asks for."""
        settings = self.run.settings
        wanted = settings.get(name)
        if not isinstance(wanted, float) or RANDOM + name in settings:
            return
        if isinstance(value, float) and abs(value - wanted) <= 1e-6 * abs(wanted):
            return
        rivals = self.run.simulation.editor.sharing(here, settings)
        if winners := [other for other in rivals if exactness(other) > exactness(name)]:
            text = f"Your {wanted:g} is overridden by the edit {' and '.join(winners)}."
            yield Remark(text, True, "Remove that edit", dict.fromkeys(winners))
        elif value != wanted:
            yield Remark(f"The scene's code has changed it since you set {wanted:g}.", True)


def retitled(lines: Iterator[Line], title: str, is_unused: bool = False) -> list[Line]:
    return [
        replace(line, title=title, is_unused=is_unused) if isinstance(line, Property) else line
        for line in lines
    ]
