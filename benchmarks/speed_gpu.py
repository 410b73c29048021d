"""The part of `speed.py` that is for a GPU: ours, Newton's Steel and MuJoCo Warp, side by side."""

from collections.abc import Iterator, Sequence
from typing import Any

import warp as wp
from speed_rig import SOLVERS, MujocoWarpRig, Task, microseconds, warmed
from speed_scenes import Scene

WORLDS = (1, 16, 64, 256, 1024, 4096, 16384)
JUDGED = (1024, 4096)
HEADER = (
    "scene | worlds | ours on all cores of the CPU | ours | Newton's | MuJoCo Warp"
    " | Newton's / ours | MuJoCo Warp / ours | target"
)
_MOST_ON_THE_CPU = 1024  # worlds; enough to show where the GPU overtakes it
_STEPS, _ROUNDS = 10, 7


def compare(scene: Scene, counts: Sequence[int], device: wp.Device) -> Iterator[list[Any]]:
    """Yield a row for each number of worlds. Times are in ms for a step of all, with collision."""
    for worlds in counts:
        rigs = {solver: warmed(scene, worlds, solver, device) for solver in SOLVERS}
        mujoco = MujocoWarpRig(scene, worlds, device)
        tasks: dict[str, Task] = {
            solver: rig.captured(rig.advance, _STEPS) for solver, rig in rigs.items()
        }
        tasks["mujoco"] = mujoco.captured(_STEPS)
        if worlds <= _MOST_ON_THE_CPU:
            host = warmed(scene, worlds, "ours", wp.get_device("cpu"))
            tasks["cpu"] = host.captured(host.advance, _STEPS)
        times = microseconds(tasks, device, _ROUNDS)
        times = {name: worlds * time / 1000.0 for name, time in times.items()}
        cpu = times.pop("cpu", "")
        for rig in rigs.values():
            rig.solver.check_constraint_capacity()
        ours, *peers = times.values()
        verdict = "ahead of both met" if ours < min(peers) else "ahead of both MISSED"
        leads = (peer / ours for peer in peers)
        yield [scene.name, f"{worlds:,}", cpu, ours, *peers, *leads, verdict * (worlds in JUDGED)]
