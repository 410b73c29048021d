"""What the user does in the sandbox that is more than a setting, and how each is taken back."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from steelviz.render.vectors import Array, euler_degrees
from steelviz.session.clearance import clearance
from steelviz.session.spawn_point import height_above_ground
from steelviz.session.variant import VariantRun
from steelviz.sim.data.frame import Frame
from steelviz.sim.data.world_labels import copies_of, original
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sim.state.placement import Pose, kinematic
from steelviz.sources.sandbox import Sandbox
from steelviz.sources.sandbox.handover import SandboxState
from steelviz_solver import Value

SandboxAction = Callable[[VariantRun], "SandboxAction"]  # it returns the one that undoes it

_ROUNDING = 1e-6  # m


def rearranging(change: Callable[[Sandbox], object]) -> SandboxAction:
    def act(member: VariantRun) -> SandboxAction:
        sandbox = Sandbox(member.run)
        mark = sandbox.mark()
        change(sandbox)
        return rearranging(partial(_restore, mark))

    return act


def moving(label: str, start: ArrayLike, end: ArrayLike) -> SandboxAction:
    """The end of a drag of one body from `start`. Its copies in other worlds follow."""

    def act(member: VariantRun) -> SandboxAction:
        run = member.run
        everywhere = original(label, copies_of(run.geometry))
        if Sandbox(run).is_mounted(label):  # it is moved by a new model, which the undo takes back
            run.put(run.geometry.bodies.label.index(label), start)
            return rearranging(lambda sandbox: sandbox.move(label, end))(member)
        back = _posing(label, run.settings.get(_pose_setting(run, label)), start)
        run.let_go()
        Sandbox(run).move(everywhere, end)
        return back

    return act


def putting(label: str, numbers: Array) -> SandboxAction:
    """A typed position and turns in degrees, with NaN for those that stay."""

    def act(member: VariantRun) -> SandboxAction:
        frame, body = _finite_body(member.run, label)
        start = frame.poses[body].astype(np.float64)
        wanted = np.where(np.isnan(numbers), [*start[:3], *euler_degrees(start)], numbers)
        is_turn = bool(np.isnan(numbers[:3]).all())
        turn = Rotation.from_euler("xyz", wanted[3:], degrees=True)
        shift = Pose(wanted[:3], turn) * Pose.of(start).inverse()
        if is_turn:
            floor = min(_height(frame, body), 0.0)
            shift = _lift(frame, max(floor - _height(frame, body, shift), 0.0)) * shift
        return _shifting(frame, body, shift)(member)

    return act


def lowering(label: str) -> SandboxAction:
    """Set a body's tree down on the ground, or on the shape that is below it."""

    def act(member: VariantRun) -> SandboxAction:
        frame, body = _finite_body(member.run, label)
        tree = frame.geometry.trees == frame.geometry.trees[body]
        gap = min(_height(frame, body), clearance(frame, tree))
        return _shifting(frame, body, _lift(frame, -gap))(member)

    return act


def _at_height(label: str, height: float) -> SandboxAction:
    """Bring the lowest point of a body's tree to this height above the ground."""

    def act(member: VariantRun) -> SandboxAction:
        frame, body = _finite_body(member.run, label)
        return _shifting(frame, body, _lift(frame, height - _height(frame, body)))(member)

    return act


def resizing(label: str, size: Array) -> SandboxAction:
    """A body that stood on something goes on standing there, and does not grow into it."""

    def resize(sandbox: Sandbox) -> None:
        sandbox.resize(label, np.where(np.isnan(size), sandbox.size(label), size))

    def act(member: VariantRun) -> SandboxAction:
        frame, body = _finite_body(member.run, label)
        height, back = _height(frame, body), rearranging(resize)(member)
        has_grown = abs(_height(*_finite_body(member.run, label)) - height) > _ROUNDING
        if not (has_grown and frame.geometry.movable[body]):
            return back
        return _in_turn(_at_height(label, height)(member), back)

    return act


def set_down(run: Run, body: int, pose: ArrayLike) -> None:
    """At once, with no step. A kinematic body is then held, or its controller would fetch it."""
    run.put(body, pose)
    if _is_free(run, body) and kinematic(run.simulation.mirror)[body]:
        run.let_go()
        run.hold(body, pose)


def _in_turn(*actions: SandboxAction) -> SandboxAction:
    return lambda member: _in_turn(*reversed([action(member) for action in actions]))


def _shifting(frame: Frame, body: int, shift: Pose) -> SandboxAction:
    """Move a body's whole tree, as a drag of its first body does."""
    root = int(frame.geometry.trees[body])
    label, start = frame.geometry.bodies.label[root], frame.poses[root]
    end = (shift * Pose.of(start)).numbers()
    if frame.geometry.movable[root]:
        return moving(label, start, end)
    return rearranging(lambda sandbox: sandbox.move(label, end))


def _finite_body(run: Run, label: str) -> tuple[Frame, int]:
    frame, labels = run.frame(), run.geometry.bodies.label
    if label not in labels:
        raise InputError(f"there is no body {label!r}")
    trees = frame.geometry.trees
    if not np.isfinite(frame.poses[trees == trees[body := labels.index(label)]]).all():
        raise InputError(f"the pose of {label!r} is not finite; reset the run first")
    return frame, body


def _height(frame: Frame, body: int, shift: Pose | None = None) -> float:
    """Return how far a body's tree is above the ground, or would be after a shift."""
    tree, poses = frame.geometry.trees == frame.geometry.trees[body], frame.poses.astype(np.float64)
    if shift is not None:
        poses[tree] = [(shift * Pose.of(pose)).numbers() for pose in poses[tree]]
    return height_above_ground(frame, poses, tree)


def _lift(frame: Frame, height: float) -> Pose:
    return Pose(height * np.eye(3)[frame.geometry.up_axis], Rotation.identity())


def _posing(label: str, setting: Value, pose: ArrayLike) -> SandboxAction:
    """The setting says where the body starts, and `pose` where it had got to."""

    def act(member: VariantRun) -> SandboxAction:
        run, name = member.run, _pose_setting(member.run, label)
        run.option(name)  # it refuses a body that is not there, as before it was added
        labels = run.geometry.bodies.label
        body = labels.index(label)
        back = _posing(label, run.settings.get(name), run.frame().poses[body])
        run.set(name, setting)
        if _is_free(run, body):
            run.put(body, pose)
            run.let_go()
        return back

    return act


def _restore(mark: SandboxState, sandbox: Sandbox) -> None:
    sandbox.restore(mark)


def _pose_setting(run: Run, label: str) -> str:
    return f"body:{original(label, copies_of(run.geometry))}:pose"


def _is_free(run: Run, body: int) -> bool:
    return run.geometry.joints.kind[int(run.geometry.bodies.joint[body])] == "free"
