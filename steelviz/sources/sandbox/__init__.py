"""Builds an experiment in any run: bodies are added and deleted, and the scene is copied."""

from steelviz.sources.sandbox.sandbox import Sandbox
from steelviz.sources.sandbox.spread import Spread

__all__ = ["Sandbox", "Spread"]
