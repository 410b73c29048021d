"""Finds a URDF's links and joints, checks that they form a tree, and orders them."""

from collections import defaultdict
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from steelviz.sim.data import limits
from steelviz.sources.robots.text import check_count
from steelviz.sources.robots.urdf.document import Document
from steelviz_solver.option import suggest


@dataclass(frozen=True)
class Tree:
    """Links and joints by name, depth first. Joint i carries link i + 1."""

    links: dict[str, Element]
    joints: dict[str, Element]
    parents: dict[str, str]  # of each link but the root


def tree_of(document: Document) -> Tree:
    links, joints = _by_name(document, "link"), _by_name(document, "joint", "drake:joint")
    if not links:
        is_library = document.path.suffix.lower() == ".xacro"
        hint = "; if it only defines macros, open the file that calls them" if is_library else ""
        raise document.fault(document.root, f"<robot> has no <link>{hint}")
    check_count(document.path, "links", len(links), limits.ROBOT_BODIES)
    parents: dict[str, str] = {}
    joint_to: dict[str, str] = {}
    children: dict[str, list[str]] = defaultdict(list)
    for name, joint in joints.items():
        parent, child = (_end(document, joint, tag, links) for tag in ("parent", "child"))
        above = parent
        while above != child and above in parents and children[child]:
            above = parents[above]
        if child in parents or above == child:
            raise document.fault(joint, f"the joint to {child!r} closes a loop, which URDF forbids")
        parents[child], joint_to[child] = parent, name
        children[parent].append(child)
    waiting = [name for name in links if name not in parents]
    if len(waiting) > 1:
        cause = f"no joints connect {waiting[1]!r} with {waiting[0]!r}"
        raise document.fault(links[waiting[1]], cause)
    order = []
    while waiting:
        order.append(waiting.pop())
        waiting += reversed(children[order[-1]])
    return Tree(
        {name: links[name] for name in order},
        {joint_to[name]: joints[joint_to[name]] for name in order[1:]},
        parents,
    )


def _by_name(document: Document, *tags: str) -> dict[str, Element]:
    found: dict[str, Element] = {}
    for element in document.all(document.root, *tags):
        if found.setdefault(name := document.text(element, "name"), element) is not element:
            raise document.fault(element, f"there are two {tags[0]}s named {name!r}")
    return found


def _end(document: Document, joint: Element, tag: str, links: dict[str, Element]) -> str:
    end = document.child(joint, tag)
    if (name := document.text(end, "link")) not in links:
        raise document.fault(end, f"there is no link {name!r}{suggest(name, links)}")
    return name
