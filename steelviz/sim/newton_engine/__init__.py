"""Newton's own Steel solver, behind the interface of ours."""

from steelviz.sim.newton_engine.abilities import NEWTON_OPTIONS, unavailable_options
from steelviz.sim.newton_engine.adapter import NewtonSteel

__all__ = ["NEWTON_OPTIONS", "NewtonSteel", "unavailable_options"]
