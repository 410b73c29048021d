"""Reads what mjlab writes into an ONNX file: lists with commas, and lists within them with `;`."""

from collections.abc import Mapping

from steelviz.sim.errors import InputError
from steelviz.sources.controllers.policy.observations import KINDS
from steelviz.sources.controllers.policy.spec import (
    MOST_HISTORY,
    UNCLIPPED,
    PolicySpec,
    Term,
    numbers,
)

# In mjlab the joints' terms are relative to the default pose, under names that do not say so.
_ALIASES = {
    "joint_pos": "joint_pos_rel",
    "joint_vel": "joint_vel_rel",
    "actions": "last_action",
    "command": "velocity_commands",
    "twist": "velocity_commands",
}
_SENSORS = {"base_lin_vel": "imu_lin_vel", "base_ang_vel": "imu_ang_vel"}


def read_metadata(metadata: Mapping[str, str]) -> PolicySpec:
    if "joint_names" not in metadata:
        raise InputError(
            "it has no metadata of mjlab's, so its joints and observations are not known. "
            "Open its deploy.yaml, or a Python controller that runs it"
        )
    joints, names = _list(metadata, "joint_names"), _list(metadata, "observation_names")
    commands = _list(metadata, "command_names", "")
    if "motion" in commands:
        raise InputError("it follows the command 'motion', and only a velocity can be given")
    scales, clips, histories = (
        _of_each_term(metadata, f"observation_terms_{key}", default, len(names))
        for key, default in (("scale", "1"), ("clip", "-inf;inf"), ("history_length", "1"))
    )
    terms = []
    for name, scale, clip, history in zip(names, scales, clips, histories, strict=True):
        kind, length = _ALIASES.get(name, name), numbers(history, f"the history of {name}", 1)[0]
        if kind not in KINDS or kind == "gait_phase":  # its period is not in the file
            raise InputError(
                f"its observation {name!r} is not known; a Python controller can give it"
            )
        if not 0 <= length <= MOST_HISTORY:
            raise InputError(f"the history of {name} must be from 0 to {MOST_HISTORY}")
        terms.append(
            Term(
                name=name,
                kind=kind,
                scale=numbers(scale.split(";"), f"the scale of {name}"),
                clip=numbers(clip.split(";"), f"the clip of {name}", 2),
                history=max(int(length), 1),
                sensor=_SENSORS.get(kind, ""),
            )
        )
    return PolicySpec(
        period=None,
        joint_names=joints,
        motors=None,
        default=numbers(_list(metadata, "default_joint_pos"), "default_joint_pos", len(joints)),
        stiffness=numbers(_list(metadata, "joint_stiffness"), "joint_stiffness"),
        damping=numbers(_list(metadata, "joint_damping"), "joint_damping"),
        action_joints=None,
        action_scale=numbers(_list(metadata, "action_scale"), "action_scale"),
        action_offset=None,
        action_clip=UNCLIPPED[None],
        ranges={},
        groups={"": terms},
    )


def _list(metadata: Mapping[str, str], key: str, default: str | None = None) -> list[str]:
    if (text := metadata.get(key, default)) is None:
        raise InputError(f"its metadata has no {key}")
    return [entry.strip() for entry in text.split(",")]


def _of_each_term(metadata: Mapping[str, str], key: str, default: str, count: int) -> list[str]:
    entries = _list(metadata, key, ",".join([default] * count))
    if len(entries) != count:
        raise InputError(f"{key} has {len(entries)} entries, for {count} observations")
    return [default if entry == "None" else entry for entry in entries]
