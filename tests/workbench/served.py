"""A server on a thread of the test's process, behind the same pipes and codec as a real child.

A real one takes seconds to start. This one also sees a test's toy scenes and patches.
"""

import os
import threading
from concurrent.futures import Future

from steelviz.protocol.channel import Channel
from steelviz.protocol.messages import TYPES
from steelviz.session import describing
from steelviz.session.server import Server
from steelviz.sources import opening
from steelviz_scenes import SCENES
from workbench.bench_toys import TOYS

PATIENCE = float(os.environ.get("STEELVIZ_TEST_PATIENCE", "600"))  # s; a cold compile fits


class ThreadChild:
    def __init__(self, host=None):
        self.host = host  # with one, both ends act as if the other were far away
        (their_in, our_out), (our_in, their_out) = os.pipe(), os.pipe()
        self.channel = Channel(os.fdopen(our_in, "rb"), os.fdopen(our_out, "wb"), TYPES)
        self.server = Server(Channel(os.fdopen(their_in, "rb"), os.fdopen(their_out, "wb"), TYPES))
        self._thread = threading.Thread(target=self.server.serve, daemon=True)
        self._thread.start()

    def wait(self, timeout):
        self._thread.join(timeout)
        return not self._thread.is_alive() and self.server.worker.stop(timeout)

    def kill(self):
        """A thread cannot be killed. It ends when its stream does."""

    def ending(self):
        return "The simulation's process has ended."


def add_toys(monkeypatch):
    for module in (opening, describing):
        monkeypatch.setattr(module, "SCENES", {**SCENES, **TOYS})


def close(bench):
    """Wait for the server's threads, since Warp takes one caller at a time."""
    bench.close(PATIENCE)
    assert bench.link.child.wait(PATIENCE)


def server_of(bench):
    return bench.link.child.server


def on_worker(bench, look):
    """Call `look` with the player, on the worker's thread, and return what it does."""
    worker, future = server_of(bench).worker, Future()

    def work():
        try:
            future.set_result(look(worker.player))
        except Exception as error:
            future.set_exception(error)

    worker.submit("Looking", work)
    return future.result(PATIENCE)
