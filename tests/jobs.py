"""A recorded job within the test's own process, which the test steps."""

import os
import time

import numpy as np

from steelviz.flight.job import Job
from steelviz.formats.jobs.settings import JobSettings
from training import Training, put

PATIENCE = float(os.environ.get("STEELVIZ_TEST_PATIENCE", "600"))


class RecordedTraining(Training):
    def __init__(self, folder, worlds=4, engine="steelviz", **settings):
        super().__init__(worlds, engine)
        self.job = Job(JobSettings(str(folder), "train.py", **{"seconds": 0.1, **settings}))
        self._kind = type("Hooked", (type(self.solver),), {})  # the real class stays as it is
        self.new_solver()

    def new_solver(self):
        self.solver = self._kind(self.model)
        self.job.add(self.solver, self._kind)

    def spoil(self, world, dof):
        """Give one DOF of a world a force that is not finite, for a step, and reset that world."""
        put(self.control.joint_f, 7 * world + dof, np.nan)
        self.step()
        self.control.joint_f.zero_()
        self.reset(world)

    def step_until(self, condition):
        end = time.monotonic() + PATIENCE
        while not (found := condition()):
            assert time.monotonic() < end
            self.step()
        return found
