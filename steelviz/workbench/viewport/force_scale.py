"""How many newtons a force arrow's length stands for. All variants share the scale."""

import numpy as np

from steelviz.render.forces import level_of, row_forces, scale_of, usual_scale
from steelviz.workbench.observable import Observable
from steelviz.workbench.workbench import Workbench

_LEVELS = -18, 27  # from 1 µN to 1 GN
_FITTED = 2.0  # lengths of the legend's arrow, for the greatest force


class ForceScale(Observable):
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self.chosen: float | None = None  # N; None until the user has chosen
        self._usual: tuple[object, float] = None, 1.0  # for this geometry
        bench.opened.connect(self._forget)

    @property
    def newtons(self) -> float:
        if self.chosen is None and (variants := self._bench.snapshot.variants):
            frame = variants[0].frame
            if self._usual[0] is not frame.geometry:
                self._usual = frame.geometry, usual_scale(frame)
        return self.chosen or self._usual[1]

    def shift(self, by: int) -> None:
        """Go so many round numbers up, which makes the arrows shorter."""
        self._choose(level_of(self.newtons) + by)

    def fit(self) -> None:
        """Suit the scale to the greatest force of the step that is shown."""
        if variant := self._bench.variant:
            sizes = np.linalg.norm(row_forces(variant.frame)[1], axis=1)
            if greatest := float(sizes.max(initial=0.0, where=np.isfinite(sizes))):
                self._choose(level_of(greatest / _FITTED))

    def _choose(self, level: int) -> None:
        self.chosen = scale_of(min(max(level, _LEVELS[0]), _LEVELS[1]))

    def _forget(self) -> None:
        if not self._bench.snapshot.reopened:
            self.chosen = None
