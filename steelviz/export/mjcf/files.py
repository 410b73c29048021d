"""An MJCF with the files that it includes, and its copy as one file in another place.

MuJoCo looks for an include or an asset from the top file's folder, and then from that of the file
which names it.
"""

from collections.abc import Iterator
from pathlib import Path

from steelviz.export.writer import path_from
from steelviz.export.xml_text import Node, XmlFile, with_line_ends
from steelviz.formats.files import read_whole
from steelviz.formats.lookup import in_any_case
from steelviz.formats.outputs import is_same_file

_FOLDERS = {"texture": "texturedir"} | dict.fromkeys(
    ("mesh", "hfield", "skin", "flexcomp"), "meshdir"
)


class MjcfFiles:
    def __init__(self, path: Path) -> None:
        self.top = XmlFile(path.absolute(), read_whole(path))
        self.folder = self.top.path.parent
        self.included: dict[Node, XmlFile] = {}  # by its <include>
        self._read_includes(self.top)

    def copy(self) -> "MjcfFiles":
        twin = MjcfFiles.__new__(MjcfFiles)
        twin.folder, twin.included = self.folder, {}

        def copied(file: XmlFile) -> XmlFile:
            new = file.copy()
            for old, own in zip(file.tree.walk(), new.tree.walk(), strict=True):
                if old in self.included:
                    twin.included[own] = copied(self.included[old])
            return new

        twin.top = copied(self.top)
        return twin

    @property
    def all(self) -> list[XmlFile]:
        return [self.top, *self.included.values()]

    def children(self, node: Node, *tags: str) -> list[Node]:
        """Return an element's children, with those of its includes in their places."""
        found = []
        for child in node.all():
            inner = self.included.get(child)
            found += self.children(inner.root) if inner else [child]
        return [child for child in found if not tags or child.tag in tags]

    def walk(self, node: Node | None = None) -> Iterator[Node]:
        for child in self.children(node or self.top.root):
            yield child
            yield from self.walk(child)

    def above(self, node: Node) -> list[Node]:
        """Return the elements around one, from the nearest."""
        includes = {file.root: include for include, file in self.included.items()}
        found = []
        while (parent := includes.get(node, node).parent) is not None and parent.tag:
            found += [] if parent in includes else [parent]
            node = parent
        return found

    def sections(self, tag: str) -> list[Node]:
        return self.children(self.top.root, tag)

    def members(self, section: str, *tags: str) -> list[Node]:
        return [node for each in self.sections(section) for node in self.children(each, *tags)]

    def last_section(self, tag: str) -> Node:
        """Return a section of the top file that no other follows, and so none overrules."""
        root, found = self.top.root, self.sections(tag)
        if found and found[-1].parent is root:
            return found[-1]
        return root.add(tag, first=not found and tag in ("compiler", "option"))

    def compiler(self, *names: str) -> str:
        """Return the value that the last <compiler> with one of these attributes gives."""
        given = (node.get(name) for node in self.sections("compiler") for name in names[::-1])
        return next(filter(None, reversed(list(given))), "")

    def set_compiler(self, name: str, value: str) -> None:
        holders = [node for node in self.sections("compiler") if name in node.attributes]
        is_own = bool(holders) and holders[-1].parent is self.top.root
        (holders[-1] if is_own else self.last_section("compiler")).set(name, value)

    def has(self, attribute: str) -> bool:
        return any(attribute in file.text for file in self.all)

    def moved(self, folder: Path) -> "MjcfFiles":
        """Return the files with the paths that they need once the top one is in this folder."""
        moved = self.copy()
        is_elsewhere = not is_same_file(folder, self.folder)
        moved._move_includes(moved.top, folder)
        for file in moved.all:
            if file is moved.top or moved.is_taken_in(file):
                moved._move_assets(file)
        for name in sorted(set(_FOLDERS.values())) if is_elsewhere else ():
            if any(_FOLDERS.get(node.tag) == name and _files_of(node) for node in moved.walk()):
                own = _as_path(self.compiler(name, "assetdir"))
                if not own.is_absolute():
                    way = path_from(folder, self.folder / own / "_")
                    moved.last_section("compiler").set(name, Path(way).parent.as_posix())
        return moved

    def is_taken_in(self, file: XmlFile) -> bool:
        """Whether a copy must hold an included file's text, since that file stays as it is."""
        inner = (self.included[node] for node in file.tree.walk() if node in self.included)
        return file.is_changed or any(map(self.is_taken_in, inner))

    def as_one(self) -> bytes:
        """Return the top file, with the text of each changed include in the place of its tag."""
        line_end = self.top.root.line_end

        def text(part: Node | str) -> str:
            if isinstance(part, str):
                return part
            if (file := self.included.get(part)) is None or not self.is_taken_in(file):
                return part.head + "".join(map(text, part.children)) + part.tail
            remarks = [each for each in map(str, file.tree.children) if each.startswith("<!--")]
            name = file.path.name.replace("--", "- -")
            lines = [f"<!-- from {name} -->", *remarks]
            inner = "\n".join(lines) + "".join(map(text, file.root.children))
            return with_line_ends(f"{inner}{part.indent or ''}<!-- end of {name} -->", line_end)

        return self.top.encoded(text(self.top.tree))

    def _read_includes(self, file: XmlFile) -> None:
        for node in file.tree.walk():
            if node.tag == "include" and (found := self._find(node, self.folder, file.path.parent)):
                self.included[node] = XmlFile(found, read_whole(found))
                self._read_includes(self.included[node])

    @staticmethod
    def _find(node: Node, *folders: Path) -> Path | None:
        places = (folder / _as_path(node.get("file")) for folder in folders)
        return next(filter(None, map(in_any_case, places)), None)

    def _move_includes(self, file: XmlFile, folder: Path) -> None:
        """Point each include and attached model at its file, where it would not be found."""
        named = [node for node in file.tree.walk() if node.tag in ("include", "model")]
        for node in named:
            if node in self.included:
                self._move_includes(self.included[node], folder)
        own = file.path.parent
        wanted = {node: found for node in named if (found := self._find(node, self.folder, own))}

        def is_lost(node: Node, *folders: Path) -> bool:
            found = self._find(node, *folders)
            return found is None or not is_same_file(found, wanted[node])

        stays = file is not self.top and not self.is_taken_in(file)
        if stays and not any(is_lost(node, folder, own) for node in wanted):
            return
        for node, found in wanted.items():
            is_inline = node in self.included and self.is_taken_in(self.included[node])
            if not is_inline and is_lost(node, folder):
                node.set("file", path_from(folder, found))

    def _move_assets(self, file: XmlFile) -> None:
        """Give a path from the assets' folder to each that was found beside its own file."""
        for node in file.tree.walk():
            for name, written in _files_of(node).items():
                folder = self.folder / _as_path(self.compiler(_FOLDERS[node.tag], "assetdir"))
                beside = in_any_case(file.path.parent / _as_path(written))
                if beside and not in_any_case(folder / _as_path(written)):
                    node.set(name, path_from(folder, beside) if folder.is_dir() else str(beside))


def _files_of(node: Node) -> dict[str, str]:
    """Return an asset's attributes that name a file. A cube's texture has six."""
    attributes = node.attributes if node.tag in _FOLDERS else {}
    return {name: value for name, value in attributes.items() if name.startswith("file") and value}


def _as_path(written: str) -> Path:
    return Path(written.replace("\\", "/"))
