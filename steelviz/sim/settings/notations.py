"""Settings with a notation of their own: a pose, an axis, a tensor, a range, and a few more."""

import zlib
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from steelviz_solver import Option, Value

FARTHEST = 1e4  # m; beyond this, float32 cannot tell a millimetre
FRICTION_MODES = {1: 0, 3: 1, 4: 3, 6: 7}  # a newton.ShapeFrictionMode for each condim


class Draw(NamedTuple):
    """A uniform distribution with a seed, from which each world draws one number."""

    low: float
    high: float
    seed: int = 0

    @classmethod
    def of(cls, text: Value) -> "Draw":
        span, _, seed = str(text).partition(":")
        low, high = span.split("..")
        return cls(float(low), float(high), int(seed or 0))

    def __str__(self) -> str:
        return f"{self.low:.9g}..{self.high:.9g}:{self.seed}"

    def values(self, name: str, worlds: int) -> NDArray[np.float64]:
        """Draw a value for each world. The name is part of the seed, so two properties differ."""
        generator = np.random.default_rng([self.seed, zlib.crc32(name.encode())])
        return generator.uniform(self.low, self.high, worlds)


def pose_text(pose: ArrayLike) -> str:
    return " ".join(f"{number:.7g}" for number in np.ravel(pose))


def pose_numbers(text: Value) -> NDArray[np.float64]:
    x, y, z, qx, qy, qz, qw = map(float, str(text).split())
    return np.array([x, y, z, qx, qy, qz, qw])


@dataclass(frozen=True)
class _TextOption(Option):
    def check(self, value: Any) -> Value:
        if value is None:
            return None
        try:
            if self._is_sound(value):
                return str(value)
        except ValueError:
            pass
        raise ValueError(f"{self.name} must be {self.describe_values()}, not {str(value)!r}")

    def _is_sound(self, value: Value) -> bool:
        raise NotImplementedError


class PoseOption(_TextOption):
    def describe_values(self) -> str:
        return f"'x y z qx qy qz qw', within {FARTHEST:g} m and with a quaternion that is not zero"

    def _is_sound(self, value: Value) -> bool:
        pose = pose_numbers(value)
        return bool((np.abs(pose) <= FARTHEST).all() and np.linalg.norm(pose[3:]) > 1e-6)


def numbers_in(text: Value, count: int) -> NDArray[np.float64]:
    """Read up to `count` numbers, between spaces or commas. Those that are left out are NaN."""
    numbers = [float(word) for word in str(text).replace(",", " ").split()]
    if not (0 < len(numbers) <= count and np.isfinite(numbers).all()):
        raise ValueError(text)
    return np.array(numbers + [np.nan] * (count - len(numbers)))


class AxisOption(_TextOption):
    def describe_values(self) -> str:
        return "'x y z', not all zero"

    def _is_sound(self, value: Value) -> bool:
        return bool(1e-6 < np.abs(numbers_in(value, 3)).max() < 1e6)


def tensor_text(tensor: NDArray[Any]) -> str:
    return pose_text(tensor[(0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)] + 0.0)


def tensor_numbers(text: Value) -> NDArray[np.float64]:
    xx, yy, zz, xy, xz, yz = map(float, str(text).replace(",", " ").split())
    return np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])


class TensorOption(_TextOption):
    def describe_values(self) -> str:
        return "'xx yy zz xy xz yz', with principal moments from 1e-15 to 1e10"

    def _is_sound(self, value: Value) -> bool:
        tensor = tensor_numbers(value)
        return bool((np.abs(tensor) <= 1e10).all() and np.linalg.eigvalsh(tensor)[0] >= 1e-15)


class SolrefOption(_TextOption):
    def describe_values(self) -> str:
        return "'TIME_CONSTANT DAMPING_RATIO', both above 0, or '-STIFFNESS -DAMPING'"

    def _is_sound(self, value: Value) -> bool:
        first, second = numbers_in(value, 2)
        return bool((first > 0.0 and not second <= 0.0) or (first < 0.0 and second <= 0.0))


class SolimpOption(_TextOption):
    def describe_values(self) -> str:
        return (
            "'FIRST LAST WIDTH MIDPOINT POWER' or the first few of those, with impedances and a "
            "midpoint from 0 to 1, a width from 0, and a power from 1"
        )

    def _is_sound(self, value: Value) -> bool:
        numbers = numbers_in(value, 5)
        return not ((numbers < [0, 0, 0, 0, 1]) | (numbers > [1, 1, np.inf, 1, np.inf])).any()


class DrawOption(_TextOption):
    def describe_values(self) -> str:
        return f"LOW..HIGH or LOW..HIGH:SEED, with {self.low:.10g} ≤ LOW ≤ HIGH ≤ {self.high:.10g}"

    def _is_sound(self, value: Value) -> bool:
        low, high, seed = Draw.of(value)
        return self.low <= low <= high <= self.high and np.isfinite(high) and seed >= 0


@dataclass(frozen=True)
class CondimOption(Option):
    def describe_values(self) -> str:
        return "1, 3, 4 or 6, or None"

    def _accepts(self, value: Any) -> bool:
        return super()._accepts(value) and value in FRICTION_MODES
