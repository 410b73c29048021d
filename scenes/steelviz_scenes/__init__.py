"""The gallery of lessons, and the types that a scene is written with."""

from steelviz_scenes import gallery
from steelviz_scenes.parts.shapes import new_builder
from steelviz_scenes.scan import find_scenes
from steelviz_scenes.scene import Metric, Scene, Variant
from steelviz_scenes.stage import Stage, Values, View

SCENES = find_scenes(gallery)

__all__ = ["SCENES", "Metric", "Scene", "Stage", "Values", "Variant", "View", "new_builder"]
