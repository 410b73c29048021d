import time

import pytest

from steelviz.sources import opening
from steelviz.workbench.workbench import Workbench
from steelviz_scenes import SCENES
from workbench.bench_toys import TOYS

PATIENCE = 600.0  # s; a cold compile on a busy machine fits


class PatientBench(Workbench):
    """Polls for itself, as the window's beat would."""

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        self.poll()
        while not condition():
            assert time.monotonic() < deadline, self.notices
            time.sleep(0.002)
            self.poll()

    def settle(self):
        self.until(lambda: self.settled)

    def open_paused(self, source):
        """At step 0."""
        self.open_scene(source)
        self.settle()
        assert not self.notices
        self.step()
        self.reset()
        self.settle()


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.setattr(opening, "SCENES", {**SCENES, **TOYS})
    bench = PatientBench("cpu")
    yield bench
    assert bench.close(PATIENCE)
