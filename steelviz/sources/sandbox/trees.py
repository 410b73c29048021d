"""Decides which of a sandbox's joints are part of a tree, and which close a loop.

This is Prim's algorithm. The trees that cannot move are there first. Then the earliest joint that
reaches the root of a floating tree takes the place of that tree's free joint, and so on.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from steelviz.sources.sandbox.mechanism import Joint


class Role(NamedTuple):
    joint: Joint
    closes_loop: bool = False
    is_reversed: bool = False  # its `to` is the child


def roles_of(
    joints: Sequence[Joint], root_of: Mapping[str, str], floating: Collection[str]
) -> list[Role]:
    """Return the joints' roles, with parents before their children.

    `root_of` has the first body of each body's tree, and `floating` the roots that may be hung up.
    """
    waiting, roles = list(joints), list[Role]()
    loose = {root_of[body] for joint in joints for body in joint.bodies}.intersection(floating)

    def hangs(child: str | None, parent: str | None) -> bool:
        return child in loose and (parent is None or root_of[parent] not in loose)

    while loose:
        joint = next((j for j in waiting if hangs(j.body, j.to) or hangs(j.to, j.body)), None)
        if joint is None:
            loose.remove(_next_root(waiting, root_of, loose))
            continue
        is_reversed = not hangs(joint.body, joint.to)
        loose.remove(joint.bodies[is_reversed])
        waiting.remove(joint)
        roles.append(Role(joint, is_reversed=is_reversed))
    return roles + [Role(joint, closes_loop=True) for joint in waiting]


def _next_root(joints: Sequence[Joint], root_of: Mapping[str, str], loose: Collection[str]) -> str:
    """Choose a tree to stay afloat: one joined away from its root, or else one that carries."""
    children = {joint.body for joint in joints}
    ends = (body for joint in joints for body in joint.bodies if root_of[body] in loose)
    return root_of[min(ends, key=lambda body: (root_of[body] == body, body in children))]
