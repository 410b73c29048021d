"""Maps the records of a run onto a model that has only some of its worlds."""

from collections.abc import Iterable, Iterator, Sequence
from weakref import proxy

import numpy as np

from steelviz.sim.data.world_labels import copies_of, original
from steelviz.sim.inputs.records import Checkpoint, RunState, StepRecord
from steelviz.sim.model.apply_overrides import ArrayEdit
from steelviz.sim.model.build import AUTHORED
from steelviz.sim.model.collision_filters import is_filter
from steelviz.sim.model.serialized import SerializedModel, kept_arrays
from steelviz.sim.model.some_worlds import some_worlds
from steelviz.sim.model.world_layout import WorldLayout, places
from steelviz.sim.settings.options import Settings
from steelviz.sim.signals.labels import labels_in, split_world
from steelviz.sim.signals.logbook import IN_EACH_WORLD, Logged
from steelviz.sim.state import contact_table
from steelviz.sim.state.host_mirror import STATE, Arrays
from steelviz.sim.state.mutations import (
    Configure,
    ModelEdit,
    Mutation,
    Notify,
    ResetWorlds,
    Write,
    masked_resets,
)
from steelviz.sim.stepping.simulation import Simulation
from steelviz_solver.tendons.attributes import PER_TENDON

_NOT_IN_THE_LAYOUT = {
    "shape_surface_velocity": "shape",
    **{f"authored_{n}": "body" for n in AUTHORED},
}


class WorldCut:
    """Cuts a checkpoint, and then each step after it in turn.

    Edits of the model become its own values, since a name such as `random:body:box:mass` would
    draw other values in fewer worlds.
    """

    def __init__(
        self, whole: Simulation, layout: WorldLayout, worlds: Sequence[int], start: Checkpoint
    ) -> None:
        self.worlds, self.steps = list(worlds), list[StepRecord]()
        self._whole: Simulation = proxy(whole)  # for which a cut may be cached
        self._layout = layout
        self._owners = {name: column.owner for name, column in layout.columns.items()}
        self._owners |= _NOT_IN_THE_LAYOUT
        self._members = {owner: layout.members(owner, worlds) for owner in layout.worlds}
        self._places = {  # with a last entry, so that -1 stays -1
            owner: places(np.arange(len(layout.worlds[owner]) + 1), members)
            for owner, members in self._members.items()
        }
        self._settings = start.settings
        self._logs: tuple[Logged, Logged] = {}, {}
        self._generation: int | None = None
        self._matched = self.kept_contacts = np.zeros(0, np.intp)  # of two passes
        self.start = Checkpoint(
            self._moment(start.moment), start.settings, self.arrays(start.arrays), (), None
        )

    def model(self) -> SerializedModel:
        """Return the model as it was at the start. Several worlds keep their unique labels."""
        mirror, geometry = self._whole.mirror, self._whole.geometry
        names = kept_arrays(mirror.model).keys() & self._owners
        values = dict(self.arrays({name: mirror.built(name) for name in names}))
        # No solver can be built on NaN. The first checkpoint brings it back.
        values |= {
            n: a for n, a in self.start.arrays.items() if n in names and not np.isnan(a).any()
        }
        model = some_worlds(self._layout, self.worlds, values)
        labels, copies = dict(model["labels"]), copies_of(geometry)
        members = {**self._members, "tendon": self._members[PER_TENDON]}
        for owner in ("body", "joint", "shape", "tendon"):
            if len(self.worlds) == 1:
                labels[owner] = [original(label, copies) for label in labels[owner]]
            else:
                labels[owner] = [labels_in(geometry, owner).labels[i] for i in members[owner]]
        return {**model, "labels": labels}

    def filters(self, settings: Settings) -> Settings:
        """Return the collision filters among these settings, with the labels of the cut model."""
        suffix = f"@{self.worlds[0]}:" if len(self.worlds) == 1 else ":"
        named = (name for name in settings if is_filter(name))
        return {f"{name}:".replace(suffix, ":")[:-1]: settings[name] for name in named}

    def add(self, step: StepRecord) -> None:
        before, after = tuple(self._mutations(step.before)), tuple(self._mutations(step.after))
        contacts, reached = self.contacts(step.contacts), self._moment(step.reached)
        self.steps.append(StepRecord(before, contacts, step.by_hand, after, reached))

    def arrays(self, arrays: Arrays) -> Arrays:
        owners = self._owners
        return {n: array[self._members[owners[n]]] for n, array in arrays.items() if n in owners}

    def _moment(self, moment: RunState) -> RunState:
        if moment.logged is not self._logs[0]:
            self._logs = moment.logged, dict(self._own_logs(moment.logged))
        return moment._replace(state=self.arrays(moment.state), memory={}, logged=self._logs[1])

    def _own_logs(self, logged: Logged) -> Iterator[tuple[str, np.ndarray]]:
        for key, values in logged.items() if len(self.worlds) == 1 else ():
            stem, world = split_world(key)
            if key.endswith(IN_EACH_WORLD):
                yield key.removesuffix(IN_EACH_WORLD), values[self.worlds]
            elif world is None or world in self.worlds:
                yield stem, values

    def _mutations(self, mutations: Iterable[Mutation]) -> Iterator[Mutation]:
        for mutation in mutations:
            match mutation:
                case Write() | ModelEdit() if mutation.array in self._owners:
                    width = int(np.prod(self._whole.mirror.built(mutation.array).shape[1:]))
                    entries, within = np.divmod(mutation.where, width)
                    own = self._places[self._owners[mutation.array]][entries]
                    where = (own * width + within)[own >= 0].astype(np.int32)
                    # Any write to the joints makes all bodies follow theirs, which rounds them.
                    if len(where) or mutation.array in ("joint_q", "joint_qd"):
                        yield mutation._replace(where=where, values=mutation.values[own >= 0])
                case Notify(_, None):
                    yield mutation
                case Notify(flags, np.ndarray() as worlds) if worlds[[*self.worlds, -1]].any():
                    yield Notify(flags, worlds[[*self.worlds, -1]])
                case ResetWorlds(worlds) if (mask := worlds[[*self.worlds, -1]]).any():
                    yield from [ResetWorlds(mask)] if worlds.all() else masked_resets(mask)
                case Configure(settings, flags):
                    edits = self._whole.editor.plan(self._settings, settings)
                    self._settings = settings
                    yield from self._mutations(map(self._as_mutation, edits))
                    yield from [Notify(flags)] if flags else []
                    yield Configure(settings, 0)

    def _as_mutation(self, edit: ArrayEdit) -> Write | ModelEdit:
        built = self._whole.mirror.built(edit.array)
        where = np.arange(built.size, dtype=np.int32).reshape(built.shape)[edit.indices]
        values = np.broadcast_to(edit.values, where.shape).astype(built.dtype)
        return (Write if edit.array in STATE else ModelEdit)(
            edit.array, where.ravel(), values.ravel()
        )

    def contacts(self, packed: contact_table.Packed) -> contact_table.Packed:
        """Cut the table of the next step, and note in `kept_contacts` which rows were kept."""
        shapes = self._places["shape"][contact_table.shapes(packed)]
        is_kept = (shapes[:, 0] >= 0) & (shapes[:, 1] >= 0)
        table = contact_table.with_rows(packed, is_kept)
        contact_table.shapes(table)[:] = shapes[is_kept]
        if contact_table.generation(table) != self._generation:
            self._matched, self._generation = self.kept_contacts, contact_table.generation(table)
        self.kept_contacts = np.flatnonzero(is_kept)
        matches = contact_table.matches(table)
        matches[:] = np.where(matches < 0, matches, places(matches, self._matched))
        return table
