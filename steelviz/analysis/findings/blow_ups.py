"""Keeps the worlds that have blown up out of a check, so that the others are still judged."""

from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import replace

import numpy as np

from steelviz.analysis.findings.catalogue import KINDS
from steelviz.analysis.findings.collector import FindingCollector
from steelviz.analysis.findings.detection import Detection, Detector
from steelviz.analysis.findings.detectors.divergence import Divergence, lost_worlds, may_lose_worlds
from steelviz.analysis.findings.model_facts import ModelFacts
from steelviz.analysis.findings.row_store import copied
from steelviz.analysis.findings.segment import Segment
from steelviz.analysis.findings.steps import InspectedSteps
from steelviz.sim.data.transforms import Array
from steelviz.sim.data.world_index import world_index

_POSES = ("joint_q", "body_q", "joint_target_q")


class BlowUps:
    """Follows which worlds are lost, and makes the finding of the first that was."""

    def __init__(self, midway: bool) -> None:
        self.is_over = False  # every world is lost
        self._midway = midway
        self._first: tuple[Segment, Divergence, Array] | None = None  # with a mask of its worlds
        self._non_finite_at: int | None = None
        self._ever: set[int] = set()

    @property
    def has_any(self) -> bool:
        """Whether a world has been lost so far."""
        return self._first is not None

    def watch(self, facts: ModelFacts) -> Detector:
        """Begin with another model. Return the detector that notes which joint goes first."""
        self._facts, self._index = facts, world_index(facts.geometry)
        self._none = self._lost = self._in_window = self._index.mask([])
        self._start: Mapping[str, Array] | None = None
        self._divergence = Divergence()
        return self._divergence

    def loses_any(self, steps: InspectedSteps) -> bool:
        """Whether any of these steps loses a world. The other methods then take them singly."""
        if self.is_over or not may_lose_worlds(steps):
            return False
        return bool(lost_worlds(steps, self._index).any())

    def is_first(self, step: InspectedSteps, loses_any: bool) -> bool:
        """Note the worlds that are lost in this step. Return whether they are the run's first."""
        self._start = self._start or step.given
        if not self.is_over:
            if not loses_any:
                self._lost = self._none
                return False
            self._lost = lost_worlds(step, self._index)
            self.is_over = self._index.is_all(self._lost)
            self._ever.update(np.flatnonzero(self._lost).tolist())
        if self._first is not None:
            self._note_non_finite(step)
        return self._first is None

    def judge(
        self, step: InspectedSteps, before: InspectedSteps | None, collector: FindingCollector
    ) -> None:
        """Keep the step of the first loss, and look for its causes in it."""
        lost = Segment(self._facts, [replace(step, rows=copied(step.rows))], before, self._midway)
        self._first = lost, deepcopy(self._divergence), self._lost
        self._note_non_finite(step)
        with np.errstate(all="ignore"):
            for detector in (each for kind in KINDS.values() for each in kind.of_lost_step):
                collector.enter(lost, detector(lost))

    def without_lost_worlds(self, step: InspectedSteps) -> InspectedSteps:
        """Return the step with each lost world at rest where it started, and with no rows."""
        if self._lost is self._none:
            return step
        self._in_window = self._in_window | self._lost

        def at_rest(arrays: Mapping[str, Array]) -> dict[str, Array]:
            assert self._start is not None
            calm = {name: array.copy() for name, array in arrays.items()}
            for name, array in calm.items():
                is_lost = self._lost[self._index.of_array(name, len(array))]
                start = self._start[name][is_lost] if name in _POSES else 0.0
                array[is_lost] = np.nan_to_num(start, nan=1.0, posinf=1.0, neginf=1.0)
            return calm

        rows, dropped = (own[~self._lost[own["world"]]] for own in (step.rows, step.dropped))
        solved = {name: array[None] for name, array in at_rest(_last_state(step)).items()}
        given, ends = at_rest(step.given), [len(rows)]
        return replace(step, given=given, solved=solved, rows=rows, dropped=dropped, row_ends=ends)

    def of_sound_worlds(self, detections: Iterable[Detection]) -> Iterator[Detection]:
        """Leave out what was seen in the worlds that were put at rest within this window."""
        if self._in_window is self._none:
            yield from detections
            return
        is_made_up = np.append(self._in_window[self._index.body], False)
        for seen in detections:
            if seen.body is None or not is_made_up[seen.body]:
                yield replace(seen, bodies=[body for body in seen.bodies if not is_made_up[body]])

    def end_window(self) -> None:
        self._in_window = self._lost

    def conclude(self, collector: FindingCollector) -> None:
        """Enter the blow-up, if there was one, with all the worlds that had it."""
        if self._first is not None:
            lost, divergence, _ = self._first
            with np.errstate(all="ignore"):
                verdict = divergence.verdict(lost, self._non_finite_at)
            collector.enter(lost, [replace(verdict, worlds=sorted(self._ever))])

    def _note_non_finite(self, step: InspectedSteps) -> None:
        """Note when the first lost worlds, which may only have run away so far, are not finite."""
        assert self._first is not None
        lost, _, worlds = self._first
        solved = _last_state(step)
        if self._non_finite_at is None and len(solved["body_q"]) == lost.facts.body_count:
            index = world_index(lost.facts.geometry)
            if (index.not_finite(solved) & worlds).any():
                self._non_finite_at = step.index


def _last_state(steps: InspectedSteps) -> dict[str, Array]:
    return {name: array[-1] for name, array in steps.solved.items()}
