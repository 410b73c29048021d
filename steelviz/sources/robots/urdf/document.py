"""Parses a URDF or its COLLADA mesh, and notes which of its elements and attributes are read."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np
from scipy.spatial.transform import Rotation

from steelviz.sim.data import limits
from steelviz.sim.errors import InputError
from steelviz.sim.state.placement import Pose
from steelviz.sources.robots.text import check_count, fault, read_text
from steelviz.sources.robots.urdf.lenient_xml import well_formed
from steelviz_solver.option import suggest

_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_TRAILING = re.compile(r"(?<=\d)[.,f](?=\s|$)")  # Bullet takes "1, 2.5f 3.5."


class Document:
    """A parsed XML file. Whatever is not reached through its methods is reported as unread.

    Namespace prefixes are plain parts of names, as in ROS's parser: Gazebo's tags often declare
    none.
    """

    def __init__(self, path: Path, expanded: str | None = None) -> None:
        """`expanded` is what a xacro gave, whose lines are not those of any file."""
        self.path, self._is_expanded = path, expanded is not None
        self._lines: dict[Element, int] = {}
        self._parents: dict[Element, Element] = {}
        self.root = self._parse(read_text(path) if expanded is None else expanded)
        self.read = {self.root}
        self.cut_short: dict[tuple[Element, str], None] = {}  # attributes with numbers to spare
        self.asked_tags: dict[Element, set[str]] = defaultdict(set)
        self.asked_attributes: dict[Element, set[str]] = defaultdict(set)

    def _parse(self, text: str) -> Element:
        parser, tree = expat.ParserCreate(), TreeBuilder()
        unclosed: list[Element] = []

        def start(tag: str, attributes: dict[str, str]) -> None:
            element = tree.start(tag, attributes)
            line = self._lines[element] = parser.CurrentLineNumber
            if unclosed:
                self._parents[element] = unclosed[-1]
            unclosed.append(element)
            check_count(self.path, "levels of nesting", len(unclosed), limits.NESTING, line)

        def refuse_entity(name: str | None, *_: str | None) -> int:
            cause = f"the XML entity {name!r} lies outside the file, and is not read"
            raise fault(self.path, cause, parser.CurrentLineNumber)

        parser.StartElementHandler = start
        parser.EndElementHandler = lambda _: tree.end(unclosed.pop().tag)
        parser.ExternalEntityRefHandler = refuse_entity  # expat itself bounds their expansion
        parser.CharacterDataHandler = tree.data
        try:
            parser.Parse(well_formed(text), True)
        except expat.ExpatError as error:
            cause = f"broken XML: {expat.ErrorString(error.code)}"
            raise fault(self.path, cause, error.lineno) from error
        return tree.close()

    def fault(self, element: Element, cause: str) -> InputError:
        if self._is_expanded and element is self.root:
            return fault(self.path, cause)
        if self._is_expanded:
            return fault(self.path, f"in {self.owner(element)!r}, once expanded: {cause}")
        return fault(self.path, cause, self._lines.get(element))

    def owner(self, element: Element) -> str:
        """Return the name of the link, joint or other child of the root that holds an element."""
        while self._parents.get(element, self.root) is not self.root:
            element = self._parents[element]
        return element.get("name") or element.get("reference") or element.tag

    def all(self, element: Element | None, *tags: str) -> list[Element]:
        found = self.peek(element, *tags)
        self.read.update(found)
        return found

    def find(self, element: Element | None, *tags: str) -> Element | None:
        """Return the first child with one of the tags. Any others stay unread, as in ROS."""
        found = self.peek(element, *tags)[:1]
        self.read.update(found)
        return found[0] if found else None

    def peek(self, element: Element | None, *tags: str) -> list[Element]:
        """Return children without counting them as read."""
        if element is None:
            return []
        self.asked_tags[element].update(tags)
        return [child for child in element if child.tag in tags]

    def child(self, element: Element, tag: str) -> Element:
        if (child := self.find(element, tag)) is None:
            hint = _misspelt(tag, (other.tag for other in element))
            raise self.fault(element, f"<{element.tag}> needs a <{tag}>{hint}")
        return child

    def take(self, *elements: Element) -> None:
        """Count elements as read, each with its value."""
        for element in elements:
            self.read.add(element)
            self.asked_attributes[element].add("value")

    def skip(self, *elements: Element) -> None:
        """Count elements that can have no physical effect as read, with all that they hold."""
        for inner in (inner for element in elements for inner in element.iter()):
            self.read.add(inner)
            self.asked_attributes[inner].update(inner.attrib)

    def get(self, element: Element | None, attribute: str) -> str:
        """Return an attribute, or "". Gazebo writes a `value` as the element's text too."""
        if element is None:
            return ""
        self.asked_attributes[element].add(attribute)
        text = (element.text or "").strip() if attribute == "value" else ""
        return element.get(attribute, text)

    def text(self, element: Element, attribute: str) -> str:
        if not (text := self.get(element, attribute)):
            hint = _misspelt(attribute, element.attrib)
            raise self.fault(element, f"<{element.tag}> needs the attribute {attribute!r}{hint}")
        return text

    def numbers(self, element: Element, attribute: str, *counts: int) -> list[float]:
        text = self.text(element, attribute)
        try:
            numbers = [float(word) for word in _TRAILING.sub("", text).split()]
        except ValueError:
            numbers = []
        allowed = (lambda x: not math.isnan(x)) if element.tag == "limit" else math.isfinite
        if len(numbers) > counts[0] == 3:  # Bullet takes the first three
            self.cut_short[element, attribute] = None
            del numbers[3:]
        if len(numbers) not in counts or not all(map(allowed, numbers)):
            wanted = "a number" if counts[0] == 1 else f"{counts[0]} numbers"
            hint = "; if it is a xacro, end its name in .xacro" if "$" in text else ""
            cause = f"{attribute} of <{element.tag}> must be {wanted}, not {text!r}{hint}"
            raise self.fault(element, cause)
        return numbers

    def vector(
        self, element: Element | None, attribute: str, default: Sequence[float]
    ) -> list[float]:
        if element is None or not self.get(element, attribute).strip():
            return list(default)
        return self.numbers(element, attribute, len(default))

    def number(self, element: Element | None, attribute: str, default: float = 0.0) -> float:
        return self.vector(element, attribute, [default])[0]

    def truth(self, element: Element | None, attribute: str = "value") -> bool | None:
        return _TRUTHS.get(self.get(element, attribute).lower())

    def origin(self, element: Element | None) -> Pose:
        origin = self.find(element, "origin")
        position = np.array(self.vector(origin, "xyz", [0.0] * 3))
        if origin is None or not self.get(origin, "quat_xyzw"):
            return Pose(position, Rotation.from_euler("xyz", self.vector(origin, "rpy", [0.0] * 3)))
        if not any(quaternion := self.numbers(origin, "quat_xyzw", 4)):
            raise self.fault(origin, "quat_xyzw of <origin> can't be zero")
        return Pose(position, Rotation.from_quat(quaternion))


def _misspelt(wanted: str, written: Iterable[str]) -> str:
    near = (word for word in written if word != wanted and suggest(word, [wanted]))
    return next((f", which {word!r} may be meant for" for word in near), "")
