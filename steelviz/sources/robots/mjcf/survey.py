"""Scans an MJCF and the files that it names before MuJoCo, which would build any size."""

import math
import os
import re
from collections import Counter
from collections.abc import Callable
from html.parser import HTMLParser
from pathlib import Path
from typing import NamedTuple

from steelviz.formats.files import check_readable
from steelviz.formats.lookup import in_any_case, is_file
from steelviz.sim.data import limits
from steelviz.sources.robots.mjcf.dialects import current_text
from steelviz.sources.robots.text import as_plain_utf8, check_count, fault, read_text

_ASSET_FOLDERS = {"texture": "texturedir"} | dict.fromkeys(
    ("mesh", "hfield", "skin", "flexcomp"), "meshdir"
)
_MEMORY = re.compile(r"\s*\+?(\d{1,30})([KMGTPE]?)\s*", re.IGNORECASE)
_WHOLE = re.compile(r"(?<!\S)\+?(\d{1,30})")
_DECIMAL_COMMA = re.compile(r"^v [^#\n]*\d,\d", re.MULTILINE)
_NUMBERS_OF_A_GRID_POINT = 16  # of a built-in mesh: a vertex, its normal and two faces
_Rewrite = Callable[[Path], bytes | None]  # a file as MuJoCo can read it, or None for no change


class _Element(NamedTuple):
    tag: str
    attributes: dict[str, str]
    file: Path
    line: int
    copies: int  # by the <replicate> elements around it

    def counts(self, attribute: str) -> list[int]:
        """Return the whole numbers in an attribute, or [1].

        Bad values are left for MuJoCo to refuse.
        """
        return [*map(int, _WHOLE.findall(self.attributes.get(attribute, "")))] or [1]

    def number(self, attribute: str) -> int:
        return self.counts(attribute)[0]

    def check(self, what: str, count: int, most: int) -> None:
        check_count(self.file, what, count, most, self.line)


class _Elements(HTMLParser):
    """Lists a file's elements. Like MuJoCo it accepts invalid XML, such as `--` in a comment."""

    def __init__(self, file: Path, copies: int) -> None:
        super().__init__()
        self.found: list[_Element] = []
        self._file, self._copies = file, [copies]
        self.feed(read_text(file))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: value or "" for name, value in attrs}
        element = _Element(tag, attributes, self._file, self.getpos()[0], self._copies[-1])
        copies = element.copies * (element.number("count") if tag == "replicate" else 1)
        element.check("copies", copies, limits.ROBOT_ELEMENTS)
        element.check("levels of nesting", len(self._copies), limits.ROBOT_NESTING)
        self._copies.append(copies)
        self.found.append(element)

    def handle_endtag(self, tag: str) -> None:
        del self._copies[max(len(self._copies) - 1, 1) :]

    def handle_decl(self, decl: str) -> None:
        if "<!ENTITY" in decl:
            raise fault(self._file, "MuJoCo does not expand XML entities", self.getpos()[0])


class MjcfSurvey:
    """The files and elements of an MJCF. A cycle of files or a passed limit raises `InputError`."""

    def __init__(self, path: Path) -> None:
        self.files: list[Path] = []
        self._stand_ins: dict[Path, bytes] = {}
        self.missing: list[Path] = []  # MuJoCo can do without some, such as discarded visuals
        self.obsolete: dict[tuple[str, str], str] = {}  # see `dialects`
        self._seen: list[_Element] = []
        self._included_at: dict[int, Path] = {}  # by the line of its <include>
        self._models: dict[Path, Counter[str]] = {}
        self._model(path, ())

    def stand_ins(self) -> dict[str, bytes]:
        """Return contents for MuJoCo's virtual file system, for files that it cannot read or find.

        All files of the same names are included, since where no path matches, MuJoCo takes any
        virtual file of that name ahead of the disk.
        """
        names = {place.name.lower() for place in self._stand_ins}
        contents = {
            file.absolute(): file.read_bytes() if is_file(file) else b""
            for file in (*self.missing, *self.files)
            if file.name.lower() in names
        }
        return {os.path.normpath(file): data for file, data in (contents | self._stand_ins).items()}

    def names(self) -> set[str]:
        return {element.attributes.get("name", "") for element in self._seen}

    def places_with(self, words: set[str]) -> set[tuple[Path, int]]:
        """The file and line of each element whose tag, attributes and values hold all the words."""
        return {
            (element.file, element.line)
            for element in self._seen
            if words <= {element.tag, *element.attributes, *element.attributes.values()}
        }

    def included_at(self, line: int) -> Path | None:
        return self._included_at.get(line)

    def _model(self, path: Path, within: tuple[Path, ...]) -> Counter[str]:
        """How many elements of each tag a model has, once its copies are made."""
        if path not in self._models:
            self._take(path, path, self._as_current)
            elements = self._elements(path, path, 1, within, set())
            self._seen += elements
            self._find_assets(path, elements)
            self._models[path] = self._count(path, elements, (*within, path.resolve()))
        return self._models[path]

    def _elements(
        self, model: Path, file: Path, copies: int, within: tuple[Path, ...], included: set[Path]
    ) -> list[_Element]:
        elements, within = [], (*within, file.resolve())
        for element in _Elements(file, copies).found:
            elements.append(element)
            if element.tag == "include" and "file" in element.attributes:
                other = self._named_by(element, model, within)
                if other and other not in included:  # MuJoCo refuses a second time
                    included.add(other)
                    self._included_at[element.line] = other
                    elements += self._elements(model, other, element.copies, within, included)
        return elements

    def _count(
        self, model: Path, elements: list[_Element], within: tuple[Path, ...]
    ) -> Counter[str]:
        attachable = {
            element.attributes.get("name"): self._model(other, within)
            for element in elements
            if element.tag == "model"
            and element.attributes.get("file", "").lower().endswith(".xml")
            and (other := self._named_by(element, model, within))
        }
        total = Counter[str]()
        for element in elements:
            _check_sizes(element)
            made = Counter({element.tag: 1})
            if element.tag == "attach":
                made += attachable.get(element.attributes.get("model"), Counter())
            elif element.tag == "flexcomp":
                made["body"] += math.prod(element.counts("count")[:3])
            elif element.tag == "size":
                made["key"] += element.number("nkey")
            total.update({tag: count * element.copies for tag, count in made.items()})
            element.check("bodies", total["body"], limits.ROBOT_BODIES)
            element.check("elements", total.total(), limits.ROBOT_ELEMENTS)
        return total

    def _named_by(self, element: _Element, model: Path, within: tuple[Path, ...]) -> Path | None:
        """The XML file of an <include> or a <model>."""
        written = element.attributes["file"]
        places = [folder / _as_path(written) for folder in (model.parent, element.file.parent)]
        found = self._find(places, self._as_current)
        if found and found.resolve() in within:
            cause = f"{written!r} leads back to this file, so it would hold itself"
            raise fault(element.file, cause, element.line)
        element.check("files, each inside the last,", len(within), limits.NESTING)
        return found

    def _find_assets(self, model: Path, elements: list[_Element]) -> None:
        compiler = {k: v for e in elements if e.tag == "compiler" for k, v in e.attributes.items()}
        for element in elements:
            if element.tag not in _ASSET_FOLDERS:
                continue
            folder = _as_path(compiler.get(_ASSET_FOLDERS[element.tag], compiler.get("assetdir")))
            for attribute, written in element.attributes.items():
                if attribute.startswith("file") and written:  # a cube's texture has six
                    name = _as_path(written)
                    name = Path(name.name) if compiler.get("strippath") == "true" else name
                    places = [model.parent / folder / name, element.file.parent / name]
                    is_obj = name.suffix.lower() == ".obj"
                    found = self._find(places, as_plain_utf8 if is_obj else None)
                    if found and is_obj:
                        _check_obj(found)

    def _find(self, places: list[Path], rewrite: _Rewrite | None) -> Path | None:
        for place in places:
            if found := in_any_case(place):
                self._take(place, found, rewrite)
                return found
        self.missing.append(places[0])
        return None

    def _take(self, place: Path, file: Path, rewrite: _Rewrite | None) -> None:
        check_readable(file)
        self.files.append(file.absolute())
        plain = rewrite(file) if rewrite else None
        if plain is not None or place != file:
            self._stand_ins[place.absolute()] = plain or file.read_bytes()

    def _as_current(self, file: Path) -> bytes | None:
        text, obsolete = current_text(read_text(file))
        self.obsolete |= obsolete
        return text.encode() if obsolete else as_plain_utf8(file)


def _as_path(written: str | None) -> Path:
    return Path((written or "").replace("\\", "/"))


def _check_obj(file: Path) -> None:
    """Refuse an OBJ with decimal commas. MuJoCo would drop the fractions, and distort the mesh."""
    text = read_text(file)
    if found := _DECIMAL_COMMA.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise fault(file, "a vertex has a decimal comma, where OBJ takes a point", line)


def _check_sizes(element: _Element) -> None:
    """Check the size of an asset that is generated from a few numbers, and not read from a file."""
    count, numbers = element.number, 0
    if element.tag == "hfield":
        numbers = count("nrow") * count("ncol")
    elif element.tag == "texture" and "builtin" in element.attributes:
        is_flat = element.attributes.get("type") == "2d"
        numbers = count("width") * (count("height") if is_flat else 6 * count("width"))
    elif element.tag == "mesh" and "builtin" in element.attributes:
        numbers = _NUMBERS_OF_A_GRID_POINT * count("params") ** 2
    elif element.tag == "numeric":
        numbers = count("size")
    elif element.tag == "size":
        numbers = sum(count(name) for name in element.attributes if name.startswith("nuser"))
        if memory := _MEMORY.fullmatch(element.attributes.get("memory", "")):
            size = int(memory[1]) * 1024 ** " KMGTPE".index(memory[2].upper() or " ")
            element.check("bytes of memory", size, limits.MUJOCO_BYTES)
    element.check(f"numbers in <{element.tag}>", numbers, limits.ROBOT_NUMBERS)
