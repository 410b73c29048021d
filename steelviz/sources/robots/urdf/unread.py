"""Reports every element and attribute of a URDF that nothing has read."""

from xml.etree.ElementTree import Element

from steelviz.sources.robots.report import Kind, Notes
from steelviz.sources.robots.urdf.document import Document
from steelviz_solver.option import suggest

_SINGLE = ("origin", "axis", "limit", "dynamics", "mimic", "inertial", "mass", "inertia")


def report_unread(document: Document, notes: Notes) -> None:
    _report(document, document.root, notes)
    for element, key in document.cut_short:
        text = f"`{key}` of <{element.tag}> has more than 3 numbers, and the first 3 were taken."
        notes.add(Kind.QUESTIONED, text, document.owner(element))


def _report(document: Document, element: Element, notes: Notes) -> None:
    asked = document.asked_attributes[element]
    for key in element.attrib:
        if key not in asked and key != "name" and key.partition(":")[0] != "xmlns":
            ending = _ending(key, asked - set(element.attrib))
            text = f"The attribute `{key}` of <{element.tag}>{ending}"
            notes.add(Kind.LOST, text, document.owner(element))
    asked = document.asked_tags[element]
    absent = asked - {child.tag for child in element}
    met = set()
    for child in element:
        if child in document.read:
            met.add(child.tag)
            _report(document, child, notes)
        elif child.tag in met and child.tag in _SINGLE:
            text = f"A second <{child.tag}> in <{element.tag}>. Only the first counts, as in ROS."
            notes.add(Kind.LOST, text, _name_of(document, child))
        else:
            ending = "." if child.tag in asked else _ending(child.tag, absent)
            text = f"<{child.tag}> in <{element.tag}>{ending}"
            notes.add(Kind.LOST, text, _name_of(document, child))


def _name_of(document: Document, element: Element) -> str:
    owner = document.owner(element)
    return element.get("name", owner) if owner == "gazebo" else owner


def _ending(written: str, absent: set[str]) -> str:
    """Suggest a name that was looked for, if the written one may be a slip of it."""
    near = (name for name in absent if abs(len(name) - len(written)) <= 1)
    return suggest(written, (name for name in near if len(set(name) ^ set(written)) <= 2)) or "."
