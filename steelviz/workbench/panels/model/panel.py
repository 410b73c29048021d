"""The parts of the focused variant's model that the Model panel lists."""

from collections.abc import Iterator
from dataclasses import replace

from steelviz.protocol.state import VariantState
from steelviz.sim.data.world_labels import copies_of, one_copy
from steelviz.workbench.observable import Observable
from steelviz.workbench.panels.model.sliders import (
    KEYFRAME,
    ActuatorControl,
    JointControl,
    actuator_sliders,
    joint_sliders,
)
from steelviz.workbench.panels.model.tree import TreeEntry, outline
from steelviz.workbench.workbench import Workbench


class ModelParts(Observable):
    """Of copies, the tree shows the selected body's world, and the sliders pose the first."""

    def __init__(self, bench: Workbench) -> None:
        self.query = ""  # finds parts by name
        self.joints: list[JointControl] = []
        self.actuators: list[ActuatorControl] = []
        self.keyframes: tuple[str, ...] = ()
        self._bench = bench
        self._described: object = None

    def describe(self, variant: VariantState) -> Iterator[TreeEntry] | None:
        """List the parts anew if the model has changed, and then return its tree's entries."""
        frame, body = variant.frame, self._bench.selection.find_body(variant)
        geometry = frame.geometry
        world = 0 if body is None or copies_of(geometry) == 1 else int(geometry.bodies.world[body])
        if (model := (geometry, frame.settings.get(KEYFRAME), world)) == self._described:
            return None
        self._described = model
        helpers = variant.robot.helpers if variant.robot else frozenset()
        is_live_robot = variant.robot is not None and not variant.before_reload
        keyframes = variant.options.get(KEYFRAME) if is_live_robot else None
        self.joints = joint_sliders(replace(frame, geometry=one_copy(geometry)), helpers)
        self.actuators = actuator_sliders(variant) if is_live_robot else []
        self.keyframes = keyframes.choices if keyframes else ()
        count = len(geometry.shapes.label) // copies_of(geometry)
        shapes = range(world * count, (world + 1) * count)
        return outline(one_copy(geometry, world), helpers, shapes)
