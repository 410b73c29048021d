"""A scene's own model, to compare with a run's model that holds it among other bodies."""

from dataclasses import dataclass
from functools import cached_property

import newton
import warp as wp

from steelviz.sim.data.geometry import Geometry
from steelviz.sim.data.world_labels import copies_of, labels_of
from steelviz.sim.model.build import build
from steelviz.sim.model.serialized import SerializedBuilder
from steelviz.sim.model.subset import PartArrays
from steelviz.sim.model.to_geometry import describe
from steelviz.sim.state.host_mirror import HostMirror
from steelviz_scenes import Scene, Variant


@dataclass(frozen=True, eq=False)
class ReferenceModel:
    """A model that is only read, and never stepped."""

    mirror: HostMirror
    geometry: Geometry

    @classmethod
    def of_model(cls, model: newton.Model) -> "ReferenceModel":
        mirror = HostMirror(model)
        return cls(mirror, describe(mirror))

    @classmethod
    def of_arrays(cls, arrays: PartArrays, scene: Scene, device: wp.Device) -> "ReferenceModel":
        variant = Variant("", build=lambda _: SerializedBuilder(arrays.serialized()))
        return cls.of_model(build(scene, variant, {}, device))

    @cached_property
    def part_arrays(self) -> PartArrays:
        return PartArrays.of(self.mirror, self.geometry)

    def first_copy(self, scene: Scene) -> "ReferenceModel":
        """The first world alone, if the model holds copies of one scene."""
        geometry = self.geometry
        if copies_of(geometry) == 1:
            return self
        shapes = self.mirror.read("shape_world")
        first = self.part_arrays.cut(geometry, geometry.bodies.world == 0, shapes == 0)
        return self.of_arrays(
            first.relabelled(labels_of(geometry)), scene, self.mirror.model.device
        )
