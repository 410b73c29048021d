"""A stack of cubes: the plainest test of how far a sweep carries a load."""

import newton

from steelviz_scenes.parts import palette
from steelviz_scenes.parts.shapes import Material, add_box, at, new_builder
from steelviz_scenes.scene import Metric
from steelviz_scenes.stage import View

CLEARANCE = 0.0002  # m between cubes at the start
MU = 0.6


def build_stack(count: int, half: float, top_mass: float | None = None) -> newton.ModelBuilder:
    builder = new_builder()
    builder.add_ground_plane(cfg=Material(mu=MU))
    for level in range(count):
        material, color = Material(mu=MU), palette.ramp(level, count)
        if top_mass is not None and level == count - 1:
            material, color = Material(mu=MU, density=top_mass / (2 * half) ** 3), palette.HEAVY
        pose = at(0.0, 0.0, half + (2 * half + CLEARANCE) * level)
        add_box(builder, f"cube {level}", pose, half, color, material)
    return builder


def _sag(view: View) -> float:
    """How far the top cube is below its place in a perfectly rigid stack."""
    heights = view.read("body_q")[:, 2]
    half = view.read("shape_scale")[-1, 2]
    return 1000.0 * (float(half) * (2 * len(heights) - 1) - float(heights[-1]))


SAG = Metric("sag_mm", "mm", _sag)
