"""Shares the worlds of a step among a CPU's cores. Warp itself runs a launch on one thread."""
