"""Plays scenes as the commands do. A finished run is kept, since several tests read each."""

from functools import cache

import numpy as np
import pytest

from steelviz.sim.run import Run
from steelviz_scenes import SCENES


class Played:
    """A run as it stands now. `played["name"]` is a metric, with one entry for each frame."""

    def __init__(self, run):
        self.frame = run.frame()
        self.samples = self.frame.samples
        self.rows = self.frame.report.rows
        self.dt = run.dt

    def __getitem__(self, metric):
        return self.samples.metrics[metric]

    def body(self, label):
        return list(self.frame.geometry.bodies.label).index(label)

    def path(self, label):
        """The body's pose in each frame."""
        return self.samples.poses[:, self.body(label)].astype(float)

    def rows_of(self, kind):
        return self.rows.kind == kind

    def crossings(self, values):
        """The times at which a sampled value changes sign, interpolated between frames."""
        time = self.samples.time
        before = np.flatnonzero(np.diff(values > 0))
        share = values[before] / (values[before] - values[before + 1])
        return time[before] + share * (time[before + 1] - time[before])

    def period(self, values):
        """Of a sampled value that swings evenly about zero."""
        return np.diff(self.crossings(values)[::2]).mean()


class Playing(Run):
    def until(self, seconds):
        self.advance(round((seconds - self.time) / self.dt))
        assert self.stopped is None, self.stopped
        return Played(self)


def _start(scene_id, variant=0, **settings):
    return Playing(SCENES[scene_id], variant, settings)


@cache
def _play(scene_id, variant, seconds, settings):
    run = _start(scene_id, variant, **dict(settings))
    return run.until(run.seconds if seconds is None else seconds)


@pytest.fixture(scope="session")
def start():
    """`start(id, variant, **settings)` is a new run, whose `until(seconds)` plays it on."""
    return _start


@pytest.fixture(scope="session")
def play():
    """`play(id, variant, seconds, **settings)` is a finished run, by default of its full length."""

    def played(scene_id, variant=0, seconds=None, **settings):
        return _play(scene_id, variant, seconds, tuple(sorted(settings.items())))

    return played
