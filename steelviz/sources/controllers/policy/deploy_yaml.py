"""Reads the deploy.yaml of Unitree's deployment code."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from steelviz.formats.files import read_whole
from steelviz.sim.errors import InputError
from steelviz.sources.controllers.policy.observations import KINDS
from steelviz.sources.controllers.policy.spec import (
    COMMANDS,
    MOST_HISTORY,
    UNCLIPPED,
    PolicySpec,
    Term,
    numbers,
)
from steelviz_solver.option import suggest

_MOST_BYTES = 2**20
_ACTION = "JointPositionAction"
_SWITCHES = ("scale_first", "use_gym_history")
_ALIASES = {"keyboard_velocity_commands": "velocity_commands", "joint_vel": "joint_vel_rel"}


class _Loader(yaml.SafeLoader):
    def compose_node(self, parent: Any, index: Any) -> Any:
        """Refuse nested lists of aliases, which let a small file hold billions of numbers."""
        if self.check_event(yaml.AliasEvent) and isinstance(parent, yaml.SequenceNode):
            node = super().compose_node(parent, index)
            entries = node.value if isinstance(node, yaml.SequenceNode) else ()
            if any(not isinstance(entry, yaml.ScalarNode) for entry in entries):
                raise InputError("its lists are nested too deeply")
            return node
        return super().compose_node(parent, index)


def find_network(path: Path) -> Path:
    exported = path.absolute().parent.parent / "exported" / "policy.onnx"
    beside = sorted(path.absolute().parent.glob("*.onnx"))
    named = [each for each in beside if each.stem in (path.stem, "policy")]
    if exported.is_file():
        return exported
    if len(beside) == 1 or named:
        return (named or beside)[0]
    found = f"{len(beside)} ONNX files are" if beside else "no ONNX file is"
    raise InputError(f"its network must be ../exported/policy.onnx or beside it, but {found} there")


def read_deploy_yaml(path: Path) -> PolicySpec:
    try:
        document = yaml.load(read_whole(path, _MOST_BYTES), _Loader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"broken YAML: {' '.join(str(error).split())}") from error
    top = _section(document, "the file")
    default = numbers(_entry(top, "default_joint_pos"), "default_joint_pos")
    count, period = len(default), numbers(_entry(top, "step_dt"), "step_dt", 1)[0]
    if not 0.0 < period < math.inf:
        raise InputError(f"step_dt must be a time above 0, not {period:g}")
    actions = _section(_entry(top, "actions"), "actions")
    if list(actions) != [_ACTION]:
        raise InputError(f"its actions are {', '.join(map(str, actions))}; only {_ACTION} is known")
    action = _section(actions[_ACTION], _ACTION)
    driven = _indices(action.get("joint_ids"), "joint_ids", count)
    size = count if driven is None else len(driven)
    names = top.get("joint_names")
    if names is not None and not (isinstance(names, list) and len(names) == count):
        raise InputError(f"joint_names must list {count} joints, as default_joint_pos does")
    motors = _indices(top.get("joint_ids_map"), "joint_ids_map", math.inf)
    if motors is not None and len(motors) != count:
        raise InputError(f"joint_ids_map has {len(motors)} joints, and default_joint_pos {count}")
    groups = _groups(_section(_entry(top, "observations"), "observations"))
    clip = numbers(action.get("clip") or UNCLIPPED, "the action's clip", 2 * size, 2)
    return PolicySpec(
        period=float(period),
        joint_names=None if names is None else [str(name) for name in names],
        motors=motors,
        default=default,
        stiffness=numbers(_entry(top, "stiffness"), "stiffness"),
        damping=numbers(_entry(top, "damping"), "damping"),
        action_joints=driven,
        action_scale=numbers(_or(action.get("scale"), 1.0), "the action's scale", size, 1),
        action_offset=numbers(_or(action.get("offset"), 0.0), "the action's offset", size, 1),
        action_clip=clip.reshape(-1, 2),
        ranges=_ranges(top),
        groups={name: _terms(group, count) for name, group in groups.items()},
        interleaves_history=any(_switch(group, "use_gym_history") for group in groups.values()),
    )


def _groups(observations: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    """Return the observation terms by the network's input, or under "" if they are not grouped."""
    own = [value for name, value in observations.items() if name not in _SWITCHES]
    fields = {"params", "scale", "clip", "history_length"}
    if all(isinstance(value, Mapping) and value and not fields & set(value) for value in own):
        return {name: _section(group, name) for name, group in observations.items()}
    return {"": observations}


def _terms(group: Mapping[str, Any], joints: int) -> list[Term]:
    terms = []
    for name, entry in group.items():
        if name in _SWITCHES:
            continue
        kind, term = _ALIASES.get(name, name), _section(entry or {}, name)
        if kind not in KINDS:
            hint = suggest(str(name), KINDS) or f"; there are {', '.join(KINDS)}"
            raise InputError(f"the observation {name!r} is not known{hint}")
        params = _section(term.get("params") or {}, f"the params of {name}")
        chosen = _section(params.get("asset_cfg") or {}, "asset_cfg").get("joint_ids")
        history = numbers(_or(term.get("history_length"), 1), f"history_length of {name}", 1)[0]
        if not 0 <= history <= MOST_HISTORY:
            raise InputError(f"history_length of {name} must be from 0 to {MOST_HISTORY}")
        period = numbers(_entry(params, "period"), "period", 1)[0] if kind == "gait_phase" else 1.0
        if not period > 0.0:
            raise InputError(f"the period of {name} must be above 0")
        terms.append(
            Term(
                name=name,
                kind=kind,
                scale=numbers(_or(term.get("scale"), 1.0), f"the scale of {name}"),
                clip=numbers(term.get("clip") or UNCLIPPED, f"the clip of {name}", 2),
                history=max(int(history), 1),
                scales_first=_switch(group, "scale_first"),
                joints=_indices(chosen, "joint_ids", joints) if isinstance(chosen, list) else None,
                period=float(period),
            )
        )
    return terms


def _ranges(top: Mapping[str, Any]) -> dict[str, Any]:
    commands = _section(top.get("commands") or {}, "commands").values()
    ranges = _section(_section(next(iter(commands), {}), "commands").get("ranges", {}), "ranges")
    return {name: numbers(ranges[name], name, 2) for name in COMMANDS if ranges.get(name)}


def _indices(value: Any, what: str, below: float) -> list[int] | None:
    if not value:
        return None
    array = numbers(value, what).ravel()
    if ((array < 0) | (array >= below) | (array % 1 != 0)).any() or len(set(array)) < len(array):
        raise InputError(f"{what} must be numbers of joints, each once, counted from 0")
    return [int(index) for index in array]


def _section(value: Any, what: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"{what} must hold names with their values, as in Unitree's deploy.yaml")
    return value


def _entry(section: Mapping[str, Any], name: str) -> Any:
    if section.get(name) is None:
        raise InputError(f"it has no {name}")
    return section[name]


def _switch(section: Mapping[str, Any], name: str) -> bool:
    """Read true or false, also where it is in quotes."""
    word = str(section.get(name) or False).lower()
    if word not in ("true", "false", "1"):
        raise InputError(f"{name} must be true or false, not {section[name]!r}")
    return word != "false"


def _or(value: Any, default: float) -> Any:
    return default if value is None else value
