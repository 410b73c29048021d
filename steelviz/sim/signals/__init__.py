"""Signals: named figures of a simulation, each with a unit. `names.resolve` finds one."""
