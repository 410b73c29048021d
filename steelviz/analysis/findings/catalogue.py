"""Every kind of finding, with what can bring it about. A cause is listed before its effects."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class FindingKind:
    title: str
    causes: tuple[str, ...] = ()  # the likeliest first
    lasts: bool = False  # it is seen once, and holds for as long as the model and the settings do


_DROPPED = ("contacts-dropped", "rows-dropped")
_UNSTABLE = ("stiff-spring", "stiff-gain")
_THROWN = ("start-overlap", "start-outside-limits")
_BAD_SOLVE = (*_UNSTABLE, *_DROPPED, "mass-ratio", "warm-start-bursts", "not-converged")

KINDS: Mapping[str, FindingKind] = {
    "edit-not-notified": FindingKind("Model edited with no notification"),
    "state-stuck": FindingKind("The state never advances"),
    "pose-in-body-q": FindingKind("Pose written only to body_q"),
    "kinematic-no-velocity": FindingKind("Kinematic body moved without its velocity"),
    "invalid-inertia": FindingKind("Invalid inertia"),
    "stiff-spring": FindingKind("Spring too stiff for the step", lasts=True),
    "stiff-gain": FindingKind("Gain too stiff for the step"),
    "start-overlap": FindingKind("Overlap at the start"),
    "start-outside-limits": FindingKind("Joint starts outside its limits"),
    "limits-ignored": FindingKind("Joint limits ignored"),
    "limits-unsupported": FindingKind("Limits that the solver cannot hold"),
    "friction-ignored": FindingKind("Joint friction ignored"),
    "preelimination-off": FindingKind("Newton turns pre-elimination off", lasts=True),
    "contacts-dropped": FindingKind("Contacts dropped"),
    "rows-dropped": FindingKind("Rows dropped"),
    "mass-ratio": FindingKind("Large mass ratio"),
    "warm-start-bursts": FindingKind("Bursts from the warm start"),
    "not-converged": FindingKind(
        "Rows do not converge", (*_UNSTABLE, "mass-ratio", "preelimination-off")
    ),
    "energy-gain": FindingKind("Energy gain", (*_THROWN, *_BAD_SOLVE)),
    "blow-up": FindingKind("Blow-up", (*_UNSTABLE, "energy-gain", *_THROWN, "not-converged")),
    "scene-failed": FindingKind("The scene's code failed", ("blow-up",)),
    "speed-limits-ignored": FindingKind("Velocity limits ignored", (*_UNSTABLE, "energy-gain")),
    "drive-saturated": FindingKind("Drive at its effort limit", _UNSTABLE),
    "loop-open": FindingKind("Loop stands open", (*_BAD_SOLVE, "preelimination-off")),
    "mimic-apart": FindingKind("Mimic joint out of step", _BAD_SOLVE),
    "penetration": FindingKind(
        "Deep penetration", (*_DROPPED, "start-overlap", "kinematic-no-velocity", *_BAD_SOLVE)
    ),
    "tunnelling": FindingKind("Tunnelling", (*_DROPPED, *_UNSTABLE)),
    "fall-through": FindingKind("Body falls through a surface", (*_BAD_SOLVE, "penetration")),
    "jitter": FindingKind("Jitter at rest", _BAD_SOLVE),
    "creep": FindingKind("Creep at rest", _BAD_SOLVE),
    "grasp-slip": FindingKind("Grasp slips", _BAD_SOLVE),
}
