"""Checks of a range, and the search for fixes in a run whose fault comes late."""

import io
import json

import pytest

from steelviz.analysis.findings import check_run, try_fixes
from steelviz.cli.main import execute
from steelviz.sim.data.time_range import parse_moment, parse_range
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from toys import add_cube, at, resting, toy

DT = 1 / 60
TUNNEL = ["check", "speculative-contacts", "--json"]  # its ball goes through in step 8


def with_a_waiting_cube(values):
    builder = resting(values)
    add_cube(builder, "late", at(1.0, 0.0, 0.5))
    return builder


def drop_late(stage):
    """Hold a second cube in the air until 9 s. Once it has landed, the rows of both don't fit."""
    if stage.time < 9.0:
        stage.write("joint_q", 9, 0.5)
        stage.write("joint_qd", 8, 0.0)


@pytest.mark.parametrize(
    ("text", "moment"),
    [("1200", 1200), ("step 12,345", 12345), ("2.5", 2.5), ("3 s", 3.0), ("40ms", 0.04)],
)
def test_a_moment_is_a_step_or_a_time(text, moment):
    assert (parse_moment(text), type(parse_moment(text))) == (moment, type(moment))


@pytest.mark.parametrize("text", ["", "-3", "2,5s", "nan", "1e99", "9" * 5000], ids=len)
def test_other_text_is_refused(text):
    with pytest.raises(InputError, match="neither a step"):
        parse_moment(text)


def test_a_unit_at_the_end_of_a_range_holds_for_both_ends():
    assert [repr(parse_range(text)) for text in ("2:3s", "2 to 30")] == ["(2.0, 3.0)", "(2, 30)"]


def test_the_command_judges_only_its_range_and_tells_a_fix_ahead_of_its_report(capsys):
    def codes(*flags):
        execute([*TUNNEL, *flags], out := io.StringIO())
        return [finding["code"] for finding in json.loads(out.getvalue())["findings"]]

    assert codes("--range", "0:5") == codes("--range", "20:30") == []
    assert codes("--range", "4:20") == ["tunnelling"]
    assert "fix for tunnelling: --set" in capsys.readouterr().err
    assert execute([*TUNNEL, "--range", "20:4"], io.StringIO()) == 2
    assert "must end after" in capsys.readouterr().err


@pytest.mark.parametrize("budget", [0, 2**28], ids=["no history", "history"])
def test_a_late_fault_gets_a_suggestion_before_any_full_trial_and_then_its_fix(budget):
    scene = toy(with_a_waiting_cube, on_step=drop_late, seconds=11.0)
    settings = {"dt": DT, "free_body_constraint_max": 10}
    run = Run(scene, 0, settings, "cpu", budget=budget)
    found = check_run(run, round(11.0 / DT), fixes=False)
    found = [finding for finding in found if finding.code == "rows-dropped"]
    assert 9.0 < found[0].time < 9.5
    story, done = [], []

    def progress(what, part, total):
        story.append(what.split()[0])
        done.append(part / total)

    def offer(findings):
        story.append("fix" if findings[0].fix else "suggestion" * bool(findings[0].suggestion))

    (cured,) = try_fixes(run, found, progress=progress, offer=offer)
    told = [word for word in dict.fromkeys(story) if word != "Going"]
    assert told == ["Previewing", "suggestion", "Trying", "fix"]
    assert ("Going" in story) == (budget == 0)
    assert done == sorted(done) and done[0] < done[-1] <= 1.0
    assert cured.suggestion is None
    again = Run(scene, 0, settings | dict(cured.fix.settings), "cpu")
    again.advance(round(11.0 / DT))
    assert not again.overflow
