"""Runs a piece's controller in every copy, each on a stage like its own scene's.

A controller is a function of its memory and of what it reads. So where those are the same in all
copies, it is called once, and its writes are repeated.
"""

from collections.abc import Callable, Sequence
from typing import Any, cast

from steelviz.sim.data.geometry import Geometry
from steelviz.sim.inputs.scene import idle_steps
from steelviz.sim.model.reference import ReferenceModel
from steelviz.sim.stepping.copies import Copies, CopyShare
from steelviz.sources.sandbox.pieces import Piece
from steelviz_scenes import Stage

Memory = dict[str, Any]


def memory_key(piece: Piece) -> str:
    """Return the key of a piece's memories in the run's: one for all copies, or one for each."""
    return f"piece {piece.prefix}"


class PerWorldController(Copies):
    def __init__(self, piece: Piece, built: ReferenceModel, whole: Geometry) -> None:
        super().__init__(built, whole, piece.prefix)
        self._piece = piece

    def control(self, controller: Callable[[Stage], None], whole: Stage) -> None:
        share, key = CopyShare(self, whole), memory_key(self._piece)
        stage = self.stage(share, whole, self._piece.values(whole.values))
        memory = cast(Memory, whole.memory)
        before, after = memory.get(key, ({},)), []
        for share.copy in range(self.copies):
            stage.memory = dict(_of_copy(before, share.copy))
            controller(stage)
            after.append(stage.memory)
            if len(before) == 1 and share.is_alike:
                share.repeat_the_first()
                break
        if tuple(after) != before:
            memory[key] = tuple(after[:1] if after.count(after[0]) == len(after) else after)
        share.send()

    def idle_steps(self, whole: Stage) -> float:
        """Return the fewest of any copy. They follow from a controller's memory and the time."""
        stage = self.stage(CopyShare(self, whole), whole, self._piece.values(whole.values))
        steps = []
        for stage.memory in cast(Memory, whole.memory).get(memory_key(self._piece), ({},)):
            steps.append(idle_steps(self._piece.scene.on_step, stage))
        return min(steps)


def _of_copy(memories: Sequence[Memory], copy: int) -> Memory:
    """Return a copy's memory, or the first copy's if it has none of its own."""
    return memories[copy if copy < len(memories) else 0]
