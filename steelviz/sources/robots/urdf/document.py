"""A URDF's elements, each of which knows its line."""

import math
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from steelviz.sim.errors import InputError
from steelviz.sources.robots.text import fault, read_bytes


class Document:
    """Prefixes are plain parts of names, as in ROS's parser: Gazebo's tags often declare none."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines: dict[Element, int] = {}
        parser, tree = expat.ParserCreate(), TreeBuilder()

        def start(tag: str, attributes: dict[str, str]) -> None:
            self._lines[tree.start(tag, attributes)] = parser.CurrentLineNumber + skipped

        parser.StartElementHandler = start
        parser.EndElementHandler = tree.end
        parser.CharacterDataHandler = tree.data
        data = read_bytes(path)
        text = data.lstrip()  # ROS takes blank lines ahead of the declaration
        skipped = data[: len(data) - len(text)].count(b"\n")
        try:
            parser.Parse(text, True)
        except expat.ExpatError as error:
            cause = f"broken XML: {expat.ErrorString(error.code)}"
            raise fault(path, cause, error.lineno + skipped) from error
        self.root = tree.close()

    def fault(self, element: Element, cause: str) -> InputError:
        return fault(self.path, cause, self._lines.get(element))

    def text(self, element: Element, attribute: str) -> str:
        if not (text := element.get(attribute)):
            raise self.fault(element, f"<{element.tag}> needs the attribute {attribute!r}")
        return text

    def child(self, element: Element, tag: str) -> Element:
        if (child := element.find(tag)) is None:
            raise self.fault(element, f"<{element.tag}> needs a <{tag}>")
        return child

    def numbers(self, element: Element, attribute: str, count: int) -> list[float]:
        text = self.text(element, attribute)
        try:
            numbers = [float(word) for word in text.split()]
        except ValueError:
            numbers = []
        allowed = (lambda x: not math.isnan(x)) if element.tag == "limit" else math.isfinite
        if len(numbers) != count or not all(map(allowed, numbers)):
            wanted = "a number" if count == 1 else f"{count} numbers"
            hint = "; expand the file with `xacro` first" if "$" in text else ""
            cause = f"{attribute} of <{element.tag}> must be {wanted}, not {text!r}{hint}"
            raise self.fault(element, cause)
        return numbers
