"""The structure of a model, in the order in which a step walks it. It never changes.

Trees are sorted by world, and links parent first. Each DOF has a slot, and a tree's slots fill
whole blocks of six, so that a row is a few six-vectors whether it touches a box or a humanoid.
Every `wp.vec2i` here is a range: (first, one past the last).
"""

import warp as wp

from steelviz_solver.spatial import inlined

BLOCK = 6  # slots
NO_JOINT = -1  # the `Link.kind` of a body on no joint


@wp.struct
class Link:
    """A body, with the joint that carries it."""

    body: int
    parent: int  # body; -1 for the world
    joint: int
    kind: int  # a newton.JointType, or NO_JOINT
    coord: int  # its first entry in joint_q
    dof: int  # and in joint_qd
    slots: wp.vec2i
    sliding: int  # so many of its first DOFs slide; the others turn


@wp.struct
class Slot:
    """A DOF. A joint with several is a chain of them, with no mass in between."""

    parent: int  # slot; -1 at a root
    dof: int  # -1 in the padding of a block
    coord: int  # -1 where it has no coordinate of its own: ball, free and distance joints
    link: int


@wp.struct
class Tree:
    """An articulation, or a body on no joint."""

    links: wp.vec2i
    slots: wp.vec2i
    world: int  # that solves it
    entry: int  # in masks and flags: its world, or the last entry for world -1
    loop: int  # the loop that it belongs to, or -1
    is_free_body: int  # one body on a free joint


@wp.struct
class Loop:
    """The trees that closures and mimics join. Their blocks are neighbours."""

    world: int
    blocks: wp.vec2i


@wp.struct
class Mimic:
    follower: int  # slot
    leader: int  # slot; -1 where an equality holds the follower at a constant
    equality: int  # MuJoCo's row; -1 for a mimic that its joint owns


@wp.struct
class Closure:
    joint: int
    kind: int  # a newton.JointType
    parent: int
    child: int
    dof: int


@wp.struct
class World:
    trees: wp.vec2i
    links: wp.vec2i
    blocks: wp.vec2i
    mimics: wp.vec2i
    closures: wp.vec2i
    loops: wp.vec2i


@wp.struct
class Plan:
    worlds: wp.array[World]
    trees: wp.array[Tree]
    links: wp.array[Link]
    slots: wp.array[Slot]
    loops: wp.array[Loop]
    mimics: wp.array[Mimic]
    closures: wp.array[Closure]
    body_tree: wp.array[int]  # (bodies,)
    body_slot: wp.array[int]  # (bodies,) the last slot between it and the world, or -1


@inlined
def body_of(plan: Plan, slot: int) -> int:
    return plan.links[plan.slots[slot].link].body
