"""Parses a URDF or its COLLADA mesh, and keeps each element's line for error messages."""

import math
from collections.abc import Iterable
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from steelviz.sim.data import limits
from steelviz.sim.errors import InputError
from steelviz.sources.robots.text import check_count, fault, read_text
from steelviz_solver.option import suggest


class Document:
    """A parsed XML file.

    Namespace prefixes are plain parts of names, as in ROS's parser: Gazebo's tags often declare
    none.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines: dict[Element, int] = {}
        parser, tree = expat.ParserCreate(), TreeBuilder()
        unclosed: list[str] = []

        def start(tag: str, attributes: dict[str, str]) -> None:
            line = self._lines[tree.start(tag, attributes)] = parser.CurrentLineNumber + skipped
            unclosed.append(tag)
            check_count(path, "levels of nesting", len(unclosed), limits.NESTING, line)

        def refuse_entity(name: str | None, *_: str | None) -> int:
            cause = f"the XML entity {name!r} lies outside the file, and is not read"
            raise fault(path, cause, parser.CurrentLineNumber + skipped)

        parser.StartElementHandler = start
        parser.EndElementHandler = lambda _: tree.end(unclosed.pop())
        parser.ExternalEntityRefHandler = refuse_entity  # expat itself bounds their expansion
        parser.CharacterDataHandler = tree.data
        whole = read_text(path)
        text = whole.lstrip()  # ROS takes blank lines ahead of the declaration
        skipped = whole[: len(whole) - len(text)].count("\n")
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
            hint = _misspelt(attribute, element.attrib)
            raise self.fault(element, f"<{element.tag}> needs the attribute {attribute!r}{hint}")
        return text

    def child(self, element: Element, tag: str) -> Element:
        if (child := element.find(tag)) is None:
            hint = _misspelt(tag, (other.tag for other in element))
            raise self.fault(element, f"<{element.tag}> needs a <{tag}>{hint}")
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


def _misspelt(wanted: str, written: Iterable[str]) -> str:
    near = (word for word in written if word != wanted and suggest(word, [wanted]))
    return next((f", which {word!r} may be meant for" for word in near), "")
