"""Times the focused variant's stages while they are in sight, and words them."""

from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial

from steelviz.session.playback import Player
from steelviz.sim.profile import OTHER, Profile, share, since_last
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


class Profiler:
    """Unless it is wanted, it asks nothing of the worker, and no run reads a clock."""

    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._profiles: dict[int, Profile] = {}  # the newest, by a variant's key
        self._asked: Future[dict[int, Profile]] | None = None
        self._moment: tuple[int, ...] | None = None  # of the last question; None for "stop"
        self._next = 0.0

    @property
    def profile(self) -> Profile | None:
        variant = self._bench.variant
        return self._profiles.get(variant.key) if variant else None

    def poll(self, now: float, wanted: bool) -> None:
        bench = self._bench
        if self._asked:
            if not self._asked.done():
                return
            self._take(self._asked)
        if (variant := bench.variant) is None or bench.snapshot.is_replay:
            return
        frame = variant.frame
        moment = (variant.key, frame.timeline.branch, frame.timeline.last) if wanted else None
        waits = wanted and bench.snapshot.playing and now < self._next
        if moment != self._moment and not waits:
            self._moment, self._next = moment, now + _INTERVAL
            self._asked = bench.consult(partial(_read, variant.key if wanted else None), "Timing")

    def _take(self, asked: Future[dict[int, Profile]]) -> None:
        self._asked = None
        if not asked.cancelled():
            known = self._profiles | asked.result()
            keys = {variant.key for variant in self._bench.snapshot.variants}
            self._profiles = {key: known[key] for key in keys & known.keys()}
        elif self._moment is None:  # it was meant for runs that have since changed: stop these
            self._moment = ()


def _read(key: int | None, player: Player) -> dict[int, Profile]:
    """On the worker's thread. From now on, only the run with this key is timed."""
    profiles = {}
    for member in player.session.members:
        watch = member.run.simulation.engine.timer
        watch.on = member.key == key
        if not watch.on:
            watch.take()
        elif profile := since_last(member.run):
            profiles[member.key] = profile
    return profiles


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
