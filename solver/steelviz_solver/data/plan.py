"""The structure of a model, in the order in which a step walks it. It never changes.

Trees are sorted by world, and links parent first. Each DOF has a slot. In a row, a tree's DOFs fill
blocks of eight, so that it is a few short vectors whether it touches a box or a humanoid.
Every `wp.vec2i` here is a range: (first, one past the last).
"""

import warp as wp

from steelviz_solver.compiling import inlined

BLOCK = 8  # DOFs: one register of a CPU
FREE_DOFS = 6  # of a free joint. A tree's slots are padded to a multiple, as checkpoints have them.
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
    dof: int  # -1 in the padding
    coord: int  # -1 where it has no coordinate of its own: ball, free and distance joints
    link: int


@wp.struct
class SlotBlocks:
    """Says which blocks an impulse at a slot changes, counted from the first of its world."""

    blocks: wp.vec2i  # from its tree's first to its own
    loop_blocks: wp.vec2i  # with pre-elimination: those of all the trees that are tied to it
    map: int  # the first of its maps, of which it has one for each of `blocks`


@wp.struct
class Tree:
    """An articulation, or a body on no joint."""

    links: wp.vec2i
    slots: wp.vec2i
    world: int  # that solves it
    entry: int  # in masks and flags: its world, or the last entry for world -1
    is_free_body: int  # one body on a free joint
    is_welded: int  # several bodies, welded into one, on a free joint


@wp.struct
class Mimic:
    """Makes one DOF follow another."""

    follower: int  # slot
    leader: int  # slot; -1 where an equality holds the follower at a constant
    equality: int  # MuJoCo's row; -1 for a mimic that its joint owns


@wp.struct
class Closure:
    """Describes a joint that closes a loop."""

    joint: int
    kind: int  # a newton.JointType
    parent: int
    child: int
    dof: int


@wp.struct
class World:
    """Holds the ranges of one world in the other arrays of the plan."""

    trees: wp.vec2i
    links: wp.vec2i
    slots: wp.vec2i
    mimics: wp.vec2i
    closures: wp.vec2i
    blocks: int
    maps: int


@wp.struct
class ShapePair:
    """Two shapes that have an entry in `steel:pair_*`."""

    first: int
    second: int  # the higher index
    index: int  # of the entry


@wp.struct
class Plan:
    """Holds the structure of a model, on the device."""

    worlds: wp.array[World]
    trees: wp.array[Tree]
    links: wp.array[Link]
    slots: wp.array[Slot]
    slot_blocks: wp.array[SlotBlocks]  # (slots,)
    mimics: wp.array[Mimic]
    closures: wp.array[Closure]
    pairs: wp.array[ShapePair]  # sorted
    body_tree: wp.array[int]  # (bodies,)
    body_slot: wp.array[int]  # (bodies,) the last slot between it and the world, or -1


@inlined
def body_of(plan: Plan, slot: int) -> int:
    """Return the body that a slot's joint carries."""
    return plan.links[plan.slots[slot].link].body


@inlined
def chunk_of(plan: Plan, chunk: int, chunks: int) -> wp.vec2i:
    """Return the worlds of a chunk, as `threads.pool.ranges` divides them."""
    share, extra = len(plan.worlds) // chunks, len(plan.worlds) % chunks
    first = chunk * share + wp.min(chunk, extra)
    return wp.vec2i(first, first + share + wp.where(chunk < extra, 1, 0))
