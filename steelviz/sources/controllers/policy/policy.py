"""Runs a policy: it observes, calls the network, and sets target = offset + scale·action."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from steelviz.sim.errors import InputError
from steelviz.sources.controllers.controller import Controller, Memory
from steelviz.sources.controllers.handle import RobotHandle
from steelviz.sources.controllers.joints import Input, JointTable
from steelviz.sources.controllers.policy.deploy_yaml import find_network, read_deploy_yaml
from steelviz.sources.controllers.policy.joint_order import JointOrder, match_joints
from steelviz.sources.controllers.policy.mjlab_metadata import read_metadata
from steelviz.sources.controllers.policy.network import Network
from steelviz.sources.controllers.policy.observations import TermInputs, observe, size_of
from steelviz.sources.controllers.policy.servos import actuated_joints, fit_servos
from steelviz.sources.controllers.policy.spec import COMMANDS, Floats, PolicySpec, Term
from steelviz.sources.robots.groups import CONTROLLER
from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.skeleton import Dof, scalar_dofs
from steelviz_solver import Option

PERIOD = "policy_period"

_USUAL_PERIOD = 0.02  # s
_FASTEST = 5.0  # m/s or rad/s, for a command whose range the file does not give
_COMMAND_TEXTS = (
    ("The forward speed that is asked of the policy.", "m/s"),
    ("The speed to the left that is asked of the policy.", "m/s"),
    ("The rate of turning left that is asked of the policy.", "rad/s"),
)


class _Fit(NamedTuple):
    order: JointOrder
    dofs: list[Dof]
    base: int
    targets: list[Input]  # one for each action
    offset: Floats


def read_policy(path: Path) -> Controller:
    """Read a policy from a deploy.yaml, or from an ONNX file with mjlab's metadata."""
    is_network = path.suffix.lower() == ".onnx"
    network = Network(path) if is_network else None
    with _naming(path):
        spec = read_metadata(network.metadata) if network else read_deploy_yaml(path)
        policy = Policy(path, spec, network or Network(find_network(path)))
    return Controller(
        path,
        policy.control,
        PERIOD if spec.period is None else spec.period,
        _controls(spec),
        list(dict.fromkeys([path.absolute(), policy.network.path.absolute()])),
        refit=policy.refit,
        check=policy.check,
    )


class Policy:
    def __init__(self, path: Path, spec: PolicySpec, network: Network) -> None:
        self._path, self._spec, self.network = path, spec, network
        self._fit = lru_cache(maxsize=4)(self._fit_to)
        inputs = list(network.input_sizes)
        is_single = len(spec.groups) == len(inputs) == 1
        self._groups = {inputs[0] if is_single else n: terms for n, terms in spec.groups.items()}
        if set(self._groups) != set(inputs):
            raise InputError(f"the network takes {', '.join(inputs)}, and not all are described")
        for name, terms in self._groups.items():
            self._check_sizes(terms, network.input_sizes[name])

    def refit(self, imported: Imported) -> None:
        dofs = scalar_dofs(imported.builder)
        with _naming(self._path):
            order = self._order(dofs, actuated_joints(imported.actuators, dofs))
        fit_servos(imported, order, self._spec.default, self._path.name)

    def check(self, table: JointTable) -> Sequence[str]:
        with _naming(self._path):
            fit = self._fit(table)
        name, order = self._path.name, fit.order
        notes = [f"{name} takes the joints {order.origin}: {', '.join(order.joints)}"]
        if self._spec.period is None:
            notes.append(f"{name} does not say how often it is called; {PERIOD} sets that")
        joints = table.geometry.joints
        is_fixed = joints.kind[table.geometry.bodies.joint[fit.base]] == "fixed"
        kinds = {term.kind for terms in self._groups.values() for term in terms}
        if is_fixed and "velocity_commands" in kinds:
            notes.append("the robot's base is fixed, so it cannot walk; --free-base lets go of it")
        return notes

    def control(self, robot: RobotHandle, memory: Memory) -> None:
        spec, fit = self._spec, self._fit(robot.table)
        last = memory.get("action", np.zeros(len(fit.targets)))
        given = TermInputs(robot, fit.dofs, fit.base, spec.default, last)
        inputs = {name: self._observe(given, name, memory) for name in self._groups}
        action, memory["state"] = self.network.run(inputs, memory.get("state", {}))
        if not np.isfinite(action).all():
            raise ValueError("the network gave an action that is not finite")
        memory["action"] = action
        targets = np.clip(fit.offset + spec.action_scale * action, *spec.action_clip.T)
        for where, target in zip(fit.targets, targets.tolist(), strict=True):
            robot.set_input(where, target)
        robot.log("action", action)

    def _observe(self, given: TermInputs, group: str, memory: Memory) -> np.ndarray:
        """Build one input of the network.

        At the start, a term's history repeats its first value.
        """
        histories = []
        for term in self._groups[group]:
            history = observe(given, term)[None]
            if term.history > 1:
                key = f"history {group} {term.name}"
                before = memory.get(key, history.repeat(term.history, axis=0))
                history = memory[key] = np.concatenate([before[1:], history])
            histories.append(history)
        if self._spec.interleaves_history:
            histories = [np.concatenate(histories, axis=1)]
        observation = np.concatenate([each.ravel() for each in histories]).astype(np.float32)
        given.robot.log(group if len(self._groups) > 1 else "observation", observation)
        return observation

    def _check_sizes(self, terms: Sequence[Term], wanted: int) -> None:
        joints, actions = len(self._spec.default), self.network.action_size
        sizes = [size_of(term, joints, actions) for term in terms]
        for term, size in zip(terms, sizes, strict=True):
            if term.scale.size not in (1, size):
                raise InputError(f"{term.name} has {size} entries, and {term.scale.size} scales")
        if self._spec.interleaves_history and len({term.history for term in terms}) > 1:
            raise InputError("with use_gym_history, all terms need the same history_length")
        lengths = [size * term.history for term, size in zip(terms, sizes, strict=True)]
        if sum(lengths) != wanted:
            listed = ", ".join(f"{t.name} {n}" for t, n in zip(terms, lengths, strict=True))
            raise InputError(
                f"the network takes {wanted} numbers, and the observations are {sum(lengths)} "
                f"({listed})"
            )

    def _order(self, dofs: Sequence[Dof], actuated: Sequence[str]) -> JointOrder:
        spec, actions = self._spec, self.network.action_size
        order = match_joints(spec, [dof.name for dof in dofs], actuated)
        if len(order.acted) != actions:
            raise InputError(f"the network gives {actions} actions, for {len(order.acted)} joints")
        if spec.action_scale.size not in (1, actions):
            raise InputError(f"it has {actions} actions, and {spec.action_scale.size} scales")
        gains = np.concatenate([order.stiffness, order.damping])
        if not (np.isfinite(gains).all() and gains.min() >= 0.0 and order.stiffness.min() > 0.0):
            raise InputError("each stiffness must be above 0, and no damping below it")
        return order

    def _fit_to(self, table: JointTable) -> _Fit:
        spec, every = self._spec, list(table.dofs.values())
        order = self._order(every, actuated_joints(table.actuators, every))
        dofs = [table.dofs[name] for name in order.joints]
        for joint, kp in zip(order.driven, order.stiffness, strict=True):
            servo = table.target_of(dofs[joint]).actuator
            if servo is None or not math.isclose(table.actuators[servo].kp, kp, rel_tol=1e-3):
                name = dofs[joint].name
                raise InputError(f"{name!r} lacks its servo; open the robot's file with the policy")
        base = int(table.geometry.trees[table.geometry.joints.child[dofs[0].joint]])
        offset = (
            spec.default[list(order.acted)] if spec.action_offset is None else spec.action_offset
        )
        return _Fit(order, dofs, base, [table.target_of(dofs[j]) for j in order.acted], offset)


def _controls(spec: PolicySpec) -> list[Option]:
    options, kinds = [], {term.kind for terms in spec.groups.values() for term in terms}
    if kinds & {"velocity_commands", "gait_phase"}:
        for name, (text, unit) in zip(COMMANDS, _COMMAND_TEXTS, strict=True):
            ends = spec.ranges.get(name, np.array([-_FASTEST, _FASTEST]))
            low, high = min(float(ends.min()), 0.0), max(float(ends.max()), 0.0)
            options.append(Option(name, 0.0, text, unit, low, high, group=CONTROLLER))
    if spec.period is None:
        text = "The time between two calls of the policy, which must be that of its training."
        options.append(Option(PERIOD, _USUAL_PERIOD, text, "s", 1e-6, 1.0, group=CONTROLLER))
    return options


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if path.name in str(error):
            raise
        raise InputError(f"{path.name}: {error}") from error
