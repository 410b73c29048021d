"""Takes from a file what the engine carried into each block, if it is safe and fits."""

from collections.abc import Mapping, Sequence
from typing import Any

from steelviz.sim.engines.stepper import EngineCheckpoint
from steelviz.sim.inputs.records import Block, Checkpoint
from steelviz.sim.stepping.simulation import Simulation


def add_carried(
    blocks: Sequence[Block], saved: Mapping[Block, Any], simulation: Simulation
) -> bool:
    """All of it or none. With none, it is worked out from the steps as they are solved again."""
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
    """Restores each checkpoint once, which runs no kernel on it, so that no seek fails later."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self._fresh: tuple[object, EngineCheckpoint] | None = None

    def vetted(self, checkpoint: Checkpoint, carried: EngineCheckpoint) -> Checkpoint:
        if "_prev_count" in carried.collider:
            [count] = carried.collider["_prev_count"].tolist()
            if not 0 <= count <= len(carried.collider["_prev_sorted_keys"]):
                raise ValueError("the pipeline remembers contacts that it has not")
        if self._simulation.engine.kind.name == "newton":  # ours checks what it restores
            carried = carried._replace(solver=self._for_newton(checkpoint, carried))
        checkpoint = checkpoint._replace(carried=carried)
        self._simulation.restore(checkpoint)
        return checkpoint

    def _for_newton(self, checkpoint: Checkpoint, carried: EngineCheckpoint) -> Mapping[str, Any]:
        from steelviz.sim.engines.newton.vetting import vetted  # Newton's solver is slow to import

        simulation = self._simulation
        choices = {n: a.tobytes() for n, a in checkpoint.arrays.items() if a.dtype.kind != "f"}
        key = checkpoint.settings, choices  # all that its tables depend on
        if self._fresh is None or self._fresh[0] != key:
            simulation.restore(checkpoint._replace(carried=None))
            self._fresh = key, simulation.engine.checkpoint()
        room = simulation.engine.contact_room(checkpoint.settings)
        return vetted(carried.solver, self._fresh[1].solver, simulation.store.model, room)
