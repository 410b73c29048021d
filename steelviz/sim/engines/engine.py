"""The interface of whatever takes a step. `registry.py` lists the engines that there are."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
import warp as wp
from numpy.typing import NDArray

from steelviz.sim.data.frame import NO_REPORT
from steelviz.sim.data.geometry import Geometry
from steelviz.sim.engines.phase_timer import PhaseTimer
from steelviz.sim.engines.registry import engine_module
from steelviz.sim.errors import InputError
from steelviz.sim.recording.step_log import StackedArrays
from steelviz.sim.settings.options import Settings
from steelviz.sim.settings.overrides import SOFTNESS
from steelviz.sim.state.contact_table import NO_CONTACTS, Packed
from steelviz.sim.state.host_mirror import Arrays, HostMirror
from steelviz.sim.state.mutations import Notify, ResetWorlds
from steelviz_scenes import Scene
from steelviz_solver import Option, RowDetail, StepReport

SOFT_CONTACTS = "soft-contacts"  # the code of an `Approximation`
ACTUATOR_STATES = "steel.actuator_start_state"  # of muscles, DC motors and the like

_NO_SOFTNESS = {
    f"{owner}_{key}": "it is for MuJoCo's soft constraints"
    for owner in ("shape", "joint")
    for key in SOFTNESS
}


class StepOutcome(NamedTuple):
    """How well a step went."""

    residual: float = 0.0  # m/s or rad/s, of the worst row; NaN if the engine has none
    penetration: float = 0.0  # m, of the deepest contact
    overflow: bool = False  # it dropped rows or contacts


class IdleSteps(NamedTuple):
    """Sound steps that were taken ahead, and after which the host has nothing to do."""

    states: list[Arrays]
    contacts: list[Packed]
    outcomes: list[StepOutcome]


class SoundSteps(NamedTuple):
    """Steps in a row that left the state finite and dropped nothing, with their rows."""

    states: StackedArrays  # as each step left them
    rows: NDArray[np.void]  # end to end, each a `LoggedRow`; they last until the next step
    row_ends: list[int]  # for each step


class EngineWarning(NamedTuple):
    """What an engine has to say of one step."""

    text: str  # a sentence, without its full stop
    world: int = 0
    joint: int = -1
    resets: bool = False  # it gave up on the state, and went back to a rest pose
    drops: bool = False  # it ran out of room for contacts or rows


class Approximation(NamedTuple):
    """One way in which an engine departs from exact rigid bodies with Coulomb's friction."""

    code: str
    text: str  # a sentence, in which {} stands for the engine's name
    settings: Settings  # those that take it out, as far as that can be done
    needs: str = ""  # "contacts", or "joints" for limits, loops and mimics, if it acts only there


class EngineCheckpoint(NamedTuple):
    """All the state that an engine carries from one step to the next."""

    solver: Arrays
    observables: Arrays
    collider: Arrays  # empty where it is not known


class UnsolvedStep(Protocol):
    """Answers for an engine that has not solved the step which its run stands after.

    It gives None where the engine has to solve that step after all, by `catch_up`.
    """

    def report(self) -> StepReport | None: ...
    def explain(self, index: int) -> RowDetail | None: ...
    def observable(self, kind: str) -> NDArray[Any] | None: ...
    @property
    def catch_up(self) -> Callable[[], None]: ...


class Engine(Protocol):
    """Steps the state in a `HostMirror` in place.

    A subclass sets `mirror` and `timer`, and writes `step` and `change`. The rest is optional: the
    defaults suit an engine that caches nothing, and has no rows or contacts to show.
    """

    mirror: HostMirror
    timer: PhaseTimer
    step_time: float = 0.0  # s of the clock that the last step took
    outcome: StepOutcome = StepOutcome()
    logs_rows: bool = False  # asks it for `sound_steps`, which an engine need not give
    sound_steps: SoundSteps | None = None  # the first of the steps that it last took together
    unsolved: UnsolvedStep | None = None  # history gives one only to a Steel engine
    has_uneven_friction: bool = False  # whether it reads a shape's static and directed friction

    def step(self, dt: float, trace: bool, record: bool, given: Packed | None = None) -> Packed:
        """Take a step, with the `given` contacts if there are any. Return those that it used.

        Without `record`, only the table's first row has to be returned.
        """

    def change(self, settings: Settings) -> None:
        """Apply new settings, either all of them or none. The state is kept."""

    def notify(self, flags: int, worlds: NDArray[np.bool_] | None = None) -> None:
        """Tell the engine of an edit of the model, and record that. `flags` are `ModelFlags`."""
        self.on_model_changed(int(flags), worlds)
        self.mirror.journal.append(Notify(int(flags), worlds))

    def reset_worlds(self, worlds: NDArray[np.bool_]) -> None:
        """Clear what the engine remembers of these worlds, and record that.

        The mask's last entry is for world -1.
        """
        self.on_worlds_reset(worlds)
        self.mirror.journal.append(ResetWorlds(worlds))

    # Several steps at once.

    @property
    def most_at_once(self) -> int:
        """How many steps `step_ahead` can take now."""
        return 1

    @property
    def is_ahead(self) -> bool:
        """Whether it has taken steps that `step` has yet to hand out. `restore` drops them."""
        return False

    def step_ahead(self, dt: float, count: int, trace: bool, record: bool) -> None:
        """Take steps with no new inputs between them. With `trace`, the last one is traced.

        Without `record` there is no way back, so it ends with the first step that is not sound.
        """
        return

    def idle_steps(self) -> IdleSteps:
        """Hand out together the sound steps with which `step_ahead` began, but not its last."""
        return IdleSteps([], [], [])

    # What it caches.

    def on_model_changed(self, flags: int, worlds: NDArray[np.bool_] | None) -> None:
        """Read the model again, in all worlds or in these."""
        return

    def on_worlds_reset(self, worlds: NDArray[np.bool_]) -> None:
        """Clear what is remembered of these worlds."""
        return

    # Going back in history.

    def checkpoint(self) -> EngineCheckpoint:
        return EngineCheckpoint({}, {}, {})

    def restore(self, settings: Settings, carried: EngineCheckpoint | None) -> None:
        """Go back to a checkpoint that was taken under these settings; with none, start cold."""
        self.change(settings)
        self.outcome = StepOutcome()

    def actuator_states(self) -> NDArray[Any]:
        """Return the `ACTUATOR_STATES` from which a cold start would go on as this engine does."""
        return self.mirror.read(ACTUATOR_STATES)

    def checked(
        self, carried: EngineCheckpoint, settings: Settings, cold: Callable[[], EngineCheckpoint]
    ) -> EngineCheckpoint:
        """Make a checkpoint from a file safe to restore, or raise.

        `cold` returns a valid checkpoint of a cold start, to compare it with.
        """
        return carried

    def step_again(self, dt: float, trace: bool, contacts: Packed, collide: bool) -> None:
        """Solve a step again with its recorded contacts.

        With `collide` the collision pipeline runs too, so that new steps can follow.
        """
        self.step(dt, trace, False, contacts)

    # Rows and their trace.

    @property
    def can_explain(self) -> bool:
        """Whether the last step was traced, and the solver is as that step left it."""
        return True

    def report(self, anew: bool = False) -> StepReport:
        """Return the last step's rows and capacities. They are cached, unless `anew` is set."""
        return NO_REPORT

    def sound_rows(self) -> NDArray[np.void] | None:
        """Return the last step's rows with no trace, if it was sound and that beats `report`."""
        return None

    def explain(self, index: int) -> RowDetail:
        raise InputError("this engine does not show its rows")

    # Contacts.

    @property
    def last_contacts(self) -> Packed:
        return NO_CONTACTS

    @property
    def remembers_contacts(self) -> bool:
        """Whether finding a step's contacts depends on those of the step before."""
        return False

    def detects_as(self, settings: Settings) -> bool:
        """Whether its collision pipeline is of the kind that these settings ask for."""
        return False

    def contact_room(self, settings: Settings) -> int:
        """How many contacts a step can have under these settings."""
        return 0

    # Observables, timing and notes.

    def observe(self, kinds: Iterable[str]) -> None:
        """Fill these observables too, from the next step on."""
        return

    def observes(self, kind: str) -> bool:
        """Whether it gives an observable unasked.

        Signals take "joint_actuation" (by DOF) and "contact_mu" (by contact) where it does.
        """
        return False

    def observable(self, kind: str) -> NDArray[Any]:
        raise LookupError(f"this engine does not give {kind!r}")

    def own_values(self, array: str) -> NDArray[np.float64] | float:
        """Return its own values for an array of the model whose entries are NaN until edited."""
        return np.nan

    def awake(self) -> NDArray[np.bool_] | bool:
        """Which bodies the last step moved, as against those that sleep."""
        return True

    def warm_up(self, dt: float) -> None:
        """Do ahead of time the slow work that the first step would otherwise do."""
        return

    def solver_stages(self, dt: float) -> dict[str, float]:
        """Time the solver's stages on one trial step, which is not kept. Times are in seconds."""
        return {}

    def warnings(self) -> Sequence[EngineWarning]:
        """Return its warnings about the last step."""
        return ()

    def notes(self) -> tuple[str, ...]:
        """Return notes for the user, such as which parts of the model the engine leaves out."""
        return ()


@dataclass(frozen=True, kw_only=True)
class EngineKind:
    """Describes an engine: its options, and how to create one.

    An engine's module returns this from `engine_kind(device)`.
    """

    name: str
    options: Mapping[str, Option]
    unavailable: Mapping[str, str] = field(default_factory=dict)  # why an option keeps its default
    lacks: Mapping[str, str] = field(default_factory=dict)  # why a model's array must stay zero
    fixed: Mapping[str, str] = field(default_factory=dict)  # why one cannot be edited
    # Why it does not read an array. A user's edit of one is refused, but a fork may inherit it.
    ignores: Mapping[str, str] = field(default_factory=lambda: _NO_SOFTNESS)
    has_residuals: bool = True  # without them, each is NaN, and no row has a trace
    first_modules: Sequence[wp.Module] = ()  # of kernels that it launches for any model on a CPU
    # If not, no option is carried to or from a Steel engine, even under the same name.
    takes_steel_options: bool = True
    implied: frozenset[str] = frozenset()  # Steel's options that it leaves out with no note
    remedies: Mapping[str, Sequence[Settings]] = field(default_factory=dict)  # by a finding's code

    def in_steel_terms(self, settings: Settings) -> Settings:
        """Return settings with all of Steel's options, at the values that say best what it does."""
        return settings

    def approximations(self, settings: Settings) -> Sequence[Approximation]:
        """Return what may set it apart from another engine, under these settings."""
        return ()

    def for_scene(self, scene: Scene) -> "EngineKind":
        """Return it as it is for one scene, whose file may set the defaults of its options."""
        return self

    def saved_data(self, geometry: Geometry) -> Mapping[str, Any]:
        """Return what a saved run must hold for it. That joins `Scene.saved_data`."""
        return {}

    def new_engine(
        self, mirror: HostMirror, geometry: Geometry, settings: Settings, observables: Sequence[str]
    ) -> Engine:
        raise NotImplementedError


def engine_kind(name: str, device: wp.Device) -> EngineKind:
    kind: EngineKind = engine_module(name).engine_kind(device)
    return kind
