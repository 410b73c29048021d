"""Every kind of finding, with its detectors and what can bring it about.

A new kind is a detector and an entry here. A cause is listed before its effects.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache

from steelviz.analysis.findings.detection import Detector
from steelviz.analysis.findings.detectors import (
    capacity,
    chatter,
    colliders,
    condim,
    elimination,
    energy,
    gait,
    grasp,
    hulls,
    inertias,
    joints,
    masses,
    overlaps,
    penetration,
    rest,
    ringing,
    runaway,
    seams,
    servos,
    solve,
    stiffness,
    tunnelling,
    usage,
    wheels,
)
from steelviz.analysis.findings.model_facts import ModelFacts
from steelviz.sim.run import Run

NewDetector = Callable[[Run, ModelFacts], Detector]


@dataclass(frozen=True)
class FindingKind:
    title: str
    detectors: tuple[NewDetector, ...]  # one that several kinds name is made once
    causes: tuple[str, ...] = ()  # the likeliest first
    lasts: bool = False  # it is seen once, and holds for as long as the model and the settings do
    of_lost_step: tuple[Detector, ...] = ()  # for the step at which a run blows up


@cache
def _plain(*detectors: Detector | type[Detector]) -> tuple[NewDetector, ...]:
    """Return makers for detectors that need nothing of the run: functions or plain classes."""

    def maker(detector: Detector | type[Detector]) -> NewDetector:
        return lambda _run, _facts: detector() if isinstance(detector, type) else detector

    return tuple(map(maker, detectors))


_DROPPED = ("contacts-dropped", "rows-dropped")
_UNSTABLE = ("stiff-spring", "stiff-gain")
_THROWN = ("start-overlap", "start-outside-limits")
_BAD_SOLVE = (
    *(*_UNSTABLE, *_DROPPED, "joint-jammed"),
    *("mass-ratio", "warm-start-bursts", "not-converged"),
)

KINDS: Mapping[str, FindingKind] = {
    "edit-not-notified": FindingKind(
        "Model edited with no notification", _plain(usage.unnotified_edits)
    ),
    "state-stuck": FindingKind("The state never advances", _plain(usage.StuckState)),
    "pose-in-body-q": FindingKind("Pose written only to body_q", _plain(usage.pose_only_in_body_q)),
    "kinematic-no-velocity": FindingKind(
        "Kinematic body moved without its velocity", _plain(usage.KinematicVelocity)
    ),
    "invalid-inertia": FindingKind("Invalid inertia", (masses.InvalidInertias,)),
    "implausible-inertia": FindingKind(
        "Inertia does not fit the shape", _plain(inertias.misfit_masses), lasts=True
    ),
    "centre-of-mass-outside": FindingKind(
        "Centre of mass outside the body", _plain(inertias.misfit_masses), lasts=True
    ),
    "no-collider": FindingKind("Body collides with nothing", (colliders.MissingColliders,)),
    "hull-closes-hole": FindingKind("Convex hull closes a hole", (hulls.ClosedHoles,)),
    "faceted-wheel": FindingKind("Faceted wheel", _plain(wheels.FacetedWheels), lasts=True),
    "friction-unused": FindingKind("Friction left unused", _plain(condim.UnusedFriction)),
    "stiff-spring": FindingKind(
        "Spring too stiff for the step", _plain(stiffness.Springs), lasts=True
    ),
    "stiff-gain": FindingKind(
        "Gain too stiff for the step",
        _plain(stiffness.StiffGains),
        of_lost_step=(runaway.runaway_gain,),
    ),
    "start-overlap": FindingKind("Overlap at the start", _plain(overlaps.overlap_at_start)),
    "joint-jammed": FindingKind(
        "Overlap jams a joint", _plain(overlaps.JammedJoints), ("start-overlap",)
    ),
    "start-outside-limits": FindingKind(
        "Joint starts outside its limits",
        _plain(joints.start_outside_limits, joints.start_beyond_distance),
    ),
    "limits-ignored": FindingKind("Joint limits ignored", _plain(joints.ignored_limits)),
    "limits-unsupported": FindingKind(
        "Limits that the solver cannot hold", _plain(joints.unsupported_limits)
    ),
    "friction-ignored": FindingKind("Joint friction ignored", _plain(joints.IgnoredFriction)),
    "preelimination-off": FindingKind(
        "Newton turns pre-elimination off", (elimination.refusal_detector,), lasts=True
    ),
    "contacts-dropped": FindingKind("Contacts dropped", _plain(capacity.Capacity)),
    "rows-dropped": FindingKind("Rows dropped", _plain(capacity.Capacity)),
    "mass-ratio": FindingKind("Large mass ratio", _plain(masses.MassRatio)),
    "warm-start-bursts": FindingKind("Bursts from the warm start", _plain(rest.Jitter)),
    "not-converged": FindingKind(
        "Rows do not converge",
        _plain(solve.Convergence),
        (*_UNSTABLE, "joint-jammed", "mass-ratio", "preelimination-off"),
    ),
    "energy-gain": FindingKind("Energy gain", _plain(energy.Energy), (*_THROWN, *_BAD_SOLVE)),
    # The inspection itself tells of these four, as it may have to stop there.
    "engine-warning": FindingKind("The engine warns", ()),
    "blow-up": FindingKind(
        "Blow-up",
        (),
        (*_UNSTABLE, "implausible-inertia", "energy-gain", *_THROWN, "not-converged"),
    ),
    "engine-reset": FindingKind(
        "The engine reset the state", (), ("blow-up", *_UNSTABLE, "implausible-inertia", *_THROWN)
    ),
    "scene-failed": FindingKind("The scene's code failed", (), ("blow-up",)),
    "action-chatter": FindingKind(
        "Actions chatter", _plain(chatter.ActionChatter), ("stiff-gain",)
    ),
    "speed-limits-ignored": FindingKind(
        "Velocity limits ignored", _plain(joints.ignored_speed_limits), (*_UNSTABLE, "energy-gain")
    ),
    "servo-at-limit": FindingKind("Servo presses on a limit", _plain(servos.StalledServos)),
    "servo-blocked": FindingKind(
        "Servo blocked by the robot's own link",
        _plain(servos.StalledServos),
        ("joint-jammed", "start-overlap"),
    ),
    "servo-sag": FindingKind(
        "Servo sags", _plain(servos.StalledServos), ("centre-of-mass-outside",)
    ),
    "servo-ringing": FindingKind(
        "Servo rings", _plain(ringing.RingingServos), ("implausible-inertia",)
    ),
    "foot-slip": FindingKind("Foot slips", (gait.Gait,), _BAD_SOLVE, lasts=True),
    "drive-saturated": FindingKind(
        "Drive at its effort limit",
        (joints.Saturation,),
        (
            *(*_UNSTABLE, "joint-jammed", "servo-at-limit", "servo-blocked"),
            *("foot-slip", "implausible-inertia"),
        ),
    ),
    "loop-open": FindingKind(
        "Loop stands open", _plain(solve.OpenLoops), (*_BAD_SOLVE, "preelimination-off")
    ),
    "mimic-apart": FindingKind("Mimic joint out of step", _plain(solve.OpenLoops), _BAD_SOLVE),
    "penetration": FindingKind(
        "Deep penetration",
        _plain(penetration.Penetration),
        (*_DROPPED, "start-overlap", "kinematic-no-velocity", *_BAD_SOLVE),
    ),
    "seam": FindingKind("Body catches on a seam", (seams.Seams,)),
    "tunnelling": FindingKind("Tunnelling", (tunnelling.Tunnelling,), (*_DROPPED, *_UNSTABLE)),
    "fall-through": FindingKind(
        "Body falls through a surface", (tunnelling.Tunnelling,), (*_BAD_SOLVE, "penetration")
    ),
    "jitter": FindingKind("Jitter at rest", _plain(rest.Jitter), (*_BAD_SOLVE, "action-chatter")),
    "creep": FindingKind("Creep at rest", _plain(rest.Creep), _BAD_SOLVE),
    "grasp-slip": FindingKind("Grasp slips", _plain(grasp.Grasp), _BAD_SOLVE),
    "fall": FindingKind(
        "Robot falls",
        (gait.Gait,),
        ("foot-slip", "drive-saturated", "action-chatter", *_THROWN, *_BAD_SOLVE),
    ),
}


# These come of how Steel solves, or of what it reads only when it is told to.
_ONLY_OF_STEEL = (
    *("edit-not-notified", "preelimination-off", "mass-ratio", "warm-start-bursts"),
    *("not-converged", "seam"),
)


def applies_to(code: str, run: Run) -> bool:
    """Whether a run's engine can have a kind of fault, and show it."""
    return run.spec.kind.takes_steel_options or code not in _ONLY_OF_STEEL


def new_detectors(run: Run, facts: ModelFacts) -> list[Detector]:
    """Make all detectors, for the bodies that the run has at its present step."""
    kinds = (kind for code, kind in KINDS.items() if applies_to(code, run))
    makers = dict.fromkeys(maker for kind in kinds for maker in kind.detectors)
    return [maker(run, facts) for maker in makers]
