"""The manual's Markdown pages, as HTML to show and as sections to search."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import urljoin, urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token

from steelviz.workbench.manual_files import manual_root
from steelviz.workbench.shell.help_pages import FRONT_PAGE
from steelviz.workbench.text.search import matches

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")
_EXCERPT = 70  # characters


@dataclass(frozen=True)
class Section:
    page: str  # its path from the manual's root
    page_title: str
    heading: str
    anchor: str
    text: str

    @property
    def place(self) -> str:
        return f"{self.page}#{self.anchor}"

    def excerpt(self, query: str) -> str:
        """Return the words around the query's first one, or else the section's first words."""
        found = self.text.casefold().find(query.casefold().split()[0])
        start = self.text.rfind(" ", 0, max(found - _EXCERPT // 3, 0)) + 1
        return ("…" if start else "") + self.text[start : start + _EXCERPT] + "…"


@dataclass(frozen=True)
class Page:
    html: str  # its links and pictures have absolute addresses
    sections: tuple[Section, ...]
    links: tuple[str, ...]  # the pages that it leads to

    @property
    def title(self) -> str:
        return self.sections[0].heading


class Manual:
    def __init__(self, root: Path) -> None:
        self._base = root.resolve().as_uri() + "/"
        paths = root / FRONT_PAGE, *sorted(root.glob("docs/**/*.md")), *sorted(root.glob("C*.md"))
        texts = {p.relative_to(root).as_posix(): p.read_text(encoding="utf-8") for p in paths}
        self._names = frozenset(texts)
        pages = {name: self._read(name, text) for name, text in texts.items()}
        # The front page ends with a table of all pages, so a page's last mention gives its order.
        listed = reversed(dict.fromkeys(reversed(pages[FRONT_PAGE].links)))
        self.pages = {name: pages[name] for name in (FRONT_PAGE, *listed, *pages)}

    def address(self, place: str) -> str:
        """Return the file URL of a page, or of `page#anchor`."""
        return urljoin(self._base, place)

    def page_at(self, address: str) -> str | None:
        name = address.partition("#")[0].removeprefix(self._base)
        return name if name in self._names else None

    def search(self, query: str) -> list[Section]:
        """Return the sections with every word: first by their headings, then by frequency."""

        def rank(section: Section) -> tuple[bool, bool, int, int]:
            text = section.text.casefold()
            return (
                not matches(query, section.heading),
                not matches(query, section.heading, section.page_title),
                -text.replace("_", " ").count(" ".join(words)),
                -min(text.count(word) for word in words),
            )

        if not (words := query.casefold().split()):
            return []
        sections = (section for page in self.pages.values() for section in page.sections)
        return sorted((s for s in sections if matches(query, s.heading, s.text)), key=rank)

    def _read(self, name: str, markdown: str) -> Page:
        tokens = _MARKDOWN.parse(markdown)
        sections = tuple(_sections(name, tokens))
        headings = (tokens[i + 1] for i, token in enumerate(tokens) if token.type == "heading_open")
        for heading, section in zip(headings, sections, strict=True):
            mark = Token("html_inline", "", 0, content=f'<a name="{section.anchor}"></a>')
            heading.children = [mark, *(heading.children or ())]
        links = []
        for part in (part for token in tokens for part in token.children or ()):
            if part.type == "image":
                part.attrs["src"] = urljoin(self.address(name), str(part.attrs["src"]))
            elif part.type == "link_open":
                address = urljoin(self.address(name), str(part.attrs.pop("href")))
                if page := self.page_at(address):
                    links.append(page)
                if page or urlsplit(address).scheme in ("http", "https"):  # no source is shipped
                    part.attrs["href"] = address
        html = _MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {})
        return Page(html.replace("\n</code></pre>", "</code></pre>"), sections, tuple(links))


@cache
def the_manual() -> Manual:
    return Manual(manual_root())


def _sections(page: str, tokens: list[Token]) -> Iterator[Section]:
    """The anchors are those that GitHub gives, so that the pages' links work in both."""
    starts = [index for index, token in enumerate(tokens) if token.type == "heading_open"]
    seen: Counter[str] = Counter()
    for start, end in zip(starts, [*starts[1:], len(tokens)], strict=True):
        heading = _words(tokens[start + 1])
        slug = re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
        anchor = f"{slug}-{seen[slug]}" if seen[slug] else slug
        seen[slug] += 1
        text = " ".join(" ".join(map(_words, tokens[start + 2 : end])).split())
        yield Section(page, _words(tokens[starts[0] + 1]), heading, anchor, text)


def _words(token: Token) -> str:
    if token.children is None:
        return " " if token.type == "softbreak" else token.content
    return "".join(map(_words, token.children))
