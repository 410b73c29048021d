"""Converts one world of a Newton model to a MuJoCo spec. `convert.to_mjspec` is the way in."""
