"""What stays the same for as long as a run lasts: its scene, variant, device and engine."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import warp as wp

from steelviz.sim.engines.device import driver_notes
from steelviz.sim.engines.engine import EngineKind, engine_kind
from steelviz.sim.errors import InputError
from steelviz.sim.inputs.scene import sources_of
from steelviz.sim.model.collision_filters import is_filter
from steelviz.sim.settings.options import Settings, changed, differences, options_of
from steelviz.sim.settings.overrides import field_of, is_edit
from steelviz.sim.stepping.simulation import Simulation, SimulationSpec
from steelviz_scenes.scene import Scene, Variant
from steelviz_solver import OPTIONS, Effect, Option

JOINT_FRICTION = "enable_joint_friction"
_NO_CONTROLLER = "a saved run replays recorded controls, and has no code that would read this"


@dataclass(frozen=True)
class RunSpec:
    scene: Scene
    variant: Variant
    device: wp.Device
    kind: EngineKind
    options: Mapping[str, Option]
    unavailable: Mapping[str, str]
    notes: tuple[str, ...]
    # A scene is written for Steel, and a fork onto this engine inherits its parent's options.
    foreign: Mapping[str, Option] = field(default_factory=lambda: OPTIONS)
    parent_kind: EngineKind | None = None  # of the run that it was forked from

    @classmethod
    def of(cls, scene: Scene, variant: Variant, device: wp.Device, engine: str) -> "RunSpec":
        kind = engine_kind(engine, device).for_scene(scene)
        unavailable, notes = (
            dict(kind.unavailable),
            tuple(scene.notes),
        )
        notes += driver_notes()
        if not sources_of(scene)[-1].capabilities.has_code:
            unavailable |= {
                c.name: _NO_CONTROLLER for c in scene.controls if c.effect is Effect.RESTART
            }
        return cls(
            scene, variant, device, kind, options_of(scene, kind.options), unavailable, notes
        )

    def on(self, engine: str) -> "RunSpec":
        if engine == self.kind.name:
            return self
        other = RunSpec.of(self.scene, self.variant, self.device, engine)
        return replace(other, foreign={**self.foreign, **self.kind.options}, parent_kind=self.kind)

    def fitted(self, inherited: Settings, own: Settings) -> tuple["RunSpec", Settings]:
        """Adapt the settings of a scene, or of a run on another engine, to this engine.

        What this engine cannot do keeps its default and gets a note, unless `own` overrides it.
        """
        inherited, left_out = self._for_this_solver(inherited, own)
        self._refuse_ignored(differences(inherited, {**inherited, **own}))
        left_out += [f"{name} does nothing here: {why}" for name, why in self._ignored(inherited)]
        kept, notes = dict(inherited), [*self.notes, *(n for n in left_out if n not in self.notes)]
        for name, value in inherited.items():
            option = self.kind.options.get(name, self.foreign.get(name))
            if option is None:
                continue
            reason = self.kind.unavailable.get(name)
            if reason is None and name not in self.options:
                reason = f"the engine {self.kind.name!r} lacks it"
            if reason is not None or value == option.default:
                del kept[name]
            if reason is not None and value != option.default:
                notes += [] if name in own else [f"{name}={value!r} is left out: {reason}"]
        defaults = {name: option.default for name, option in self.options.items()}
        return replace(self, notes=tuple(notes)), changed(self.options, defaults, kept)

    def _for_this_solver(self, inherited: Settings, own: Settings) -> tuple[Settings, list[str]]:
        """Take out the options of an unrelated solver, and return notes on those that were set.

        Steel then gets the options that the scene has for it.
        """
        unrelated = (k for k in (self.kind, self.parent_kind) if k and not k.takes_steel_options)
        source = next((k for k in unrelated if _has_own_options(k, inherited)), None)
        if source is self.kind or (source is None and self.kind.takes_steel_options):
            return inherited, []
        options = OPTIONS if source is None else source.options
        whose = "Steel" if source is None else f"the engine {source.name!r}"
        notes = [
            f"{name}={value!r} is left out: it is a setting of {whose}"
            for name, value in inherited.items()
            if name in options and value != options[name].default
            if value != self.scene.settings.get(name) or source is not None
            if name not in own and name not in self.kind.implied
        ]
        kept = {name: value for name, value in inherited.items() if name not in options}
        if self.kind.takes_steel_options:
            for_steel = {**self.scene.settings, **self.variant.settings}
            kept |= {name: value for name, value in for_steel.items() if name in OPTIONS}
        return kept, notes

    def changed(self, settings: Settings, changes: Settings) -> Settings:
        """Return `settings` with a user's changes checked and applied."""
        result = changed(self.options, settings, self.completed(settings, changes))
        self._refuse_ignored(differences(settings, result))
        for name in differences(settings, result):
            if self.unavailable.get(name) == _NO_CONTROLLER:
                raise InputError(f"{name} cannot be changed: {_NO_CONTROLLER}")
        return result

    def completed(self, settings: Settings, changes: Settings) -> Settings:
        """Add `JOINT_FRICTION` to changes that give a joint friction, as a file's import would."""
        is_chosen = JOINT_FRICTION in {**self.unavailable, **self.variant.settings, **changes}
        if is_chosen or JOINT_FRICTION not in self.options:
            return changes
        new = (name for name, value in changes.items() if value and value != settings.get(name))
        edits = (n for n in new if n not in self.options and is_edit(n) and not is_filter(n))
        has_friction = any(field_of(name).array == "joint_friction" for name in edits)
        return {**changes, JOINT_FRICTION: True} if has_friction else changes

    def _ignored(self, settings: Settings) -> Iterator[tuple[str, str]]:
        """Yield each edit that the engine does not read, with the reason."""
        for name, value in settings.items():
            if value is not None and name not in self.options and is_edit(name):
                array = "" if is_filter(name) else field_of(name).array
                if array in self.kind.ignores:
                    yield name, self.kind.ignores[array]

    def _refuse_ignored(self, changes: Settings) -> None:
        for name, why in self._ignored(changes):
            raise InputError(f"{name} is not for the {self.kind.name} engine: {why}")

    def simulation(self, settings: Settings, like: SimulationSpec | None = None) -> Simulation:
        return Simulation(self.scene, self.variant, settings, self.device, self.kind, like)


def _has_own_options(kind: EngineKind, settings: Settings) -> bool:
    return any(name in settings for name in kind.options if name not in OPTIONS)
