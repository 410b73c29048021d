"""What the user does in the sandbox that is more than a setting, and how each is taken back."""

from collections.abc import Callable
from functools import partial

from numpy.typing import ArrayLike

from steelviz.session.variant import VariantRun
from steelviz.sim.data.world_labels import copies_of, original
from steelviz.sim.run import Run
from steelviz.sim.state.placement import kinematic
from steelviz.sources.sandbox import Sandbox
from steelviz.sources.sandbox.handover import SandboxState
from steelviz_solver import Value

SandboxAction = Callable[[VariantRun], "SandboxAction"]  # it returns the one that undoes it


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
        back = _posing(label, run.settings.get(_pose_setting(run, label)), start)
        run.let_go()
        Sandbox(run).move(everywhere, end)
        return back

    return act


def set_down(run: Run, body: int, pose: ArrayLike) -> None:
    """At once, with no step. A kinematic body is then held, or its controller would fetch it."""
    run.put(body, pose)
    if _is_free(run, body) and kinematic(run.simulation.mirror)[body]:
        run.let_go()
        run.hold(body, pose)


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
