"""The step at which a body stops being finite is the one that a user most wants to see."""

import math

import numpy as np
import pytest

from steelviz.render.worlds import spaced
from steelviz.sim.run import Run
from toys import floating, toy


@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_a_body_that_is_not_finite_is_drawn_where_it_last_was(bad):
    def push(stage):
        stage.write("body_f", (0, 0), 50.0)
        stage.write("body_f", (1, 0), bad if stage.step == 5 else 50.0)

    run = Run(toy(floating, on_step=push))
    run.advance(5)
    before = run.frame()
    assert spaced(before) is before
    run.advance()
    for _ in range(2):
        frame = run.frame()
        assert not np.isfinite(frame.poses[1]).all()
        assert (spaced(frame).poses == [frame.poses[0], before.poses[1]]).all()
        assert frame.poses[0, 0] > before.poses[0, 0]
        run.seek(1)
        run.seek(6)
