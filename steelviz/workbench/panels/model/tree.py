"""A model's bodies and joints as a tree, in the order in which a file nests them."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from steelviz.sim.data.geometry import Geometry
from steelviz.workbench.selection import Selection
from steelviz.workbench.text.search import matches


@dataclass(frozen=True)
class TreeEntry:
    label: str
    kind: str  # "body", "fixed body", "closure" or a joint's kind
    above: int | None  # the index of the entry that it hangs under, which comes earlier
    selection: Selection


def outline(geometry: Geometry, helpers: Collection[int] = ()) -> Iterator[TreeEntry]:
    """Each body, then its joints, then the bodies that it carries. A weld only marks its body.

    `helpers` are left out, and their joints go to the next body that is shown.
    """
    bodies, joints = geometry.bodies, geometry.joints
    owners = joint_owners(geometry, helpers)
    own: defaultdict[int, list[int]] = defaultdict(list)
    for joint, owner in enumerate(owners):
        own[owner].append(joint)
    carried: defaultdict[int, list[int]] = defaultdict(list)
    for body in range(len(bodies.label)):
        if body not in helpers:
            parent = _parent(geometry, body)
            while parent in helpers:
                parent = _parent(geometry, parent)
            carried[parent].append(body)

    count = 0
    waiting: list[tuple[int, int | None]] = [(body, None) for body in reversed(carried[-1])]
    while waiting:
        body, above = waiting.pop()
        here, label = count, bodies.label[body]
        weld = [j for j in own[body] if j == bodies.joint[body] and joints.kind[j] == "fixed"]
        moving = [joint for joint in own[body] if joint not in weld]
        count += 1 + len(moving)
        yield TreeEntry(label, "fixed body" if weld else "body", above, Selection(label))
        for joint in moving:
            name = joints.label[joint]
            kind = "closure" if joints.closes_loop[joint] else joints.kind[joint]
            yield TreeEntry(name, kind, here, Selection(label, joint=name))
        waiting += [(child, here) for child in reversed(carried[body])]


def joint_owners(geometry: Geometry, helpers: Collection[int]) -> list[int]:
    """For each joint, the body that it moves. A helper stands for the one that it is joined to."""
    parents, children = geometry.joints.parent.tolist(), geometry.joints.child.tolist()
    ends = list(zip(parents, children, strict=True))
    onward = {child: parent for parent, child in ends if parent >= 0} | dict(ends)

    def shown(body: int) -> int:
        for _ in helpers:
            body = onward.get(body, body) if body in helpers else body
        return body

    return [shown(child) for child in children]


def found(entries: list[TreeEntry], query: str) -> list[bool]:
    """Which entries match, or have one under them that does."""
    shown = [matches(query, entry.label, entry.kind) for entry in entries]
    for index, entry in reversed(list(enumerate(entries))):
        if shown[index] and entry.above is not None:
            shown[entry.above] = True
    return shown


def named(geometry: Geometry, name: str) -> Selection | None:
    """The body of this name or, failing that, the joint."""
    bodies, joints = geometry.bodies.label, geometry.joints.label
    if name in bodies:
        return Selection(name)
    if name in joints:
        return Selection(bodies[geometry.joints.child[joints.index(name)]], joint=name)
    return None


def _parent(geometry: Geometry, body: int) -> int:
    joint = geometry.bodies.joint[body]
    return int(geometry.joints.parent[joint]) if joint >= 0 else -1
