"""Compares the worlds of a run: their figures, their signals and their parameters."""

from steelviz.analysis.worlds.parameters import differences
from steelviz.analysis.worlds.table import world_map, world_table

__all__ = ["differences", "world_map", "world_table"]
