"""Keeps bodies where they are, and moving as they do, when their joints are replaced."""

import numpy as np
import warp as wp

from steelviz.sim.data.geometry import Flags, Geometry
from steelviz.sim.data.world_labels import copies_of
from steelviz.sim.model.index_map import locate
from steelviz.sim.state.host_mirror import HostMirror
from steelviz.sim.state.kinematics import eval_ik


def fit_changed_joints(mirror: HostMirror, new: Geometry, old: Geometry) -> None:
    """Work out the state of each new joint between old bodies from the state of those bodies.

    A joint that only has other anchors keeps its state, and its bodies follow.
    """
    is_new, has_moved = _changes(new, old)
    if not (is_new.any() or has_moved):
        return
    mirror.flush()
    state, chosen = mirror.state, np.tile(is_new, copies_of(new))
    q, qd = wp.clone(state.joint_q), wp.clone(state.joint_qd)
    eval_ik(mirror.model, state, q, qd)
    for name, fitted, starts in (
        ("joint_q", q, new.joints.q_start),
        ("joint_qd", qd, new.joints.qd_start),
    ):
        entries = np.repeat(chosen, np.diff(starts))
        mirror.write(name, entries, fitted.numpy()[entries])
    mirror.journal.clear()


def _changes(new: Geometry, old: Geometry) -> tuple[Flags, bool]:
    """Return which tree joints of one copy are new between old bodies, and if any has moved."""
    entries, now, then = locate(new, old), new.joints, old.joints
    twins, bodies = entries["joint"][0], np.append(entries["body"][0], -1)
    count = len(twins)
    ends = np.stack([now.parent[:count], now.child[:count]])
    is_new = ((bodies[ends] >= 0) | (ends < 0)).all(axis=0) & ~now.closes_loop[:count]
    here = np.flatnonzero(twins >= 0)
    there = twins[here]
    is_same = (bodies[ends[:, here]] == [then.parent[there], then.child[there]]).all(axis=0)
    is_same &= (now.axis[here] == then.axis[there]).all(axis=1) & ~then.closes_loop[there]
    is_new[here[is_same]] = False
    has_moved = any(
        (getattr(now, name)[here] != getattr(then, name)[there]).any()
        for name in ("parent_anchor", "child_anchor")
    )
    return is_new, has_moved
