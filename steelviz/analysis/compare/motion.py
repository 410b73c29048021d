"""Measures how far apart two runs are, over time and after one step from the same state.

The distance is the greatest, over all matched bodies, of three lengths: between the two places of
the body's origin, between those of its centre of mass, and the chord by which it has turned at its
radius of gyration. So a wheel that spins on a fixed axle counts too.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from steelviz.analysis.compare.matching import Matching, is_no_move
from steelviz.analysis.compare.results import StepError
from steelviz.analysis.compare.sides import STEPS_PER_REPORT
from steelviz.analysis.trial_pool import Reporting
from steelviz.sim.data.transforms import Array, angle_between, length, to_world
from steelviz.sim.run import Run
from steelviz.sim.state.host_mirror import Arrays
from steelviz.sim.state.placement import Pose, place


class DistanceMeter:
    def __init__(self, matching: Matching) -> None:
        self._matching, read = matching, matching.first.read
        self.bodies = np.array(list(matching.bodies.items()), np.intp).T  # each side's indices
        own = self.bodies[0]
        self._centres = read("body_com")[own].astype(np.float64)
        mass, inertia = read("body_mass")[own], read("body_inertia")[own]
        moment = np.trace(inertia, axis1=1, axis2=2) / 2.0  # Σ m·r²
        self._radii = np.sqrt(np.divide(moment, mass, out=np.zeros(len(own)), where=mass > 0.0))
        self._back = {
            at: matching.offsets[body].inverse()
            for at, body in enumerate(own.tolist())
            if not is_no_move(matching.offsets[body])
        }

    def label(self, at: int) -> str:
        return self._matching.first.geometry.bodies.label[int(self.bodies[0, at])]

    def matched(self, side: int, poses: Array) -> Array:
        """Return the matched bodies' poses over time, with the first side's frames."""
        own: Array = poses[:, self.bodies[side]].astype(np.float64)
        for at, back in self._back.items() if side and len(own) else ():
            own[:, at, :3] = to_world(own[:, at], back.position)
            own[:, at, 3:] = (Rotation.from_quat(own[:, at, 3:]) * back.rotation).as_quat()
        own[..., 3:] /= length(own[..., 3:])[..., None]
        return own

    def between(self, first: Array, second: Array) -> Array:
        """Return each body's distance, at each time that both have reached."""
        first, second = first[: len(second)], second[: len(first)]
        origins = length(first[..., :3] - second[..., :3])
        centres = length(to_world(first, self._centres) - to_world(second, self._centres))
        chords = 2.0 * self._radii * np.sin(angle_between(first[..., 3:], second[..., 3:]) / 2.0)
        return np.asarray(np.maximum(np.maximum(origins, centres), chords))

    def step_error(self, leader: Sequence[Arrays], run: Run) -> Reporting[StepError | None]:
        """Put the second side in the first's state before each step, and compare the outcomes.

        Its controller sees those states, so it gives the first side's commands.
        """
        copier, errors = _StateCopier(self._matching), []
        geometry, mirror = run.geometry, run.simulation.mirror
        for step, (before, after) in enumerate(pairwise(leader)):
            if step % STEPS_PER_REPORT == 0:
                yield step, len(leader)
            copier.copy(before, run)
            run.advance()
            if run.stopped is not None or run.geometry is not geometry or run.steps_left == 0:
                break
            errors.append(after["body_qd"][self.bodies[0]] - mirror.read("body_qd")[self.bodies[1]])
        if not errors:
            return None
        twists = np.array(errors, np.float64)
        speeds = np.maximum(length(twists[..., :3]), self._radii * length(twists[..., 3:]))
        if not np.isfinite(speeds).all():
            return None
        step, at = map(int, np.unravel_index(speeds.argmax(), speeds.shape))
        rms = math.sqrt(np.mean(speeds.max(axis=1) ** 2))
        return StepError(rms, float(speeds.max()), step, self.label(at), len(speeds))


def states_of(run: Run, steps: int) -> Reporting[list[Arrays]]:
    """Return a run's state at its start, and after each of so many steps."""
    geometry, states = run.geometry, [run.simulation.mirror.read_state()]
    while len(states) <= steps and run.steps_left != 0:
        if len(states) % STEPS_PER_REPORT == 0:
            yield len(states), steps
        run.advance()
        if run.stopped is not None or run.geometry is not geometry:
            break
        states.append(run.simulation.mirror.read_state())
    return states


def shares_a_state(matching: Matching) -> bool:
    """Whether each joint that moves has a twin of its kind, so that a state fits both sides."""
    ours, theirs = matching.first.geometry.joints, matching.second.geometry.joints
    counts = [np.diff(joints.qd_start) * ~joints.closes_loop for joints in (ours, theirs)]
    alike = sum(
        counts[0][a]
        for a, b in matching.joints.items()
        if ours.kind[a] == theirs.kind[b] and counts[0][a] == counts[1][b]
        if ours.kind[a] != "ball" or _has_same_coordinates(matching, a, b)
    )
    return bool(0 < alike == counts[0].sum() == counts[1].sum())


def _has_same_coordinates(matching: Matching, ours: int, theirs: int) -> bool:
    anchors = zip(matching.first.anchors(ours), matching.second.anchors(theirs), strict=True)
    body = int(matching.first.geometry.joints.child[ours])
    return is_no_move(matching.offsets[body]) and all(
        is_no_move(a.inverse() * b) for a, b in anchors
    )


class _StateCopier:
    def __init__(self, matching: Matching) -> None:
        self._matching = matching
        ours, theirs = matching.first.geometry.joints, matching.second.geometry.joints
        joints = {a: b for a, b in matching.joints.items() if not ours.closes_loop[a]}
        self._placed = {
            a: int(ours.child[a])
            for a, b in joints.items()
            if ours.kind[a] == "free" and not _has_same_coordinates(matching, a, b)
        }
        copied = [(a, b) for a, b in joints.items() if a not in self._placed]
        self._entries = {
            name: (
                _entries(getattr(ours, starts), [a for a, _ in copied]),
                _entries(getattr(theirs, starts), [b for _, b in copied]),
            )
            for name, starts in (("joint_q", "q_start"), ("joint_qd", "qd_start"))
        }

    def copy(self, state: Arrays, run: Run) -> None:
        mirror, matching = run.simulation.mirror, self._matching
        for name, (source, target) in self._entries.items():
            if not np.array_equal(mirror.read(name)[target], state[name][source]):
                mirror.write(name, target, state[name][source])
        for body in self._placed.values():
            pose = Pose.of(state["body_q"][body]) * matching.offsets[body]
            twin, velocity = matching.bodies[body], state["body_qd"][body]
            place(mirror, run.geometry, twin, pose.numbers(), velocity)


def _entries(starts: NDArray[np.int32], joints: Sequence[int]) -> NDArray[np.intp]:
    return np.array([at for j in joints for at in range(starts[j], starts[j + 1])], np.intp)
