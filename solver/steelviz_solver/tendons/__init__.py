"""Tendons: how a model declares them, and their paths. `rows/tendons.py` has their forces."""
