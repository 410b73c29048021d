"""Runs a step of the solver one stage at a time."""

from rigs import H
from steelviz_solver.data.records import bytes_of


class Stages:
    """One step of a rig, to be run a stage at a time."""

    def __init__(self, rig, dt=H):
        rig.pipeline.collide(rig.state, rig.contacts)
        inputs = (rig.state, rig.next, rig.control, rig.contacts, dt)
        self.rig, self.step = rig, rig.solver._bind(*inputs, tracing=False, reactions=True)
        self.work, self.carry = self.step.work, self.step.carry
        self._left = [(name, launch) for name, launch in self.step.stages() if launch is not None]

    def up_to(self, stage):
        while self._left[0][0] != stage:
            self._left.pop(0)[1].launch()
        return self

    def run(self, stage, *outputs):
        """Run the stages before this one, fill `outputs` with NaN, and run this one."""
        self.up_to(stage)
        for array in outputs:
            bytes_of(array, array.shape).fill_(0xFF)
        while self._left and self._left[0][0] == stage:
            self._left.pop(0)[1].launch()
        return self
