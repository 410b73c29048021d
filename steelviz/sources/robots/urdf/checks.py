"""Refuses a URDF that Newton's importer would misread or fail on, and names the line at fault."""

from xml.etree.ElementTree import Element

from steelviz.sim.data import limits
from steelviz.sources.robots.text import check_count
from steelviz.sources.robots.urdf.document import Document
from steelviz_solver.option import suggest

MOVABLE = ("revolute", "continuous", "prismatic")
_TYPES = (*MOVABLE, "fixed", "floating", "planar")
_SHAPES = {
    "box": {"size": 3},
    "sphere": {"radius": 1},
    "cylinder": {"radius": 1, "length": 1},
    "capsule": {"radius": 1},
    "mesh": {},
}
_NUMBERS = {
    "origin": {"xyz": 3, "rpy": 3},
    "axis": {"xyz": 3},
    "mass": {"value": 1},
    "inertia": dict.fromkeys(("ixx", "ixy", "ixz", "iyy", "iyz", "izz"), 1),
    "limit": dict.fromkeys(("lower", "upper", "effort", "velocity"), 1),
    "dynamics": {"damping": 1, "friction": 1},
    "mimic": {"multiplier": 1, "offset": 1},
    "mesh": {"scale": 3},
    "capsule": {"length": 1, "height": 1},
}


def check(document: Document) -> None:
    for element in document.root.iter():
        if element.tag.startswith("xacro:"):
            raise document.fault(element, "it is a xacro template; expand it with `xacro` first")
    links, joints = _by_name(document, "link"), _by_name(document, "joint")
    if not links:
        raise document.fault(document.root, "<robot> has no <link>")
    check_count(document.path, "links", len(links), limits.ROBOT_BODIES)
    for part in (*links.values(), *joints.values()):
        for element in part.iter():
            _check_numbers(document, element)
    for joint in joints.values():
        _check_joint(document, joint, joints)
    _check_tree(document, links, joints)


def _by_name(document: Document, tag: str) -> dict[str, Element]:
    found: dict[str, Element] = {}
    for element in document.root.findall(tag):
        if found.setdefault(name := document.text(element, "name"), element) is not element:
            raise document.fault(element, f"there are two {tag}s named {name!r}")
    return found


def _check_numbers(document: Document, element: Element) -> None:
    for attribute, count in _NUMBERS.get(element.tag, {}).items():
        if element.get(attribute):
            document.numbers(element, attribute, count)
    if element.tag == "mass" and document.numbers(element, "value", 1)[0] < 0.0:
        raise document.fault(element, "a mass can't be negative")
    for shape in element[:1] if element.tag == "geometry" else ():  # ROS reads only the first
        if shape.tag not in _SHAPES:
            hint = suggest(shape.tag, _SHAPES)
            raise document.fault(shape, f"<{shape.tag}> is none of {', '.join(_SHAPES)}{hint}")
        for attribute, count in _SHAPES[shape.tag].items():
            if min(document.numbers(shape, attribute, count)) < 0.0:
                raise document.fault(shape, f"{attribute} of <{shape.tag}> can't be negative")


def _check_joint(document: Document, joint: Element, joints: dict[str, Element]) -> None:
    kind, axis, mimic = document.text(joint, "type"), joint.find("axis"), joint.find("mimic")
    if kind not in _TYPES:
        cause = f"the joint type {kind!r} is none of {', '.join(_TYPES)}{suggest(kind, _TYPES)}"
        raise document.fault(joint, cause)
    if kind not in (*MOVABLE, "planar"):
        return
    if axis is not None and axis.get("xyz") and not any(document.numbers(axis, "xyz", 3)):
        raise document.fault(axis, "an axis can't be zero")
    if mimic is not None:
        leader = joints.get(name := document.text(mimic, "joint"))
        if leader is None or leader.get("type") not in MOVABLE:
            hint = suggest(name, joints.keys() - {name, joint.attrib["name"]})
            raise document.fault(mimic, f"there is no movable joint {name!r} to mimic{hint}")


def _check_tree(document: Document, links: dict[str, Element], joints: dict[str, Element]) -> None:
    parents: dict[str, str] = {}
    for joint in joints.values():
        ends = [document.child(joint, tag) for tag in ("parent", "child")]
        for end in ends:
            if (name := document.text(end, "link")) not in links:
                raise document.fault(end, f"there is no link {name!r}{suggest(name, links)}")
        parent, child = (end.attrib["link"] for end in ends)
        above = parent
        while above != child and above in parents:
            above = parents[above]
        if child in parents or above == child:
            raise document.fault(joint, f"the joint to {child!r} closes a loop, which URDF forbids")
        parents[child] = parent
    roots = [name for name in links if name not in parents]
    if len(roots) > 1:
        raise document.fault(links[roots[1]], f"no joints connect {roots[1]!r} with {roots[0]!r}")
