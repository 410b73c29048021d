"""What a sandbox is made of. Each piece is a scene: the one that was opened, a solid or a robot."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import warp as wp

from steelviz.sim.data.geometry import Flags, ShapeKind, Shapes
from steelviz.sim.model.build import build
from steelviz.sim.model.reference import ReferenceModel
from steelviz.sim.model.subset import PartArrays
from steelviz.sim.state.placement import Pose
from steelviz.sources.sandbox.placed_sensors import placed
from steelviz_scenes import Scene, Values, Variant
from steelviz_scenes.sensor import Sensor
from steelviz_solver import Option

FLOOR = "floor"  # a robot's switch, which stays off in one that is added


@dataclass(frozen=True, eq=False)
class Piece:
    scene: Scene
    variant: Variant
    device: wp.Device
    prefix: str = ""  # of its labels and controls in the sandbox
    pose: Pose | None = None  # where it was put; None for the scene that was opened
    _last: list[tuple[Values, ReferenceModel]] = field(default_factory=list, init=False)

    @property
    def controls(self) -> list[Option]:
        if not self.prefix:
            return list(self.scene.controls)
        return [
            replace(c, name=self.prefix + c.name, group=f"{self.prefix[:-1]}: {c.group.lower()}")
            for c in self.scene.controls
            if c.name != FLOOR
        ]

    @cached_property
    def sensors(self) -> Sequence[Sensor]:
        if not self.scene.sensors or self.pose is None or not self.prefix:
            return self.scene.sensors
        shapes = self.built({}).geometry.shapes
        ground = [shapes.label[shape] for shape in np.flatnonzero(_is_ground(shapes))]
        return [placed(sensor, self.prefix, self.pose, ground) for sensor in self.scene.sensors]

    def values(self, of_all: Values) -> Values:
        return {c.name: of_all.get(self.prefix + c.name, c.default) for c in self.scene.controls}

    def built(self, of_all: Values) -> ReferenceModel:
        """Return the piece's own model.

        Of a saved run that holds copies, only the first is taken.
        """
        values = self.values(of_all)
        if not self._last or self._last[0][0] != values:
            built = ReferenceModel.of_model(build(self.scene, self.variant, values, self.device))
            self._last[:] = [(values, built.first_copy(self.scene))]
        return self._last[0][1]

    def free_model(self) -> None:
        """Free the piece's own model. `built` makes it again if it is asked for."""
        self._last.clear()

    def part_arrays(self, of_all: Values, deleted: Collection[str]) -> PartArrays:
        """Return the piece's arrays as placed in the sandbox.

        An added piece loses its ground plane.
        """
        built = self.built(of_all)
        bodies, shapes = built.geometry.bodies, built.geometry.shapes
        kept = np.array([self.prefix + label not in deleted for label in bodies.label], np.bool_)
        is_ground = _is_ground(shapes) & (self.pose is not None)
        part_arrays = built.part_arrays.cut(built.geometry, kept, ~is_ground)
        labels = {
            owner: [self.prefix + n for n in names] for owner, names in part_arrays.labels.items()
        }
        part_arrays = part_arrays.relabelled(labels)
        return part_arrays if self.pose is None or not self.prefix else part_arrays.moved(self.pose)


def _is_ground(shapes: Shapes) -> Flags:
    return np.asarray((shapes.kind == ShapeKind.PLANE) & (shapes.body < 0))
