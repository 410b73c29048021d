"""A model's tendons and their paths, as plain data."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

_INTS, _FLOATS = np.zeros(0, np.int32), np.zeros(0, np.float32)


@dataclass(frozen=True, eq=False)
class TendonTable:
    """The model's tendons, as arrays with one entry for each tendon."""

    label: tuple[str, ...]  # unique, as the bodies' are
    body: NDArray[np.int32]  # one that it acts on, or -1
    angular: NDArray[np.bool_]  # its length counts in rad, as it is a sum that begins with a hinge
    color: NDArray[np.float32]  # (n, 3) sRGB
    radius: NDArray[np.float32]  # m; zero for one that is not drawn


@dataclass(frozen=True, eq=False)
class TendonPieces:
    """The paths of the tendons that are drawn, as straight pieces and arcs in the world."""

    tendon: NDArray[np.int32]
    points: NDArray[np.float32]  # (n, 3, 3): its start, its end, and an arc's centre
    turn: NDArray[np.float32]  # (n, 3) rad, an arc as a rotation about its centre; else zero
    slack: NDArray[np.float32]  # m by which a cable is longer than this straight piece

    def __len__(self) -> int:
        return len(self.tendon)

    def where(self, chosen: NDArray[np.bool_]) -> "TendonPieces":
        return TendonPieces(*(getattr(self, field.name)[chosen] for field in fields(self)))


NO_TENDONS = TendonTable((), _INTS, np.zeros(0, np.bool_), _FLOATS.reshape(0, 3), _FLOATS)
NO_PIECES = TendonPieces(_INTS, _FLOATS.reshape(0, 3, 3), _FLOATS.reshape(0, 3), _FLOATS)
