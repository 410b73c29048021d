"""Variants and controls that many scenes describe in the same way."""

from functools import partial

from steelviz_scenes.scene import Variant
from steelviz_solver import Effect, Option, Value

# A control that only `build` reads.
start_option = partial(Option, effect=Effect.RESTART)


def tuned(**settings: Value) -> Variant:
    """A variant that is named after its settings."""
    label = ", ".join(f"{name}={value}" for name, value in settings.items())
    return Variant(label or "default options", settings)


def start_angle(degrees: float) -> Option:
    return start_option("start_angle", degrees, "The angle of release.", "°", low=-170, high=170)


def release_time(seconds: float | None, help_text: str) -> Option:
    return Option(
        "release_time", seconds, help_text, "s", high=3600, none_means="never", value_type=float
    )
