"""Kernels that measure many recorded steps in one pass, for the detectors of findings.

They turn states and rows into small tables. The thresholds and the verdicts are the detectors'.
They run on the CPU, where the steps of every engine, replay and script end up. All are in one Warp
module, which only a check compiles. Its hash covers them all, so all are imported here.
"""

from steelviz.sim.measures import axes, bodies, contacts, energy, gait, levers, paths, rows, running

__all__ = ["axes", "bodies", "contacts", "energy", "gait", "levers", "paths", "rows", "running"]
