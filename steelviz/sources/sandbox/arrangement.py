"""Describes what a sandbox holds (pieces, joints, deleted bodies, copies), and makes its scene."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import newton
import numpy as np
from numpy.typing import NDArray

from steelviz.sim.data.geometry import Geometry
from steelviz.sim.data.world_labels import copies_of, labels_of
from steelviz.sim.inputs.recorded import RecordedInputs
from steelviz.sim.inputs.restarting import is_passive, placed_bodies, without_recording
from steelviz.sim.inputs.scene import PacedController
from steelviz.sim.inputs.source import DrivenScene
from steelviz.sim.model.reference import ReferenceModel
from steelviz.sim.model.subset import PartArrays, Replicator, joined
from steelviz.sim.run import Run
from steelviz.sim.settings.sandbox import SAVED_KEY
from steelviz.sim.stepping.copies import Copies
from steelviz.sim.stepping.metrics import in_each_world
from steelviz.sim.stepping.scene_api import RunStage
from steelviz.sources.sandbox.assembly import assembled
from steelviz.sources.sandbox.copied_inputs import CopiedInputs
from steelviz.sources.sandbox.mechanism import Mechanism
from steelviz.sources.sandbox.per_world import PerWorldController
from steelviz.sources.sandbox.pieces import Piece
from steelviz.sources.sandbox.resizing import resized
from steelviz_scenes import Metric, Scene, Stage, Values, Variant, View
from steelviz_solver import Effect


@dataclass(frozen=True)
class Arrangement:
    pieces: tuple[Piece, ...]  # the first is the scene that was opened
    deleted: frozenset[str]  # labels of bodies
    copies: int
    opened_copies: int  # a saved run may bring its own
    mechanism: Mechanism
    opened_mechanism: Mechanism  # likewise

    @classmethod
    def of(cls, run: Run) -> "Arrangement":
        spec = run.spec
        if isinstance(spec.variant, Arranged):
            return spec.variant.arrangement
        copies = copies_of(run.geometry)
        own = Mechanism.from_data(spec.scene.saved_data.get(SAVED_KEY, {}))
        labels = labels_of(run.geometry)
        joints = tuple(joint for joint in own.joints if joint.label in labels["joint"])
        own = replace(own, joints=joints).within(labels["body"])
        first = Piece(spec.scene, spec.variant, spec.device)
        return cls((first,), frozenset(), copies, copies, own, own)

    @property
    def opened(self) -> "Arrangement":
        """The arrangement before any change."""
        copies, own = self.opened_copies, self.opened_mechanism
        return Arrangement(self.pieces[:1], frozenset(), copies, copies, own, own)

    @property
    def is_as_opened(self) -> bool:
        return self == self.opened

    def part_arrays(self, values: Values) -> PartArrays:
        """Return the model arrays of one copy."""
        whole = joined([piece.part_arrays(values, self.deleted) for piece in self.pieces])
        mechanism = self.mechanism.within(set(whole.labels["body"]))  # a control may take some away
        whole, device = resized(whole, mechanism.scales), self.pieces[0].device.alias
        return assembled(whole, mechanism, self.opened_mechanism, device)

    def scene(self) -> tuple[Scene, Variant]:
        """Return the arrangement's scene and variant.

        The scene keeps the type of the first piece's, so that a robot or a saved run stays one.
        """
        scene, variant = self.pieces[0].scene, self.pieces[0].variant
        if self.is_as_opened:
            return scene, variant
        builder = ArrangementBuilder(self)
        metrics = [in_each_world(m, partial(builder.measure, m)) for m in builder.metrics]
        arranged = Arranged(
            variant.label,
            variant.settings,
            builder.build,
            metrics,
            variant.seconds,
            arrangement=self,
        )
        steps = any(piece.scene.on_step for piece in self.pieces)
        scene = replace(
            scene,
            controls=[control for piece in self.pieces for control in piece.controls],
            sensors=[sensor for piece in self.pieces for sensor in piece.sensors],
            force_ranges={
                piece.prefix + joint: bounds
                for piece in self.pieces
                for joint, bounds in piece.scene.force_ranges.items()
            },
            variants=[arranged],
            saved_data={**scene.saved_data, SAVED_KEY: self._saved_data()},
            on_frame=builder.on_frame,
            on_step=PacedController(builder.on_step, builder.idle_steps) if steps else None,
        )
        if is_passive(self.pieces[0].scene):  # its recording has only the drags that built it
            scene = without_recording(scene)
        elif isinstance(scene, DrivenScene) and isinstance(scene.inputs, RecordedInputs):
            recorded = CopiedInputs(scene.inputs, builder.first_per_world, self.opened_copies)
            scene = replace(scene, inputs=recorded)
        return scene, arranged

    def _saved_data(self) -> dict[str, object]:
        first, *others = self.pieces
        solids = (piece.variant.label for piece in others if not piece.prefix)
        placed = {*placed_bodies(first.scene), *solids, *self.mechanism.poses} - self.deleted
        passive = all(is_passive(piece.scene) for piece in self.pieces)
        return {**self.mechanism.as_data(), "bodies": sorted(placed), "is_passive": passive}


@dataclass(frozen=True, kw_only=True)
class Arranged(Variant):
    arrangement: Arrangement


class PieceControllers:
    """The per-world controllers of an arrangement, in one model that was built from it."""

    def __init__(self, arrangement: Arrangement, whole: Geometry, values: Values) -> None:
        self._arrangement, self._whole, self._values = arrangement, whole, values
        self.acting = {
            piece: PerWorldController(piece, piece.built(values), whole)
            for piece in arrangement.pieces
            if piece.scene.on_frame or piece.scene.on_step or piece.pose is None
        }

    @cached_property
    def measuring(self) -> Copies:
        """The first piece without what was deleted, since a metric may go over all its bodies."""
        first = self._arrangement.pieces[0]
        labels = self.acting[first].built.geometry.bodies.label
        if self._arrangement.deleted.isdisjoint(labels):
            return self.acting[first]
        kept = first.part_arrays(self._values, self._arrangement.deleted)
        rest = ReferenceModel.of_arrays(kept, first.scene, first.device)
        return Copies(rest, self._whole, numbers=labels)


class ArrangementBuilder:
    """Builds an arrangement's model, and calls the pieces' controllers and metrics."""

    def __init__(self, arrangement: Arrangement) -> None:
        self._arrangement = arrangement
        self._controllers: dict[
            tuple[object, ...], PieceControllers
        ] = {}  # by the controls that shape the model
        controls = (control for piece in arrangement.pieces for control in piece.controls)
        self._shaping = [c.name for c in controls if c.effect is Effect.RESTART]
        first = arrangement.pieces[0]
        own = first.variant.metrics
        self.metrics = first.scene.metrics if own is None else own

    def build(self, values: Values) -> newton.ModelBuilder:
        return Replicator(self._arrangement.part_arrays(values), self._arrangement.copies)

    def on_frame(self, stage: Stage) -> None:
        for piece, per_world in self._controllers_for(stage).acting.items():
            if piece.scene.on_frame:
                per_world.control(piece.scene.on_frame, stage)

    def on_step(self, stage: Stage) -> None:
        for piece, per_world in self._controllers_for(stage).acting.items():
            if piece.scene.on_step:
                per_world.control(piece.scene.on_step, stage)

    def idle_steps(self, stage: Stage) -> float:
        acting = self._controllers_for(stage).acting.items()
        return min(each.idle_steps(stage) for piece, each in acting if piece.scene.on_step)

    def measure(self, metric: Metric, view: View) -> NDArray[np.float64]:
        return self._controllers_for(view).measuring.measure(metric, view)

    def first_per_world(self) -> PerWorldController:
        """Return the first piece's controller, which a simulation's first frame has made."""
        return next(iter(self._controllers.values())).acting[self._arrangement.pieces[0]]

    def _controllers_for(self, view: View) -> PieceControllers:
        form = tuple(view.values[name] for name in self._shaping)
        if form not in self._controllers:
            assert isinstance(view, RunStage)
            self._controllers = {
                form: PieceControllers(self._arrangement, view.geometry, view.values)
            }
        return self._controllers[form]
