"""`check` and `sweep` cover all of a script, and only running it again makes a fix."""

import io
import json
import runpy
from types import SimpleNamespace

import pytest

from script_files import DT, PD_ARM, G, write_script
from steelviz.analysis.findings import Cancelled, Figure, Finding, Severity, check_run
from steelviz.analysis.rerun import ScriptCall, confirm_by_rerun, confirming
from steelviz.analysis.rerun.call import Measured, RerunOutcome
from steelviz.analysis.rerun.launch import run_again
from steelviz.cli.main import execute
from steelviz.sources.opening import open_source
from steelviz.sources.scripts import script

SUNKEN = "Sim(box(0.01)).step(200, 0.02)"  # it starts 4 cm inside the ground


@pytest.fixture
def steelviz(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(line):
        out = io.StringIO()
        status = execute(line.split(), out)
        document = json.loads(out.getvalue()) if "--json" in line and status != 2 else {}
        found = {finding["code"]: finding for finding in document.get("findings", ())}
        err = capfd.readouterr().err
        return SimpleNamespace(
            status=status, out=out.getvalue(), err=err, document=document, found=found
        )

    return call


def processes(folder):
    return (folder / "processes").read_text().split()


def test_every_step_is_judged_whatever_the_budget(steelviz, tmp_path, monkeypatch):
    monkeypatch.setattr(script, "BUDGET", 20_000)
    path = write_script(tmp_path, SUNKEN)
    outcome = steelviz("check script.py --json")
    assert (outcome.status, outcome.found["start-overlap"]["step"]) == (1, 0)
    assert outcome.found["start-overlap"]["figure"]["value"] == pytest.approx(40.0, rel=1e-3)
    assert "steps-not-judged" not in outcome.found

    [run] = open_source(str(path))  # as in the window, where it has been played and not judged
    [finding] = [each for each in check_run(run) if each.code == "steps-not-judged"]
    assert finding.severity is Severity.WARNING
    assert f"Steps 0 to {run.timeline.first - 1} " in finding.message
    assert steelviz("sweep script.py --vary iterations=2,4").status == 2


def test_steps_that_history_has_dropped_are_swept_and_judged(steelviz, tmp_path, monkeypatch):
    monkeypatch.setattr(script, "BUDGET", 200_000)
    [run] = open_source(str(write_script(tmp_path, SUNKEN)))
    assert run.timeline.first > 0
    codes = [finding.code for finding in check_run(run, fixes=False)]
    assert "start-overlap" in codes and "steps-not-judged" not in codes
    [trial] = steelviz("sweep script.py --json --vary iterations=4").document["trials"]
    assert trial["error"] == pytest.approx(40.0, rel=1e-3)


def test_a_breakpoint_fires_at_its_step_whatever_the_budget(steelviz, tmp_path, monkeypatch):
    monkeypatch.setattr(script, "BUDGET", 20_000)
    write_script(tmp_path, "Sim(box(100.0)).step(400)")
    for speed in (0.1, 12.0):
        [variant] = steelviz(f"run script.py --json --break speed(box)>{speed}").document[
            "variants"
        ]
        assert variant["stopped"]["step"] == int(speed / (G * DT))


def test_every_solver_is_judged(steelviz, tmp_path, monkeypatch):
    body = (
        "Sim(box()).step(3)\ns = Sim(box())\ns.step(5)\ns.control.joint_f.fill_(np.nan)\ns.step(3)"
    )
    write_script(tmp_path, body)
    outcome = steelviz("check script.py --json")
    blow_up = outcome.found["blow-up"]
    assert (outcome.status, blow_up["variant"], blow_up["worst_step"]) == (1, "solver 1", 5)
    assert "Nothing is wrong" not in steelviz("check script.py").out
    assert steelviz("check script.py --variant 0").status == 0

    steelviz("run script.py --save s.steelviz")
    outcome = steelviz("check s.steelviz --json")
    assert (outcome.status, outcome.found["blow-up"]["variant"]) == (1, "solver 1")
    assert steelviz("check s.steelviz --variant 0").status == 0

    monkeypatch.setattr(script.limits, "RUNS", 1)
    outcome = steelviz("check script.py --json")
    assert outcome.status == 1
    assert "--variant 1" in outcome.found["steps-not-judged"]["message"]


@pytest.mark.parametrize(("solvers", "status"), [(2, 0), (3, 1)])
def test_a_solver_left_out_after_many_have_ended_is_named(
    steelviz, tmp_path, monkeypatch, solvers, status
):
    monkeypatch.setattr(script, "_GRACES", 2)
    write_script(tmp_path, f"for _ in range({solvers}): Sim(box()).step(9)")
    outcome = steelviz("check script.py --json --seconds 0.025")
    assert outcome.status == status
    assert ["--variant 2" in each["message"] for each in outcome.found.values()] == [True] * status


@pytest.mark.parametrize("steps", [1, 10])
def test_a_script_that_raises_has_no_clean_trial(steelviz, tmp_path, steps):
    write_script(tmp_path, f"Sim(box()).step({steps})\n{{}}['gain']")
    assert steelviz("run script.py --save s.steelviz").status == 1
    for source in ("script.py", "s.steelviz"):
        outcome = steelviz(f"check {source} --json")
        assert (outcome.status, outcome.found["scene-failed"]["step"]) == (1, steps)
        outcome = steelviz(f"sweep {source} --json --vary iterations=2,4")
        assert (outcome.status, outcome.document["cheapest_clean"]) == (1, None)
        for trial in outcome.document["trials"]:
            assert (trial["error"], trial["warnings"]) == (None, ["scene-failed"])


def test_a_replay_only_suggests_and_runs_the_script_once(steelviz, tmp_path):
    write_script(tmp_path, PD_ARM)
    finding = steelviz("check script.py --json").found["stiff-gain"]
    assert (finding["fix"], finding["figure_after_fix"]) == (None, None)
    assert list(finding["suggestion"]) == ["joint:shoulder:armature"]
    assert len(processes(tmp_path)) == 1
    text = steelviz("check script.py").out
    assert "Suggestion: --set joint:shoulder:armature" in text
    assert "tried" not in text.lower() and "Fix" not in text

    steelviz("run script.py --save s.steelviz")
    assert steelviz("check s.steelviz --json").found["stiff-gain"]["fix"] is None
    assert steelviz("check s.steelviz --rerun").status == 2


@pytest.mark.parametrize("dt", [DT / 2, 0.0025])
def test_smaller_steps_under_the_same_controller_are_no_cure(steelviz, tmp_path, dt):
    write_script(tmp_path, PD_ARM)
    assert "stiff-gain" in steelviz(f"check script.py --json --no-fixes --set dt={dt}").found


def test_a_fix_from_a_rerun_brings_the_arm_to_rest(steelviz, tmp_path):
    path = write_script(tmp_path, PD_ARM)
    finding = steelviz("check script.py --json --rerun").found["stiff-gain"]
    assert finding["suggestion"] is None
    assert len(set(processes(tmp_path))) == 3  # this one, one with no change and one with the fix
    alone = runpy.run_path(str(path), {"ARMATURE": finding["fix"]["joint:shoulder:armature"]})
    assert alone["state"].joint_qd.numpy()[0] == pytest.approx(0.0, abs=1e-3)
    assert alone["state"].joint_q.numpy()[0] == pytest.approx(0.5, abs=1e-3)


def test_a_sweep_with_rerun_has_the_controller_in_the_loop(steelviz, tmp_path):
    write_script(tmp_path, PD_ARM)
    replayed = steelviz("sweep script.py --json --vary joint:*:armature=0.02").document
    assert replayed["replayed"]
    assert replayed["trials"][0]["warnings"] == ["stiff-gain", "action-chatter"]  # as recorded
    result = steelviz("sweep script.py --json --rerun --vary joint:*:armature=0.02").document
    assert [trial["warnings"] for trial in result["trials"]] == [[]]
    assert (result["cheapest_clean"], result["replayed"]) == ({"joint:*:armature": 0.02}, False)
    assert len(set(processes(tmp_path))) == 3


@pytest.mark.parametrize(
    ("unchanged", "changed", "is_fixed"),
    [
        ([5.0], [0.0], True),  # it repeats itself
        ([0.0], [0.0], False),  # the fault has gone by itself
        ([4.0, 0.0], [0.0, 0.0], False),
        ([4.0, 6.0], [0.0, 3.0], False),
        ([4.0, 6.0, 7.0], [0.0, 0.0, 0.0], True),
    ],
)
def test_an_unseeded_script_does_not_cure_itself(monkeypatch, unchanged, changed, is_fixed):
    """Each number is the depth in one run, with no change or with the remedy."""

    def run(call, *_):
        depth = next(depths[bool(call.settings)])
        severity = Severity.WARNING if depth else None
        return RerunOutcome({"penetration": Measured(severity, Figure("depth", depth))})

    depths = iter(unchanged), iter(changed)
    monkeypatch.setattr(confirming, "run_again", run)
    finding = Finding(
        code="penetration",
        severity=Severity.WARNING,
        figure=Figure("depth", 5.0),
        remedies=({"iterations": 24},),
        title="",
        message="",
        step=0,
        time=0.0,
        worst_step=0,
    )
    [confirmed] = confirm_by_rerun(ScriptCall("script.py"), [finding])
    assert (confirmed.fix is not None) == is_fixed


def test_a_rerun_that_is_cancelled_ends_its_script(tmp_path):
    def cancel(*_):
        if (tmp_path / "begun").exists():
            raise Cancelled

    body = """
    from pathlib import Path
    try:
        Path(sys.argv[1], "begun").touch()
        while True:
            pass
    finally:
        Path(sys.argv[1], "ended").touch()
    """
    with pytest.raises(Cancelled):
        run_again(ScriptCall(str(write_script(tmp_path, body)), [str(tmp_path)]), "", cancel)
    assert (tmp_path / "ended").exists()
