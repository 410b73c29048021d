"""Newton's own Steel solver, behind the interface of ours."""

from steelviz.sim.engines.newton.abilities import NEWTON_OPTIONS, unavailable_options
from steelviz.sim.engines.newton.adapter import NewtonSteel

__all__ = ["NEWTON_OPTIONS", "NewtonSteel", "unavailable_options"]
