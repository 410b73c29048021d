"""A flight recorder's file in the window."""

import numpy as np

from steelviz.flight import FlightRecorder
from steelviz.protocol.sources import Request
from training import DT, Training, put


def test_it_opens_paused_at_the_nan_and_steps_back_to_before(user, tmp_path):
    training = Training()
    with FlightRecorder(training.solver, tmp_path, dt=DT, seconds=0.25) as recorder:
        training.launch(50)
        put(training.control.joint_f, 14, np.inf)
        training.launch(1)
    user.bench.open(Request(str(recorder.incidents[0].path)))
    user.until(lambda: user.bench.snapshot.variants)
    user.settle()
    assert (user.frame.step, user.bench.snapshot.playing) == (60, False)
    assert len(user.frame.report.rows) > 0
    assert not np.isfinite(user.frame.velocities).all()
    user.press("Left")
    user.settle()
    assert user.frame.step == 59
    assert np.isfinite(user.frame.poses).all()
