"""An XML file as a tree that keeps every character, so that an edit changes nothing else.

XML libraries rewrite quotes, entities and the spaces within tags, and refuse files that MuJoCo
and ROS read. The importer has accepted the file by now, so nothing is checked here.
"""

import codecs
import copy
import html
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from xml.sax.saxutils import escape

import charset_normalizer

_TOKEN = re.compile(
    r"<!--.*?-->|<!\[CDATA\[.*?\]\]>|<\?.*?\?>|<![^\[>]*(?:\[.*?\]\s*)?>"
    r"|(?P<end></[^>]*>)|<(?P<tag>[^\s<>/]+)(?:[^>\"']|\"[^\"]*\"|'[^']*')*>|[^<]+|<",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""\s*([^\s=<>"']+)\s*=\s*(["'])(.*?)\2""", re.DOTALL)
_LINE_END = re.compile(r"\r\n|\r|\n")
_INDENT = re.compile(r"[\r\n]([ \t]*)\Z")
_WORD = re.compile(r"\S+")
_WIDE = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
_BOM = "\ufeff"


@dataclass(eq=False)
class Node:
    tag: str
    head: str = ""  # the start tag, as it is written
    children: list["Node | str"] = field(default_factory=list)
    tail: str = ""  # the end tag, if it has one
    parent: "Node | None" = None

    def __str__(self) -> str:
        return self.head + self.inner + self.tail

    @property
    def inner(self) -> str:
        return "".join(map(str, self.children))

    @property
    def attributes(self) -> dict[str, str]:
        return {found[1]: html.unescape(found[3]) for found in _ATTRIBUTE.finditer(self.head)}

    def get(self, name: str, default: str = "") -> str:
        return self.attributes.get(name, default)

    def all(self, *tags: str) -> list["Node"]:
        """Return the child elements, or those with one of these tags."""
        nodes = (child for child in self.children if isinstance(child, Node))
        return [node for node in nodes if not tags or node.tag in tags]

    def find(self, tag: str) -> "Node | None":
        return next(iter(self.all(tag)), None)

    def walk(self) -> Iterator["Node"]:
        """Yield all the elements within this one, in the file's order."""
        for child in self.all():
            yield child
            yield from child.walk()

    def set(self, name: str, value: str) -> None:
        text, found = _escaped(value), list(_ATTRIBUTE.finditer(self.head))
        if own := next((each for each in found if each[1] == name), None):
            self.head = self.head[: own.start(3)] + text + self.head[own.end(3) :]
        else:
            at, quote = (found[-1].end(), found[-1][2]) if found else (len(self.tag) + 1, '"')
            self.head = f"{self.head[:at]} {name}={quote}{text}{quote}{self.head[at:]}"

    def set_words(self, name: str, words: Mapping[int, str], others: list[str]) -> None:
        """Set some words of a list. `others` fill it up, where it is shorter than they are."""
        text = self.get(name)
        missing = others[len(text.split()) :]
        text = " ".join([text.rstrip(), *missing]).strip() if missing else text
        places = iter(range(len(text)))
        self.set(name, _WORD.sub(lambda word: words.get(next(places), word[0]), text))

    def unset(self, *names: str) -> None:
        self.head = _ATTRIBUTE.sub(lambda found: "" if found[1] in names else found[0], self.head)

    def set_text(self, text: str) -> None:
        self._open()
        self.children = [_escaped(text)]

    def rename(self, tag: str) -> None:
        self.head, self.tail = (end.replace(self.tag, tag, 1) for end in (self.head, self.tail))
        self.tag = tag

    def child(self, tag: str) -> "Node":
        """Return the first child with this tag, which is added if there is none."""
        return self.find(tag) or self.add(tag)

    def add(
        self, tag: str, attributes: Mapping[str, str] | None = None, *, first: bool = False
    ) -> "Node":
        node = Node(tag, f"<{tag}/>")
        for name, value in (attributes or {}).items():
            node.set(name, value)
        return self.insert(node, first=first)

    def insert(self, node: "Node", *, first: bool = False) -> "Node":
        """Add a child, on a line of its own wherever the others have theirs."""
        if not self.children and self.indent is not None:
            self.children = [self.line_end + self.indent]
        self._open()
        node.parent = self
        breaks = [at for at, child in enumerate(self.children) if _indent_after(child) is not None]
        if not breaks:
            self.children.insert(0 if first else len(self.children), node)
            return node
        own = next((child.indent for child in self.all() if child.indent is not None), None)
        indent = (self.indent or "") + self._indent_step() if own is None else own
        is_closed_below = breaks[-1] == len(self.children) - 1
        at = breaks[0] if first else len(self.children) - is_closed_below
        self.children[at:at] = [self.line_end + indent, node]
        return node

    def remove(self) -> None:
        """Take this element out, and its line too if that holds nothing else."""
        assert self.parent is not None
        siblings = self.parent.children
        at = siblings.index(self)
        ends_line = _LINE_END.match("".join(map(str, siblings[at + 1 : at + 2])).lstrip(" \t"))
        if self.indent is not None and ends_line:
            siblings[at - 1] = re.sub(r"(\r\n|\r|\n)[ \t]*\Z", "", str(siblings[at - 1]))
        del siblings[at]

    def replace_with(self, parts: list["Node | str"]) -> None:
        assert self.parent is not None
        at = self.parent.children.index(self)
        self.parent.children[at : at + 1] = parts
        for part in parts:
            if isinstance(part, Node):
                part.parent = self.parent

    def copy(self) -> "Node":
        return parse(str(self)).all()[0]

    @property
    def indent(self) -> str | None:
        """The spaces before it, or None if it does not begin a line."""
        if self.parent is None or not self.parent.tag:
            return ""
        at = self.parent.children.index(self)
        return _indent_after(self.parent.children[at - 1]) if at else None

    @property
    def line_end(self) -> str:
        texts = (child for child in self.children if isinstance(child, str))
        if found := next(filter(None, map(_LINE_END.search, texts)), None):
            return found[0]
        return self.parent.line_end if self.parent else "\n"

    def _indent_step(self) -> str:
        outer, own = self.parent.indent if self.parent else None, self.indent
        return (own.removeprefix(outer) if own and outer is not None else "") or "  "

    def _open(self) -> None:
        if not self.tail:
            self.head, self.tail = self.head[:-2].rstrip() + ">", f"</{self.tag}>"


class XmlFile:
    def __init__(self, path: Path, content: bytes) -> None:
        self.path, self.content = path, content
        self._encoding = _encoding_of(content)
        self.as_read = content.decode(self._encoding)
        self.tree = parse(self.as_read)

    @property
    def root(self) -> Node:
        return self.tree.all()[0]

    @property
    def text(self) -> str:
        return self.tree.inner

    @property
    def is_changed(self) -> bool:
        return self.text != self.as_read

    def copy(self) -> "XmlFile":
        twin = copy.copy(self)
        twin.tree = parse(self.text)
        return twin

    def encoded(self, text: str | None = None) -> bytes:
        return (self.text if text is None else text).encode(self._encoding, "xmlcharrefreplace")


def parse(text: str) -> Node:
    """Return a node with no tag, which holds the whole text."""
    top = inner = Node("")
    for token in _TOKEN.finditer(text):
        if token["tag"]:
            node = Node(token["tag"], token[0], parent=inner)
            inner.children.append(node)
            inner = inner if token[0].endswith("/>") else node
        elif token["end"] and inner.parent is not None:
            inner.tail, inner = token[0], inner.parent
        else:
            inner.children.append(token[0])
    return top


def with_line_ends(text: str, line_end: str) -> str:
    return _LINE_END.sub(line_end, text)


def _indent_after(child: Node | str) -> str | None:
    found = _INDENT.search(child) if isinstance(child, str) and child.isspace() else None
    return found[1] if found else None


def _escaped(text: str) -> str:
    return escape(text, {'"': "&quot;", "'": "&apos;"})


def _encoding_of(content: bytes) -> str:
    """Return an encoding that gives these very bytes back, with any byte order mark as text."""
    marked = [name for name in _WIDE if content.startswith(_BOM.encode(name))]
    for known in (*marked, "utf-8", ""):
        with suppress(UnicodeError, LookupError):
            name = known or charset_normalizer.detect(content[:1000])["encoding"] or ""
            if content.decode(name).encode(name) == content:
                return codecs.lookup(name).name
    return "latin-1"
