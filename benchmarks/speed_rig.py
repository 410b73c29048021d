"""Runs a scene of `speed.py` on one engine, and times several engines in turns."""

import time
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import mujoco
import newton
import numpy as np
import warp as wp
from numpy.typing import NDArray
from speed_scenes import DT, ITERATIONS, Scene

from steelviz_solver import CollisionPipeline, SolverSteel

SOLVERS = {"ours": SolverSteel, "Newton": newton.solvers.SolverSteel}
SETTLING, WATCHED = 240, 240  # steps

Course = tuple[NDArray[np.float32], NDArray[np.float32]]  # joint_q and joint_qd, step by step
Task = Callable[[], int]  # does some work, and returns the number of world-steps in it


class WarpRig:
    """A model with its own state, pipeline and solver."""

    def __init__(self, scene: Scene, model: newton.Model, solver: str) -> None:
        self.model = model
        self.pipeline = CollisionPipeline(model, **scene.pipeline)
        self.contacts = self.pipeline.contacts()
        self.states, self.control = (model.state(), model.state()), model.control()
        self.solver = SOLVERS[solver](model, iterations=ITERATIONS, **scene.options)
        self._pose()

    def _pose(self) -> None:
        for state in self.states:
            newton.eval_fk(self.model, state.joint_q, state.joint_qd, state)

    def start_from(self, course: Course) -> "WarpRig":
        """Each world takes another step of the course, so that no two do the very same work."""
        for state in self.states:
            for array, values in zip((state.joint_q, state.joint_qd), course, strict=True):
                array.assign(np.resize(values[::-1], array.shape))
        self._pose()
        return self

    def collide(self, turn: int = 0) -> None:
        self.pipeline.collide(self.states[turn % 2], self.contacts)

    def advance(self, turn: int = 0) -> None:
        self.collide(turn)
        before, after = self.states[turn % 2], self.states[1 - turn % 2]
        self.solver.step(before, after, self.control, self.contacts, DT)

    def step_in_place(self, _turn: int = 0) -> None:
        """The same step over and over, from the contacts of the last collision pass."""
        self.solver.step(*self.states, self.control, self.contacts, DT)

    def captured(self, work: Callable[[int], None], steps: int) -> Task:
        """A graph of so many steps; an even number, so that it ends in the state it began in."""
        work(0)
        work(1)
        with wp.ScopedCapture(self.model.device) as capture:
            for turn in range(steps):
                work(turn)

        def replay() -> int:
            wp.capture_launch(capture.graph)
            return steps * self.model.world_count

        return replay

    def course(self) -> Course:
        two_steps, state = self.captured(self.advance, 2), self.states[0]
        seen = []
        for _ in range((SETTLING + WATCHED) // 2 - 1):
            two_steps()
            seen.append((state.joint_q.numpy().copy(), state.joint_qd.numpy().copy()))
        self.solver.check_constraint_capacity()
        q, qd = zip(*seen[-WATCHED // 2 :], strict=True)
        return np.array(q), np.array(qd)


@cache
def course_of(scene: Scene, device: str) -> Course:
    return WarpRig(scene, scene.for_newton(1, device), "ours").course()


def warmed(scene: Scene, worlds: int, solver: str, device: wp.Device) -> WarpRig:
    """A rig whose worlds have settled, each at another step of our solver's course."""
    rig = WarpRig(scene, scene.for_newton(worlds, device), solver)
    return rig.start_from(course_of(scene, device.alias))


class MujocoRig:
    """MuJoCo has no worlds: its time for each is that of one `MjData`, warm in the cache."""

    def __init__(self, scene: Scene) -> None:
        self._scene, self._model = scene, scene.for_mujoco()
        self._data = mujoco.MjData(self._model)

    def stepping(self, steps: int) -> Task:
        def advance() -> int:
            mujoco.mj_step(self._model, self._data, nstep=steps)
            return steps

        return advance

    def course(self) -> NDArray[np.float64]:
        self.stepping(SETTLING)()
        seen = []
        for _ in range(WATCHED // 2):
            self.stepping(2)()
            seen.append(self._data.qpos.copy())
        return np.array(seen)

    def from_newton(self, joint_q: NDArray[np.float32]) -> NDArray[np.float64]:
        """The same coordinates, but for the order of a quaternion's parts."""
        qpos = joint_q[:, : self._model.nq].astype(np.float64)  # a closure has coordinates too
        is_free = self._model.jnt_type == int(mujoco.mjtJoint.mjJNT_FREE)
        for first in self._model.jnt_qposadr[is_free] + 3:
            qpos[:, first : first + 4] = np.roll(qpos[:, first : first + 4], 1, axis=1)
        return qpos

    def worst_errors(self, course: NDArray[np.float64]) -> list[float]:
        """One judge for all engines: MuJoCo's geometry, at the coordinates that they reached."""
        judge, found = mujoco.MjData(self._model), []
        for judge.qpos in course:
            mujoco.mj_fwdPosition(self._model, judge)
            found.append([error(judge) for error in self._scene.errors.values()])
        return list(np.max(found, axis=0))


class MujocoWarpRig:
    """All worlds start where MuJoCo has settled, with twice the room that it needs there."""

    def __init__(self, scene: Scene, worlds: int, device: wp.Device) -> None:
        import mujoco_warp  # only this part of the benchmark needs it

        model = scene.for_mujoco()
        model.opt.ls_iterations = 20  # as mjlab trains with; the default of 50 is slower
        data = mujoco.MjData(model)
        mujoco.mj_step(model, data, nstep=SETTLING + WATCHED)
        room = {"nconmax": 2 * data.ncon, "njmax": 2 * data.nefc}
        with wp.ScopedDevice(device):
            self.data = mujoco_warp.put_data(model, data, worlds, **room)
            self._step = partial(mujoco_warp.step, mujoco_warp.put_model(model), self.data)
        self._device = device

    def captured(self, steps: int) -> Task:
        with wp.ScopedDevice(self._device):
            self._step()
            with wp.ScopedCapture() as capture:
                for _ in range(steps):
                    self._step()

        def replay() -> int:
            wp.capture_launch(capture.graph)
            return steps * self.data.nworld

        return replay


def seconds(work: Callable[[], Any], device: wp.Device) -> float:
    """On the CPU, the thread's own time, to which other programs add little."""
    clock = time.perf_counter if device.is_cuda else time.thread_time
    start = clock()
    work()
    wp.synchronize_device(device)
    return clock() - start


def microseconds(tasks: Mapping[str, Task], device: wp.Device, rounds: int) -> dict[str, float]:
    """The median of each task, for one world and step."""
    counts = {name: task() for name, task in tasks.items()}
    times = [[seconds(task, device) for task in tasks.values()] for _ in range(rounds)]
    medians = np.median(times, axis=0)
    return {name: 1e6 * median / counts[name] for name, median in zip(tasks, medians, strict=True)}
