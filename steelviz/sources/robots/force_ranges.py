"""The least and the most force that a file's actuators can put on each joint."""

from steelviz.sources.robots.actuator import UNBOUNDED, Actuator, Range, clamp
from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.skeleton import scalar_dofs


def force_ranges(imported: Imported) -> dict[str, Range]:
    """Return each DOF's force range by its name, in N or N·m.

    A DOF with no actuator from the file is left out.
    """
    totals: dict[int, Range] = {}
    for actuator in imported.actuators:
        if actuator.is_ours:
            continue
        for index, gear in zip(actuator.dofs, actuator.gears, strict=False):
            least, most = sorted(gear * bound for bound in _own_range(actuator))
            before = totals.get(index, (0.0, 0.0))
            totals[index] = (before[0] + least, before[1] + most)
    ranges = {}
    for dof in scalar_dofs(imported.builder):
        if dof.index in totals:
            (least, most), bounds = (
                totals[dof.index],
                imported.force_ranges.get(dof.index, UNBOUNDED),
            )
            ranges[dof.name] = (clamp(least, bounds), clamp(most, bounds))
    return ranges


def _own_range(actuator: Actuator) -> Range:
    if actuator.is_servo or not actuator.gain:
        return actuator.force_range
    inputs = actuator.state_range if actuator.integrates else actuator.control_range
    forces = [clamp(actuator.gain * u + actuator.bias, actuator.force_range) for u in inputs]
    return min(forces), max(forces)
