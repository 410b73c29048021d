"""Frames from real runs."""

from render.made_up import near
from steelviz.render.framing import first_view
from steelviz.render.palette import residual_colors
from steelviz.render.view import ViewSettings
from steelviz.sources.opening import open_source


def test_only_the_starved_four_bar_turns_red(draw):
    runs = open_source("loop-closure")
    view = ViewSettings(camera=first_view([run.frame() for run in runs], 1.0))

    def worst_frame(run):
        frames = []
        for _ in range(60):  # more than two turns of the crank
            run.advance(4)
            frames.append(run.frame())
        return max(frames, key=lambda frame: frame.report.rows.residual.max())

    red = residual_colors(float("inf"))
    seen = [near(draw([worst_frame(run)], view), red, 0.1).sum() for run in runs]
    assert seen[0] > 100 and seen[1:] == [0, 0]
