import time

import pytest

from steelviz.protocol.commands.playback import SetSpeed
from steelviz.workbench.workbench import Workbench
from workbench.served import PATIENCE, ThreadChild, add_toys, close, server_of


class PatientBench(Workbench):
    """Takes in the messages itself, as the window's event loop would."""

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        self.receive()
        while not condition():
            assert time.monotonic() < deadline, self.notices
            self.receive(timeout=0.02)

    def settle(self):
        self.until(lambda: self.settled)

    def hear_all(self):
        """Take in all that the server has sent so far, and settle what follows from it."""
        self.send(SetSpeed(self.snapshot.speed))
        self.settle()

    def open_paused(self, source):
        """At step 0."""
        self.open_scene(source)
        self.settle()
        assert not self.notices
        self.step()
        self.reset()
        self.settle()

    def saved(self, path):
        """Save, and return whether that worked."""
        reply = self.writer.save(path)
        self.until(lambda: reply.ended)
        return reply.succeeded

    def autosave(self):
        """Let the autosave do now what it would do within its interval."""
        autosaver = server_of(self).services.autosaver
        self.settle()
        self.until(lambda: not autosaver.busy)
        autosaver.keep(max(autosaver._last, time.monotonic()) + 1e6)  # and then only on request
        self.until(lambda: not autosaver.busy)
        self.receive()


@pytest.fixture
def new_bench(monkeypatch):
    add_toys(monkeypatch)
    benches = []

    def new_bench(start_child=ThreadChild):
        benches.append(PatientBench("cpu", start_child))
        return benches[-1]

    yield new_bench
    for bench in benches:
        close(bench)


@pytest.fixture
def bench(new_bench):
    return new_bench()
