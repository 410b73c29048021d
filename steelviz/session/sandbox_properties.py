"""The properties that the Sandbox panel offers, of the selected body and of the world."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from steelviz.protocol.answers import Partner, SandboxProperties, SandboxProperty
from steelviz.sim.data.world_labels import copies_of, original
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sim.settings.overrides import SURFACE, WORLD, field_of

Span = tuple[float, float]


class _Offer(NamedTuple):
    title: str
    span: Span = (0.0, 1.0)  # of its slider; a typed value may lie beyond
    scatter: float = 0.0  # to each side of its value, when it is first randomized


_OFFERS = {
    "mass": _Offer("Mass", (0.01, 1000.0)),
    "friction": _Offer("Friction", (0.0, 2.0), 0.8),
    "restitution": _Offer("Restitution", scatter=0.8),
    "adhesion": _Offer("Adhesion", (0.0, 100.0), 20.0),
    "gap": _Offer("Gap", (0.0, 0.2), 0.05),
    **{f"com_{axis}": _Offer(f"COM {axis}", (-0.25, 0.25), 0.05) for axis in "xyz"},
    "gravity": _Offer("Feels gravity"),
    "kinematic": _Offer("Kinematic"),
}
_OF_THE_WORLD = {f"gravity_{axis}": _Offer(f"Along {axis}", (-20.0, 20.0), 2.0) for axis in "xyz"}


def read_traits(body: int | None, run: Run) -> SandboxProperties:
    """`body` is the selected one."""
    geometry, copies = run.geometry, copies_of(run.geometry)
    world = 0 if body is None else max(int(geometry.bodies.world[body]), 0)
    traits: list[SandboxProperty] = []
    partners: list[Partner] = []
    if body is not None:
        label = geometry.bodies.label[body]
        traits += _traits(run, "", f"body:{original(label, copies)}", f"body:{label}", _OFFERS)
        partners += _partners(run, body)
    traits += _traits(run, "Gravity", "world:*", f"world:{world}", _OF_THE_WORLD)
    of_ground = {key: offer for key, offer in _OFFERS.items() if key in SURFACE}
    traits += _traits(run, "Ground and fixtures", f"body:{WORLD}", f"body:{WORLD}", of_ground)
    return SandboxProperties(traits, partners)


def _traits(
    run: Run, heading: str, everywhere: str, here: str, offers: dict[str, _Offer]
) -> Iterator[SandboxProperty]:
    for key, (title, (low, high), scatter) in offers.items():
        try:
            option, value = run.option(f"{everywhere}:{key}"), run.value(f"{here}:{key}")
        except InputError:  # such as the mass of a body that has none
            continue
        if field_of(option.name).array in run.spec.kind.ignores:
            continue
        middle = float(value or 0.0)
        span = (middle / 2, middle * 2) if key == "mass" else (middle - scatter, middle + scatter)
        span = float(f"{max(span[0], option.low):.3g}"), float(f"{min(span[1], option.high):.3g}")
        yield SandboxProperty(
            heading, title, option, value, replace(option, low=low, high=high), span
        )


def _partners(run: Run, body: int) -> Iterator[Partner]:
    geometry, copies = run.geometry, copies_of(run.geometry)
    solid = set(geometry.shapes.body[geometry.shapes.collides].tolist())
    if body not in solid:
        return
    touched = run.simulation.editor.partners(body, run.settings)
    worlds, own = geometry.bodies.world, original(geometry.bodies.label[body], copies)
    for other in sorted(solid - {body}):
        if other < 0 or worlds[other] == worlds[body] or min(worlds[other], worlds[body]) < 0:
            label = WORLD if other < 0 else original(geometry.bodies.label[other], copies)
            setting = ":".join(["collide", *sorted([own, label])])
            yield Partner(label, setting, bool(touched[other]))
