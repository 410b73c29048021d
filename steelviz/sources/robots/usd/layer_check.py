"""Reads binary layers in a child process first.

USD believes the counts in a damaged file, and then fills the memory, spins or crashes. The child
runs this file, which therefore imports nothing of steelviz.
"""

import faulthandler
import json
import os
import resource
import subprocess
import sys

from pxr import Sdf, Tf

_SECONDS, _SECONDS_PER_BYTE = 10.0, 5e-6
_MEMORY, _MEMORY_PER_BYTE = 2**29, 500  # bytes; a layer of many small prims unpacks to 300 times
_DAMAGED = "it is damaged: USD's reader crashes on it, or takes time or memory without end"


class LayerChecker:
    """Checks layers in a child process. One serves a whole stage, since it is slow to start."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[str] | None = None

    def complaint(self, layer: str, size: int) -> str:
        """Why a layer of so many bytes cannot be read, or "" if it can."""
        child = self._child = self._child or subprocess.Popen(
            [sys.executable, "-P", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            env=os.environ | {"PXR_WORK_THREAD_LIMIT": "1"},  # each thread's stack counts as memory
        )
        assert child.stdin and child.stdout
        bounds = _SECONDS + size * _SECONDS_PER_BYTE, _MEMORY + size * _MEMORY_PER_BYTE
        print(json.dumps([layer, *bounds]), file=child.stdin, flush=True)
        answer = child.stdout.readline()
        return str(json.loads(answer)) if answer else _DAMAGED

    def close(self) -> None:
        if self._child:
            self._child.kill()
            self._child.communicate()
            self._child = None


def _check(layer: str, seconds: float, memory: int) -> str:
    _, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
    if ceiling == resource.RLIM_INFINITY or memory < ceiling:
        resource.setrlimit(resource.RLIMIT_DATA, (memory, ceiling))
    faulthandler.dump_traceback_later(seconds, exit=True)  # it needs neither the GIL nor a parent
    try:
        Sdf.Layer.CreateAnonymous(".usda").TransferContent(Sdf.Layer.FindOrOpen(layer))
    except Tf.ErrorException as error:
        return f"it is damaged, or too new: {' '.join(error.args[0].commentary.split())}"
    finally:
        faulthandler.cancel_dump_traceback_later()
    return ""


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for request in sys.stdin:
        print(json.dumps(_check(*json.loads(request))), flush=True)
