"""How a quantity differs among the copies of a scene, over time."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.data.frame import Frame
from steelviz.sim.data.world_labels import labels_of
from steelviz.sim.errors import InputError

Floats = NDArray[np.floating]
RESIDUAL = "residual"
OF_A_BODY = {"x": "m", "y": "m", "z": "m", "speed": "m/s", "tilt": "°"}


@dataclass(frozen=True, eq=False)
class Spread:
    quantity: str
    unit: str
    time: Floats  # (n,) s, up to where the run stands
    values: Floats  # (n, worlds)
    drawn: Mapping[str, tuple[str, Floats]]  # by randomized edit: its unit, and each world's value

    @property
    def now(self) -> Floats:
        """Each world's latest value, or NaN if there is no sample yet."""
        return self.values[-1] if len(self.time) else np.full(self.values.shape[1], np.nan)

    def worst(self, by: str = "highest") -> int:
        """Return the world whose value is "highest", "lowest" or "farthest" from the median.

        A world whose value is NaN counts as worse than any other.
        """
        known = self.now[np.isfinite(self.now)]
        middle = np.median(known) if len(known) else 0.0
        scores = {"highest": self.now, "lowest": -self.now, "farthest": np.abs(self.now - middle)}
        if by not in scores:
            raise InputError(f"the worst world is the {' or '.join(scores)}, not {by!r}")
        return int(np.argmax(scores[by]))


def quantities(frame: Frame, bodies: Collection[str] | None = None) -> dict[str, str]:
    """The names that `spread_of` takes, with their units. A body's are `LABEL:QUANTITY`."""
    labels = (n for n in labels_of(frame.geometry)["body"] if bodies is None or n in bodies)
    of_bodies = {f"{label}:{name}": unit for label in labels for name, unit in OF_A_BODY.items()}
    return {**frame.samples.units, RESIDUAL: "m/s or rad/s", **of_bodies}
