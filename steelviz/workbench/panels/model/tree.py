"""A model's bodies, joints and shapes as a tree, in the order in which a file nests them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from steelviz.sim.data.geometry import Geometry, ShapeKind
from steelviz.workbench.selection import Selection
from steelviz.workbench.text.search import matches

SHAPE, VISUAL, GROUP = OF_SHAPES = ("shape", "visual shape", "shapes")
_MOST_UNGROUPED = 2  # shapes of one body


@dataclass(frozen=True)
class TreeEntry:
    label: str
    kind: str  # "body", "fixed body", "closure", a joint's kind, or one of `OF_SHAPES`
    above: int | None  # the index of the entry that it hangs under, which comes earlier
    selection: Selection
    form: str = ""  # of a shape, such as "box"


def outline(
    geometry: Geometry, helpers: Collection[int] = (), shapes: Sequence[int] = ()
) -> Iterator[TreeEntry]:
    """Each body, then its joints and shapes, then the bodies that it carries.

    `helpers` are left out, and their joints go to the next body that is shown. A weld only
    marks its body. `shapes` are those to list, of any one copy; the static ones come first.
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

    held: defaultdict[int, list[int]] = defaultdict(list)
    for shape in shapes:
        body = int(geometry.shapes.body[shape])
        held[body % len(bodies.label) if body >= 0 else -1].append(shape)

    yield from (static := _shape_entries(geometry, held[-1], None, None, 0))
    count = len(static)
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
        yield from (entries := _shape_entries(geometry, held[body], label, here, count))
        count += len(entries)
        waiting += [(child, here) for child in reversed(carried[body])]


def _shape_entries(
    geometry: Geometry, own: list[int], body: str | None, above: int | None, first: int
) -> list[TreeEntry]:
    """A body's shapes, under an entry of their own if they are many. `first` is the next index."""
    shapes, entries = geometry.shapes, []
    if len(own) > _MOST_UNGROUPED:
        title = f"{len(own)} {'static ' if body is None else ''}shapes"
        entries, above = [TreeEntry(title, GROUP, above, Selection(body))], first
    for shape in sorted(own, key=lambda shape: not shapes.collides[shape]):
        label, kind = shapes.label[shape], SHAPE if shapes.collides[shape] else VISUAL
        form = ShapeKind(shapes.kind[shape]).name.lower().replace("_", " ")
        entries.append(TreeEntry(label, kind, above, Selection(body, shape=label), form))
    return entries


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


def caption(entries: Sequence[TreeEntry], entry: TreeEntry) -> str:
    """Its label, without the start of a path that the body above it shows already."""
    if entry.above is None:
        return entry.label
    own, above = entry.label.split("/"), (entries[entry.above].selection.body or "").split("/")
    shared = takewhile(lambda pair: pair[0] == pair[1], zip(own[:-1], above, strict=False))
    return "/".join(own[len(list(shared)) :])


def found(entries: list[TreeEntry], query: str) -> list[bool]:
    """Which entries match, or have one under them that does."""
    shown = [matches(query, entry.label, entry.kind, entry.form) for entry in entries]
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
