"""The energy that the chain of `hinged.py` gains or loses, when it is released at one angle."""

import math

from steelviz_scenes.parts.hinged import CHAIN_HEIGHT, CHAIN_LINKS, CHAIN_PITCH
from steelviz_scenes.parts.shapes import GRAVITY
from steelviz_scenes.scene import Metric
from steelviz_scenes.stage import View

CHAIN_ANGLE = 1.2  # rad from hanging


def _energy_change(view: View) -> float:
    """As a percentage of what the chain starts with above its hanging pose."""
    weight = GRAVITY * float(view.read("body_mass").sum())
    reach = CHAIN_LINKS * CHAIN_PITCH / 2  # from the pivot to the centre of mass
    hanging = weight * (CHAIN_HEIGHT - reach)
    swing = weight * reach * (1.0 - math.cos(CHAIN_ANGLE))
    return 100.0 * ((view.energy() - hanging) / swing - 1.0)


CHAIN_ENERGY = Metric("energy_change_pct", "%", _energy_change)
