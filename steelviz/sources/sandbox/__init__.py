"""Builds an experiment in any run: bodies are added and deleted, and the scene is copied."""

from steelviz.sim.data.spread import Spread
from steelviz.sources.sandbox.sandbox import Sandbox

__all__ = ["Sandbox", "Spread"]
