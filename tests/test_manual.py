"""The manual's examples run, its tables of cures are true, and its links lead somewhere."""

import io
import json
import re
import shlex
from importlib import import_module
from pathlib import Path

import pytest

from steelviz.cli.main import execute

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(DOCS.rglob("*.md"))]


def text(page):
    return page.read_text(encoding="utf-8")


def examples(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", text(page), re.DOTALL | re.MULTILINE)


def named(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def run_commands(block):
    """A comment may give the status. Lines that start other programs are left out."""
    for line in block.splitlines():
        program, *arguments = shlex.split(line, comments=True) or [""]
        if program in ("steelviz", "scripts/run") and arguments:
            status = re.search(r"# exits with (\d)", line)
            assert execute(arguments, io.StringIO()) == (int(status[1]) if status else 0), line


@named([page for page in PAGES if examples(page)])
def test_the_examples_of_a_page_run_in_order(page, tmp_path, monkeypatch):
    """A Python example that opens with `# NAME.py` is that file, for the commands to use."""
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "manual"}
    for language, block in examples(page):
        if language == "sh":
            run_commands(block)
        elif file := re.match(r"# (\w+\.py)\n", block):
            Path(file[1]).write_text(block, encoding="utf-8")
        else:
            exec(compile(block, page.name, "exec"), names)


@named([DOCS / "guides" / "loop-opens.md", DOCS / "guides" / "stack-sinks.md"])
def test_a_guides_table_of_cures_is_current(page):
    [command] = re.findall(r"by `steelviz (.*) --set \.\.\.`", text(page))
    [metric] = re.findall(r"^\| settings \| `(\w+)`", text(page), re.MULTILINE)
    lines = re.findall(r"^\| (`\w+=.*?`) \| ([\d.]+) \|", text(page), re.MULTILINE)
    assert len(lines) >= 4
    for settings, figure in lines:
        out = io.StringIO()
        flags = [f"--set={setting}" for setting in re.findall(r"`(.*?)`", settings)]
        execute([*command.split(), *flags, "--json"], out)
        [variant] = json.loads(out.getvalue())["variants"]
        # The tables give two digits.
        assert variant["metrics"][metric]["max"] == pytest.approx(float(figure), rel=0.05), settings


def anchors(page):
    headings = re.findall(r"^#+ (.*)", text(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@named(PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\(docs/([\w/-]+\.md)", text(ROOT / "README.md")))
    assert listed == {page.relative_to(DOCS).as_posix() for page in DOCS.rglob("*.md")}


def test_the_python_apis_names_exist():
    table = text(DOCS / "reference" / "python.md").partition("## The rest")[2]
    lines = re.findall(r"^\| `([\w.]+)` \| (.*?) \|", table, re.MULTILINE)
    assert len(lines) > 10
    for module, names in lines:
        assert set(re.findall(r"`(\w+)`", names)) <= set(dir(import_module(module))), module
