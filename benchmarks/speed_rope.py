"""The ropes of `speed.py rope`, and the terms that their rows have."""

import numpy as np
import speed_scenes as scenes
import warp as wp
from speed_rig import WarpRig

from steelviz_solver.data.batch import Projection
from steelviz_solver.data.records import read_records

RESOLUTION = 2.0**-24  # of float32

# Whether each lies on the floor, and the standard deviation of its upright hinges' angles, in rad.
ROPES = {
    "tied at both ends": (False, 0.0),
    "lying on the floor": (True, 0.0),
    "lying a little bent": (True, 0.01),
}


def rope(name: str, links: int, device: wp.Device) -> WarpRig:
    lies, bend = ROPES[name]
    model = scenes.rope(links, device, lies)
    angles = model.joint_q.numpy().copy()
    angles[1:links:2] = np.random.default_rng(0).normal(0.0, bend, links // 2)
    model.joint_q.assign(angles)
    options = {"enable_joint_limits": True, "articulation_constraint_max": 10 * links}
    return WarpRig(scenes.Scene("rope", "", {}, options=options), model, "ours")


def count_terms(rig: WarpRig) -> tuple[int, int]:
    """Count the last step's terms, and those that are left if each row loses its negligible tail.

    That is its terms next to the root which are below the resolution of its largest.
    """
    batches = rig.solver._buffers.work.batches
    rows = read_records(batches.rows)[0, : read_records(batches.slices)[0, 0]["end"]]
    spans = rows["span"][rows["projection"] != Projection.IDLE]
    terms, left = batches.jacobian.numpy()[0], 0
    for first, count in zip(spans["term"], spans["count"], strict=True):
        sizes = np.abs(terms[first : first + count]).max(axis=1)
        left += count - np.argmax(sizes > RESOLUTION * sizes.max())
    return int(spans["count"].sum()), int(left)
