"""Splits one mesh into convex parts with CoACD, as a program: `coacd_child.py MESH PARTS`.

CoACD prints, cannot be interrupted, and crashes on some meshes, so it gets a process of its own.
This file imports nothing of steelviz, to start quickly.
"""

import json
import os
import sys
import threading

import coacd
import numpy as np


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    given = np.load(sys.argv[1])
    mesh = coacd.Mesh(given["vertices"], given["faces"])
    parts = coacd.run_coacd(mesh, **json.loads(str(given["parameters"])))
    np.savez(sys.argv[2], *(vertices for vertices, _ in parts))
