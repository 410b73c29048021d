"""Puts the trees that a closure or a coupling ties into one articulation.

Our solver takes them apart too, but Newton's refuses a loop through two articulations.
"""

import newton
import numpy as np
from numpy.typing import NDArray

from steelviz.sources.robots.skeleton import closures, tree_joints


def merge_tied_trees(builder: newton.ModelBuilder) -> None:
    """Merge the articulations that a loop joint or a coupling ties together.

    An articulation is a range of joints, so the trees between two tied ones are merged too.
    """
    continues = np.zeros(builder.articulation_count, dtype=np.bool_)
    for first, second in np.sort(_ties(builder), axis=1):
        continues[first + 1 : second + 1] |= first >= 0
    starts, ends = builder.articulation_start, builder.articulation_end
    continues[1:] &= np.equal(starts[1:], ends[:-1])
    merged = (np.cumsum(~continues) - 1).tolist()
    builder.joint_articulation[:] = [merged[a] if a >= 0 else a for a in builder.joint_articulation]
    for index in np.flatnonzero(continues)[::-1].tolist():
        del starts[index], ends[index - 1]
        del builder.articulation_label[index], builder.articulation_world[index]


def _ties(builder: newton.ModelBuilder) -> NDArray[np.int64]:
    """Return the pairs of articulations that are tied, with -1 for the world."""
    of_joint = np.append(builder.joint_articulation, -1)
    of_body = np.full(builder.body_count + 1, -1)
    for joint in tree_joints(builder):
        of_body[builder.joint_child[joint]] = of_joint[joint]
    bodies = [(builder.joint_parent[j], builder.joint_child[j]) for j in closures(builder)]
    equalities = (
        builder.custom_attributes[f"mujoco:equality_constraint_{side}"].values or ()
        for side in ("joint1", "joint2")
    )
    joints = [*enumerate(builder.joint_mimic_joint), *zip(*equalities, strict=True)]
    pairs = [of_body[list(pair)] for pair in bodies] + [of_joint[list(pair)] for pair in joints]
    return np.array(pairs, dtype=np.int64).reshape(-1, 2)
