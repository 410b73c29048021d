"""What a sandbox is made of. Each piece is a scene: the one that was opened, a solid or a robot."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

import newton
import numpy as np
import warp as wp

from steelviz.sim.data.geometry import ShapeKind
from steelviz.sim.data.world_labels import copies_of
from steelviz.sim.model.build import build
from steelviz.sim.model.index_map import labels_of
from steelviz.sim.model.serialized import SerializedBuilder
from steelviz.sim.model.subset import PartArrays
from steelviz.sim.model.to_geometry import describe
from steelviz.sim.state.host_mirror import HostMirror
from steelviz.sim.state.placement import Pose
from steelviz_scenes import Scene, Values, Variant
from steelviz_solver import Option

FLOOR = "floor"  # a robot's switch, which stays off in one that is added


class Built:
    """A piece's own model. It is only read, and never stepped."""

    def __init__(self, model: newton.Model) -> None:
        self.store = HostMirror(model)
        self.geometry = describe(self.store)

    @cached_property
    def sheet(self) -> PartArrays:
        return PartArrays.of(self.store, self.geometry)


@dataclass(frozen=True, eq=False)
class Piece:
    scene: Scene
    variant: Variant
    device: wp.Device
    prefix: str = ""  # of its labels and controls in the sandbox
    pose: Pose | None = None  # where it was put; None for the scene that was opened
    _last: list[tuple[Values, Built]] = field(default_factory=list, init=False)

    @property
    def controls(self) -> list[Option]:
        if not self.prefix:
            return list(self.scene.controls)
        return [
            replace(c, name=self.prefix + c.name, group=f"{self.prefix[:-1]}: {c.group.lower()}")
            for c in self.scene.controls
            if c.name != FLOOR
        ]

    def values(self, of_all: Values) -> Values:
        return {c.name: of_all.get(self.prefix + c.name, c.default) for c in self.scene.controls}

    def built(self, of_all: Values) -> Built:
        """Of a saved run that holds copies, only the first."""
        values = self.values(of_all)
        if not self._last or self._last[0][0] != values:
            built = Built(build(self.scene, self.variant, values, self.device))
            if copies_of(geometry := built.geometry) > 1:
                bodies, shapes = geometry.bodies.world, built.store.read("shape_world")
                first = built.sheet.cut(geometry, bodies == 0, shapes == 0)
                built = self.rebuilt(first.relabelled(labels_of(geometry)))
            self._last[:] = [(values, built)]
        return self._last[0][1]

    def rebuilt(self, sheet: PartArrays) -> Built:
        variant = Variant("", build=lambda _: SerializedBuilder(sheet.serialized()))
        return Built(build(self.scene, variant, {}, self.device))

    def sheet(self, of_all: Values, deleted: Collection[str]) -> PartArrays:
        """As it stands in the sandbox. What is added brings no ground of its own."""
        built = self.built(of_all)
        bodies, shapes = built.geometry.bodies, built.geometry.shapes
        kept = np.array([self.prefix + label not in deleted for label in bodies.label], np.bool_)
        is_ground = (shapes.kind == ShapeKind.PLANE) & (shapes.body < 0) & (self.pose is not None)
        sheet = built.sheet.cut(built.geometry, kept, ~is_ground)
        labels = {owner: [self.prefix + n for n in names] for owner, names in sheet.labels.items()}
        sheet = sheet.relabelled(labels)
        return sheet if self.pose is None or not self.prefix else sheet.moved(self.pose)
