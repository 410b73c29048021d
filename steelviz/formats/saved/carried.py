"""Reads the engine's checkpoints from a saved run, if they are safe and fit the model."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from steelviz.sim.engines.engine import EngineCheckpoint
from steelviz.sim.inputs.records import Block, Checkpoint
from steelviz.sim.stepping.simulation import Simulation


def add_carried(
    blocks: Sequence[Block], saved: Mapping[Block, Any], simulation: Simulation
) -> bool:
    """Give the blocks their engine checkpoints, all or none, and return whether that worked.

    With none, they are worked out as the steps are solved again.
    """
    if blocks[0] not in saved:
        return False
    checkpoints, vetter = {}, _Vetter(simulation)
    try:
        for block, arrays in saved.items():
            checkpoints[block] = vetter.vetted(block.checkpoint, EngineCheckpoint(**arrays))
    except Exception:  # it is of another version, or garbled in any way, and it is optional
        return False
    for block, checkpoint in checkpoints.items():
        block.checkpoint = checkpoint
        block.measure()
    return True


class _Vetter:
    """Validates checkpoints by restoring each once, so that no seek fails later.

    Restoring runs no kernel on them.
    """

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self._fresh: tuple[object, EngineCheckpoint] | None = None

    def vetted(self, checkpoint: Checkpoint, carried: EngineCheckpoint) -> Checkpoint:
        engine, cold = self._simulation.engine, partial(self._cold, checkpoint)
        carried = engine.checked(carried, checkpoint.settings, cold)
        checkpoint = checkpoint._replace(carried=carried)
        self._simulation.restore(checkpoint)
        return checkpoint

    def _cold(self, checkpoint: Checkpoint) -> EngineCheckpoint:
        simulation = self._simulation
        choices = {n: a.tobytes() for n, a in checkpoint.arrays.items() if a.dtype.kind != "f"}
        key = checkpoint.settings, choices  # all that its tables depend on
        if self._fresh is None or self._fresh[0] != key:
            simulation.restore(checkpoint._replace(carried=None))
            self._fresh = key, simulation.engine.checkpoint()
        return self._fresh[1]
