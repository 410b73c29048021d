import re

import pytest

from steelviz.workbench.shell.help_pages import FRONT_PAGE, JOB_PAGE, PANEL_PAGES, WINDOW_PAGE
from steelviz.workbench.shell.manual import Manual, the_manual
from steelviz.workbench.shell.panel_list import PANELS


def test_every_panel_has_a_page_and_each_page_and_anchor_exists():
    assert PANEL_PAGES.keys() >= PANELS.keys()
    for place in (FRONT_PAGE, WINDOW_PAGE, JOB_PAGE, *PANEL_PAGES.values()):
        page, _, anchor = place.partition("#")
        assert page in the_manual().pages, place
        assert not anchor or f'<a name="{anchor}">' in the_manual().pages[page].html, place


def test_every_link_leads_to_its_anchor_and_no_picture_is_on_the_web():
    manual = the_manual()
    for name, page in manual.pages.items():
        for address, anchor in re.findall(r'href="(file:[^"#]*)#([^"]+)"', page.html):
            target = manual.pages[manual.page_at(address)]
            assert anchor in [section.anchor for section in target.sections], (name, anchor)
        for address in re.findall(r'<img src="([^"]*)"', page.html):
            assert address.startswith(manual.address("docs/")), name  # what a wheel carries


@pytest.fixture
def small(tmp_path):
    root = tmp_path / "bras é #1"
    (root / "docs" / "guides").mkdir(parents=True)
    for name, text in {
        "README.md": "# Front\n[b](docs/b.md) [a](docs/guides/a.md) [b](docs/b.md) [x](x.py)",
        "docs/guides/a.md": "# A\nA slip, a slip.\n## Use `dt`\n[up](../b.md#slip)\n## Use `dt`",
        "docs/b.md": "# B\nOne slip of a <pair>.\n```sh\n# no heading\n```\n## Slip\nNothing.",
    }.items():
        (root / name).write_text(text)
    return Manual(root)


def test_pages_are_read_as_github_shows_them(small):
    assert list(small.pages) == ["README.md", "docs/guides/a.md", "docs/b.md"]
    guide = small.pages["docs/guides/a.md"]
    assert [section.anchor for section in guide.sections] == ["a", "use-dt", "use-dt-1"]
    assert f'href="{small.address("docs/b.md#slip")}"' in guide.html
    assert "&lt;pair&gt;" in small.pages["docs/b.md"].html
    assert "x.py" not in small.pages["README.md"].html


def test_a_search_puts_headings_first_and_needs_every_word(small):
    places = [section.place for section in small.search("SLIP")]
    assert places == ["docs/b.md#slip", "docs/guides/a.md#a", "docs/b.md#b"]
    assert [section.place for section in small.search("pair slip")] == ["docs/b.md#b"]
    assert small.search("  ") == small.search("grasp") == []
