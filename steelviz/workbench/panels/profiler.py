"""Times the focused variant's stages while they are in sight, and words them."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

from steelviz.protocol.commands.questions import TimeSteps
from steelviz.sim.data.step_times import OTHER, Profile, share
from steelviz.workbench.observable import Observable
from steelviz.workbench.text.quantities import number, quantity
from steelviz.workbench.workbench import Workbench

_INTERVAL = 0.75  # s between two readings during play
_READING, _DRAWING = "reading rows", "drawing"
_HELP = {
    "controller": "The scene's controllers, your drags, and playing what a script gave",
    "collision": "Newton's collision pipeline, which finds the contacts",
    "solver": "The solver's step",
    "metrics": "Sampling the metrics, the energy and the poses for the plots",
    "history": "Sending the step's inputs, reading its contacts and state back, and keeping them",
    "kinematics": "The links' poses and velocities, from the joints'",
    "contacts": "Reading the contacts that collision found",
    "sleep": "Choosing which bodies sleep",
    "free motion": "The mass matrix, and the velocities that there would be with no rows",
    "spin": "Keeping trees that spin fast from gaining energy",
    "patches": "Grouping contacts into patches for friction",
    "row list": "Each row's Jacobian, bias and bounds",
    "responses": "How the velocities answer each row's impulse",
    "sweep": "The iterations. It grows with their number and with the rows'",
    "reactions": "The forces that the joints carry",
    "integration": "The new positions",
    "anchors": "Remembering friction anchors and impulses for the next step",
    OTHER: "The rest of the solver's time: its launch, cold caches, observables, and any trace",
    _READING: "Copying this variant's rows from the solver, for the table and the viewport",
    _DRAWING: "OpenGL, for all variants, on a thread of its own",
}


@dataclass(frozen=True)
class Line:
    name: str
    time: str
    share: float  # of its group
    help: str


class Profiler(Observable):
    """Unless it is wanted, it asks nothing of the simulation, and no run reads a clock."""

    def __init__(self, bench: Workbench) -> None:
        self.profiles: Mapping[int, Profile] = {}  # the newest, by a variant's key
        self._bench = bench
        self._is_wanted = self._is_waiting = False
        self._moment: tuple[int, ...] | None = None  # of the last question; None for "stop"
        self._next = 0.0
        bench.updated.connect(self._ask)
        bench.changed.connect(self._ask)

    @property
    def profile(self) -> Profile | None:
        return self.profiles.get(self._bench.key)

    def want(self, wanted: bool) -> None:
        self._is_wanted = wanted
        self._ask()

    def _ask(self) -> None:
        bench, wanted, now = self._bench, self._is_wanted, time.monotonic()
        if self._is_waiting or (variant := bench.variant) is None or bench.snapshot.is_replay:
            return
        timeline = variant.frame.timeline
        moment = (variant.key, timeline.branch, timeline.last) if wanted else None
        if moment != self._moment and not (wanted and bench.snapshot.playing and now < self._next):
            self._moment, self._next, self._is_waiting = moment, now + _INTERVAL, True
            reply = bench.send(TimeSteps(variant.key if wanted else None))
            reply.when_ended(lambda: self._take(reply.answer or {}))

    def _take(self, profiles: Mapping[int, Profile]) -> None:
        self._is_waiting, known = False, {**self.profiles, **profiles}
        keys = {variant.key for variant in self._bench.snapshot.variants}
        self.profiles = {key: known[key] for key in keys & known.keys()}


def summary(profile: Profile) -> str:
    steps = "One step" if profile.steps == 1 else f"The mean of {profile.steps:,} steps"
    pace = number(share(profile.dt, profile.step))
    return (
        f"{steps}. With dt = {duration(profile.dt)}, this variant alone can do {pace}× real time."
    )


def groups(profile: Profile, drawing: float) -> list[tuple[str, list[Line]]]:
    """A step, its solver and a picture: each one's heading, and its stages."""
    parts: dict[str, Mapping[str, float]] = {
        "A step": profile.stages,
        "Its solver": profile.solver,
        "A picture": {_READING: profile.reading, _DRAWING: drawing},
    }
    made = []
    for title, times in parts.items():
        whole = sum(times.values()) if times else profile.stages["solver"]
        lines = [Line(n, duration(s), share(s, whole), _HELP.get(n, n)) for n, s in times.items()]
        made.append((f"{title}: {duration(whole)}", lines))
    return made


def duration(seconds: float) -> str:
    if seconds < 0.9995e-3:
        return quantity(round(1e6 * seconds, 1), "µs")
    return quantity(1e3 * seconds, "ms")
