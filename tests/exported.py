"""Exports a file as a user would, from the command line."""

import difflib
import io
import json

from steelviz.cli.main import execute


def command(source, *flags, **settings):
    """Return the exit status and what was printed."""
    sets = [word for name, value in settings.items() for word in ("--set", f"{name}={value}")]
    out = io.StringIO()
    return execute(["export", str(source), *map(str, flags), *sets], out), out.getvalue()


def export(source, target, settings, *flags):
    """Return the JSON of an export that has passed its own check."""
    where = ("--replace",) if target is None else ("-o", target)
    status, text = command(source, "--json", *where, *flags, **settings)
    assert text, "it was refused"
    report = json.loads(text)
    assert (status, report["check"]["passed"]) == (0, True), (report["check"], report["difference"])
    return report


def left_out(report):
    return {each["name"] for each in report["left_out"]}


def changed_lines(old, new):
    """Return the lines that went and those that came, as bytes with their ends."""
    before, after = (data.splitlines(keepends=True) for data in (old, new))
    blocks = [
        b for b in difflib.SequenceMatcher(None, before, after).get_opcodes() if b[0] != "equal"
    ]
    return (
        [line for _, a, b, _, _ in blocks for line in before[a:b]],
        [line for _, _, _, a, b in blocks for line in after[a:b]],
    )
