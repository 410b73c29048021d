"""Every kind of finding, with what can bring it about. A cause is listed before its effects."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Kind:
    title: str
    causes: tuple[str, ...] = ()  # the likeliest first


_DROPPED = ("contacts-dropped", "rows-dropped")
_UNSTABLE = ("stiff-spring", "stiff-gain")
_THROWN = ("start-overlap", "start-outside-limits")
_BAD_SOLVE = (*_UNSTABLE, *_DROPPED, "mass-ratio", "warm-start-bursts", "not-converged")

KINDS: Mapping[str, Kind] = {
    "edit-not-notified": Kind("Model edited with no notification"),
    "state-stuck": Kind("The state never advances"),
    "pose-in-body-q": Kind("Pose written only to body_q"),
    "kinematic-no-velocity": Kind("Kinematic body moved without its velocity"),
    "invalid-inertia": Kind("Invalid inertia"),
    "stiff-spring": Kind("Spring too stiff for the step"),
    "stiff-gain": Kind("Gain too stiff for the step"),
    "start-overlap": Kind("Overlap at the start"),
    "start-outside-limits": Kind("Joint starts outside its limits"),
    "limits-ignored": Kind("Joint limits ignored"),
    "limits-unsupported": Kind("Limits that the solver cannot hold"),
    "friction-ignored": Kind("Joint friction ignored"),
    "preelimination-off": Kind("Newton turns pre-elimination off"),
    "contacts-dropped": Kind("Contacts dropped"),
    "rows-dropped": Kind("Rows dropped"),
    "mass-ratio": Kind("Large mass ratio"),
    "warm-start-bursts": Kind("Bursts from the warm start"),
    "not-converged": Kind("Rows do not converge", (*_UNSTABLE, "mass-ratio", "preelimination-off")),
    "energy-gain": Kind("Energy gain", (*_THROWN, *_BAD_SOLVE)),
    "blow-up": Kind("Blow-up", (*_UNSTABLE, "energy-gain", *_THROWN, "not-converged")),
    "scene-failed": Kind("The scene's code failed", ("blow-up",)),
    "speed-limits-ignored": Kind("Velocity limits ignored", (*_UNSTABLE, "energy-gain")),
    "drive-saturated": Kind("Drive at its effort limit", _UNSTABLE),
    "loop-open": Kind("Loop stands open", (*_BAD_SOLVE, "preelimination-off")),
    "mimic-apart": Kind("Mimic joint out of step", _BAD_SOLVE),
    "penetration": Kind(
        "Deep penetration", (*_DROPPED, "start-overlap", "kinematic-no-velocity", *_BAD_SOLVE)
    ),
    "tunnelling": Kind("Tunnelling", (*_DROPPED, *_UNSTABLE)),
    "fall-through": Kind("Body falls through a surface", (*_BAD_SOLVE, "penetration")),
    "jitter": Kind("Jitter at rest", _BAD_SOLVE),
    "creep": Kind("Creep at rest", _BAD_SOLVE),
    "grasp-slip": Kind("Grasp slips", _BAD_SOLVE),
}
