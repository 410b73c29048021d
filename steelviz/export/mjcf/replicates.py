"""Writes out the copies of a <replicate>, so that one of them can differ from the rest.

Each copy becomes a <frame>, with the names that MuJoCo gives it. MuJoCo also copies each tendon,
actuator, sensor, equality and pair that refers to a copied part, and puts those last.
"""

import numpy as np

from steelviz.export.edits import precise, rounded
from steelviz.export.mjcf.elements import pose_written
from steelviz.export.mjcf.files import MjcfFiles
from steelviz.export.writer import CannotHoldError
from steelviz.export.xml_text import Node

Names = set[tuple[str, str]]  # each with its kind

_SECTIONS = ("tendon", "equality", "contact", "actuator", "sensor")  # later ones name earlier
_KINDS = {
    "freejoint": "joint",
    "xbody": "body",
    **dict.fromkeys(("target", "subtree"), "body"),
    **dict.fromkeys(("sidesite", "refsite", "cranksite", "slidersite"), "site"),
    "jointinparent": "joint",
}


def unroll(files: MjcfFiles, replicate: Node) -> None:
    if any(node.tag in ("include", "attach", "composite", "flexcomp") for node in replicate.walk()):
        raise CannotHoldError("its <replicate> holds more than plain elements")
    while inner := next((node for node in replicate.walk() if node.tag == "replicate"), None):
        unroll(files, inner)
    count = int(replicate.get("count"))
    suffixes = [f"{replicate.get('sep')}{i:0{len(str(count))}d}" for i in range(count)]
    names = {(_KINDS.get(n.tag, n.tag), n.get("name")) for n in replicate.walk() if n.get("name")}
    users: dict[str, list[Node]] = {}
    for section in _SECTIONS:
        users[section] = [node for node in files.members(section) if _refers_to(node, names)]
        names |= {(section, node.get("name")) for node in users[section] if node.get("name")}

    gap = "" if replicate.indent is None else replicate.line_end + replicate.indent
    frames: list[Node | str] = []
    for suffix, placing in zip(suffixes, _placings(files, replicate, count), strict=True):
        frame = _renamed(replicate, names, suffix)
        frame.rename("frame")
        frame.unset("count", "sep", "offset", "euler")
        for name, value in placing.items():
            frame.set(name, value)
        frames += [gap, frame]
    replicate.replace_with(frames[1:])
    for section, nodes in users.items():
        for suffix in suffixes:
            for node in nodes:
                files.last_section(section).insert(_renamed(node, names, suffix))
        for node in nodes:
            node.remove()


def _placings(files: MjcfFiles, replicate: Node, count: int) -> list[dict[str, str]]:
    """Copy i is turned by i times the angles, and the offset to the next is in its own axes."""
    offset, euler = (
        np.array(replicate.get(n, "0 0 0").split(), float) for n in ("offset", "euler")
    )
    position, placings = np.zeros(3), []
    for i in range(count):
        turn = {"euler": precise(*i * euler)} if i and euler.any() else {}
        placings.append(({"pos": rounded(position, 10)} if position.any() else {}) | turn)
        position = position + (pose_written(files, turn).direction(offset) if turn else offset)
    return placings


def _references(node: Node, names: Names) -> list[str]:
    """Return the attributes that name one of these parts."""
    attributes = node.attributes

    def kind(name: str) -> str:
        typed = name in ("objname", "refname")
        stem = attributes.get(f"{name[:3]}type", "") if typed else name.rstrip("12")
        return _KINDS.get(stem, stem)

    return [name for name, value in attributes.items() if (kind(name), value) in names]


def _refers_to(node: Node, names: Names) -> bool:
    return any(_references(each, names) for each in (node, *node.walk()))


def _renamed(node: Node, names: Names, suffix: str) -> Node:
    twin = node.copy()
    for each in (twin, *twin.walk()):
        for name in (*_references(each, names), *(["name"] if each.get("name") else [])):
            each.set(name, each.get(name) + suffix)
    return twin
