"""What the steps of a conversion share: the model's arrays, the parts' names, and the losses."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import mujoco
import numpy as np
from numpy.typing import ArrayLike, NDArray

from steelviz.sim.data.geometry import Geometry
from steelviz.sim.state.placement import Pose
from steelviz_solver.inspection import names

Read = Callable[[str], NDArray[Any]]
Indices = NDArray[np.intp]

UNBOUNDED = 1e6  # Newton writes this, or more, for "no limit"


class Names(NamedTuple):
    """The names of the parts in MuJoCo: their labels, unless one is empty or is "world"."""

    body: Sequence[str]
    joint: Sequence[str]
    shape: Sequence[str]
    tendon: Sequence[str]


@lru_cache(maxsize=1)
def names_in(geometry: Geometry) -> Names:
    def valid(kind: str, labels: Sequence[str]) -> list[str]:
        taken = ("", "world") if kind == "body" else ("",)
        return [f"{label}#{i}" if label in taken else label for i, label in enumerate(labels)]

    return Names(
        valid("body", geometry.bodies.label),
        valid("joint", geometry.joints.label),
        valid("shape", geometry.shapes.label),
        valid("tendon", geometry.tendons.label),
    )


def dof_name(joint: str, dof: int, count: int) -> str:
    """Name the slide or hinge that one DOF of a joint becomes."""
    return joint if count == 1 else f"{joint}[{dof}]"


@dataclass(eq=False)
class Conversion:
    spec: mujoco.MjSpec
    geometry: Geometry
    read: Read
    bodies: Indices  # of this world and of none
    shapes: Indices
    joints: Indices
    made: dict[int, Any] = field(default_factory=dict)  # the spec's body for each; -1 is the world
    losses: dict[str, str] = field(default_factory=dict)  # what is left out, with its parts
    couplings: list[tuple[Any, Any]] = field(default_factory=list)  # of tendons, with their lengths
    _sites: Counter[str] = field(default_factory=Counter)

    @property
    def names(self) -> Names:
        return names_in(self.geometry)

    def optional(self, name: str) -> NDArray[Any]:
        """An array that the model may lack. It is then empty."""
        try:
            return self.read(name)
        except LookupError:
            return np.zeros(0)

    def softness(self, attribute: str, index: Any, suffix: str = "") -> dict[str, Any]:
        """Return a `steel:` softness as the keywords solref and solimp. A rigid one has none."""
        numbers = decimal(self.optional(f"steel.{attribute}")[index : index + 1]).ravel()
        own = {f"solref{suffix}": numbers[:2], f"solimp{suffix}": numbers[2:7]}
        return own if numbers[:2].any() else {}

    def lose(self, what: str, labels: Sequence[str], parts: Iterable[int]) -> None:
        if len(indices := np.array(list(parts), np.intp)):
            self.losses[what] = names(labels, indices)

    def add_site(self, body: int, pose: Pose, stem: str) -> str:
        """Add a hidden site to a body, and return its name."""
        self._sites[stem] += 1
        name = f"{stem}:{self._sites[stem]}"
        self.made[body].add_site(name=name, group=4, **placed(pose))
        return name


def placed(pose: Pose) -> dict[str, Any]:
    return {"pos": pose.position, "quat": np.roll(pose.rotation.as_quat(), 1)}


def decimal(values: ArrayLike) -> NDArray[np.float64]:
    """Widen float32 numbers to their shortest decimals, so that 0.3 stays 0.3."""
    return np.asarray(values).astype(str).astype(np.float64)
