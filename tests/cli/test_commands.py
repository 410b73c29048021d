import csv
import io
import json
import math
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from steelviz.cli.main import execute
from steelviz.sources import opening
from steelviz_scenes import SCENES, Variant
from toys import G, falling, toy


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def document(self):
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture
def steelviz(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(line):
        out = io.StringIO()
        status = execute(line.split(), out)
        stray, err = capfd.readouterr()
        assert stray == ""
        return Outcome(status, out.getvalue(), err)

    return call


@pytest.fixture
def blowing_up(monkeypatch):
    def poison(stage):
        print("a scene's own chatter")
        stage.write("body_f", (0, 0), math.nan if stage.step == 3 else 0.0)

    monkeypatch.setattr(opening, "SCENES", {"toy": toy(falling, on_step=poison)})


def as_a_program(*arguments, flags=()):
    """With no display, as on a server."""
    environment = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    command = [sys.executable, *flags, "-m", "steelviz", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    return Outcome(done.returncode, done.stdout, done.stderr)


def test_list_names_every_scene(steelviz):
    entries = steelviz("list --json").document
    assert [(entry["id"], entry["title"]) for entry in entries] == [
        (scene.id, scene.title) for scene in SCENES.values()
    ]
    assert set(SCENES) <= set(steelviz("list").out.split())


def test_run_gives_the_published_gaps_of_the_four_bar(steelviz):
    outcome = steelviz("run loop-closure --json --record replay.json")
    assert (outcome.status, outcome.err) == (0, "")
    variants = outcome.document["variants"]
    gaps = [metric["max"] for variant in variants for metric in variant["metrics"].values()]
    assert gaps == pytest.approx([165.4, 5.487, 1.896], rel=0.03)
    for variant in variants:
        assert variant["total_mass"] > 0.0
        assert (variant["overflow"], variant["stopped"]) == (False, None)
        assert [len(pose) for pose in variant["bodies"].values()] == [7] * 4
    replay = json.loads(Path("replay.json").read_text())
    frames = [variant["frames"] for variant in replay["variants"]]
    assert frames == [round(30 * SCENES["loop-closure"].seconds) + 1] * 3


def test_set_overrides_the_variant_and_takes_booleans_in_any_case(steelviz):
    common = "run loop-closure --seconds 0.5 --json --set dt=0.003"
    [meant] = steelviz(f"{common} --variant 2").document["variants"]
    iterations = SCENES["loop-closure"].variants[2].settings["iterations"]
    changes = f"--set iterations={iterations} --set enable_bilateral_preelimination=TRUE"
    [made] = steelviz(f"{common} --variant 1 {changes}").document["variants"]
    assert made["steps"] == round(0.5 / 0.003)
    assert made["bodies"] == meant["bodies"]


def test_run_prints_each_variant_and_metric_for_people(steelviz):
    out = steelviz("run adhesion --seconds 0.1").out
    assert all(variant.label in out for variant in SCENES["adhesion"].variants)
    assert out.count("drop_mm") == 3


def test_rows_of_step_0_are_those_of_the_start(steelviz):
    document = steelviz("rows loop-closure --step 0 --set iterations=5 --json").document
    assert (document["step"], document["dropped"]) == (0, [])
    closures = [row for row in document["rows"] if row["kind"] == "closure"]
    assert [row["error"] for row in closures] == pytest.approx([0.0] * 5, abs=1e-5)
    for row in document["rows"]:
        assert len(row["residuals"]) == 5
        assert row["residuals"][-1] == pytest.approx(row["residual"])


def test_rows_agree_as_json_csv_and_text_and_list_what_was_dropped(steelviz):
    line = "rows kinematic-bodies --step 9 --set free_body_constraint_max=10"
    outcome = steelviz(f"{line} --json")
    rows, dropped = outcome.document["rows"], outcome.document["dropped"]
    assert outcome.status == 0
    assert "free_body_constraint_max is 10" in outcome.err
    assert 0 < len(rows) <= 10 < len(dropped)
    assert dropped[0].keys() == {"kind", "world", "label"}

    table = list(csv.DictReader(io.StringIO(steelviz(f"{line} --csv").out)))
    assert [line["dropped"] for line in table] == ["0"] * len(rows) + ["1"] * len(dropped)
    assert [float(line["impulse"]) for line in table[: len(rows)]] == [r["impulse"] for r in rows]
    assert len(steelviz(line).out.splitlines()) == 2 + len(table)
    assert steelviz(f"{line} --set warn_constraint_overflow=false").err == ""


@pytest.mark.usefixtures("blowing_up")
def test_a_blow_up_exits_with_1_and_valid_json(steelviz):
    outcome = steelviz("run toy --json --record replay.json")
    [variant] = outcome.document["variants"]
    assert outcome.status == 1
    assert variant["stopped"]["step"] == 3
    assert "'cube'" in variant["stopped"]["reason"]
    assert variant["bodies"]["cube"][0] is None
    assert "stopped at step 3" in outcome.err

    outcome = steelviz("rows toy --step 50 --json")
    assert (outcome.status, outcome.document["step"]) == (1, 3)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("run loop-closur", "did you mean 'loop-closure'?"),
        ("loop-closur", "did you mean 'loop-closure'?"),
        ("adhesion --variant 7", "variants are 0 to 2"),
        ("rendr adhesion", "did you mean 'render'?"),
        ("run", "SOURCE"),
        ("run zzz", "steelviz list"),
        ("run adhesion --variant 3", "variants are 0 to 2"),
        ("run adhesion --variant -1", "--variant"),
        ("run adhesion --set iterations", "NAME=VALUE"),
        ("run adhesion --set iteration=3", "did you mean 'iterations'?"),
        ("run adhesion --set iterations=many", "iterations must be a whole number"),
        ("run adhesion --set dt=0", "dt must be"),
        ("run adhesion --set friction_mode=bisect", "one of fixed_normal"),
        ("run adhesion --seconds nan", "--seconds"),
        ("run adhesion --seconds -1", "--seconds"),
        ("run adhesion --second 1", "did you mean '--seconds'?"),
        ("run adhesion --device abacus", "no device 'abacus'"),
        ("run adhesion --device cuda:99", "no device 'cuda:99'"),
        ("run adhesion --record nowhere/out.json", "nowhere/out.json"),
        ("run adhesion --record .", "is a folder"),
        (f"run adhesion --seconds 0 --record {'x' * 300}", "too long"),
        ("rows adhesion", "--step"),
        ("rows adhesion --step 1 --csv --json", "not allowed with"),
        ("rows adhesion --step 1 --variant 0 --variant 1", "one variant"),
        ("render adhesion -o out.gif", ".png"),
        ("render adhesion -o out.png --width 0", "--width"),
    ],
    ids=lambda value: value[:45],
)
def test_bad_input_gets_one_line_and_status_2(steelviz, line, words):
    outcome = steelviz(line)
    assert (outcome.status, outcome.out) == (2, "")
    [message] = outcome.err.splitlines()
    assert words in message


def test_the_program_prints_its_json_and_nothing_else():
    outcome = as_a_program("run", "kinematic-bodies", "--seconds", "0.1", "--json")
    assert (outcome.status, outcome.err) == (0, "")
    assert outcome.document["variants"][0]["steps"] == 24


def test_render_draws_with_no_display_and_no_qt(tmp_path):
    path = tmp_path / "a picture é.PNG"
    size = ["--width", "320", "--height", "200"]
    outcome = as_a_program(
        "render", "kinematic-bodies", "--seconds", "0.1", "-o", path, *size, flags=["-Ximporttime"]
    )
    assert outcome.status == 0
    assert "steelviz.render" in outcome.err
    assert "PySide6" not in outcome.err
    pixels = np.array(Image.open(path).convert("RGB"))
    assert pixels.shape == (200, 320, 3)
    assert len(np.unique(pixels.reshape(-1, 3), axis=0)) > 100


def test_help_loads_no_warp():
    outcome = as_a_program("--help", flags=["-Ximporttime"])
    assert outcome.status == 0
    assert "steelviz render" in outcome.out
    assert "steelviz.cli.main" in outcome.err
    assert "warp" not in outcome.err


PENDULUM = """<robot name="pendulum">
  <link name="base"><inertial><mass value="1"/>{inertia}</inertial></link>
  <link name="bob"><inertial><origin xyz="0.5 0 0"/><mass value="1"/>{inertia}</inertial></link>
  <joint name="pivot" type="continuous">
    <parent link="base"/><child link="bob"/><origin xyz="0 0 1"/><axis xyz="0 1 0"/>
  </joint>
</robot>""".format(inertia='<inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/>')


@pytest.fixture
def dropping(monkeypatch):
    variants = [Variant("measured"), Variant("unmeasured", metrics=[])]
    monkeypatch.setattr(opening, "SCENES", {"toy": toy(falling, variants=variants, seconds=0.5)})


def test_a_robot_has_its_switches_and_its_report(steelviz):
    Path("rob.urdf").write_text(PENDULUM)

    def run(flags):
        document = steelviz(f"run rob.urdf --seconds 0.2 --set floor=off --json {flags}").document
        return document["variants"][0]["bodies"], document["import_report"]

    (hanging, _), (held, report), (free, _) = run(""), run("--hold-pose"), run("--free-base")
    assert abs(held["bob"][4]) < 0.1 * abs(hanging["bob"][4])
    assert any("pivot" in note["names"] for note in report)
    assert free["base"][2] - hanging["base"][2] == pytest.approx(-0.5 * G * 0.2**2, rel=0.03)


def test_newtons_engine_gives_the_published_gap_too(steelviz):
    outcome = steelviz("run loop-closure --variant 0 --engine newton --json")
    variants = outcome.document["variants"]
    assert (outcome.status, outcome.err, variants[0]["engine"]) == (0, "", "newton")
    assert variants[0]["metrics"]["gap_mm"]["max"] == pytest.approx(165.4, rel=0.01)


def test_both_engines_show_the_same_rows(steelviz):
    ours, theirs = (
        steelviz(f"rows loop-closure --step 3 --json --engine {engine}").document["rows"]
        for engine in ("steelviz", "newton")
    )
    assert [row["label"] for row in theirs] == [row["label"] for row in ours]
    residuals = ([row["residuals"] for row in rows] for rows in (theirs, ours))
    np.testing.assert_allclose(*residuals, atol=1e-3)


def test_what_newtons_engine_lacks_is_told_or_refused(steelviz):
    told = steelviz("run adhesion --engine newton --seconds 0.1")
    assert told.status == 0 and told.err.count("has no adhesion") == 1
    refused = steelviz("run adhesion --engine newton --set friction_combine=max")
    assert (refused.status, refused.out) == (2, "") and "always averages" in refused.err


def test_a_breakpoint_stops_on_its_step_with_status_1(steelviz, dropping):
    outcome = steelviz("run toy --json --break overflow --break speed(cube)>1")
    assert outcome.status == 1 and "stopped at step 24: speed(cube)>1" in outcome.err
    for variant in outcome.document["variants"]:
        assert variant["steps"] == variant["stopped"]["step"] + 1 == math.ceil(240 / G)
    assert steelviz("run toy --break overflow --break speed(cube)>100").status == 0


def test_a_breakpoint_may_fit_only_some_variants(steelviz, dropping):
    outcome = steelviz("run toy --json --break z<0.9")
    assert [bool(variant["stopped"]) for variant in outcome.document["variants"]] == [True, False]
    assert "'unmeasured' cannot break on 'z<0.9'" in outcome.err


def test_a_saved_run_gives_the_same_rows_and_stops(steelviz):
    first = steelviz("run loop-closure --seconds 0.2 --save a.steelviz --json").document
    again = steelviz("run a.steelviz --json").document
    for key in ("steps", "bodies", "metrics"):
        assert [v[key] for v in again["variants"]] == [v[key] for v in first["variants"]]

    def both(command):
        sources = ("loop-closure", "a.steelviz")
        return [steelviz(f"{command} {source} --json").document for source in sources]

    live, saved = both("rows --variant 1 --step 30")
    assert saved == live
    live, saved = (
        [variant["stopped"] for variant in document["variants"]]
        for document in both("run --break residual>3 --seconds 0.2")
    )
    assert saved == live and live[0]["step"] > 0
    live, saved = (
        [(variant["stopped"], variant["metrics"]) for variant in document["variants"]]
        for document in both("run --break gap_mm>20 --seconds 0.2")
    )
    assert saved == live and live[0][0]["step"] > 0
    assert steelviz("rows a.steelviz --step 30 --engine newton --json").document["step"] == 30


def test_sweep_weighs_a_grid(steelviz):
    flags = "--vary iterations=2,12 --vary enable_bilateral_preelimination=off,ON --seconds 0.5"
    document = steelviz(f"sweep loop-closure {flags} --json").document
    trials = document["trials"]
    assert [tuple(trial["settings"].values()) for trial in trials] == [
        (2, False),
        (2, True),
        (12, False),
        (12, True),
    ]
    assert trials[0]["warnings"] and trials[0]["error"] > 10 * trials[1]["error"]
    assert document["cheapest_clean"] in [t["settings"] for t in trials if not t["warnings"]]


def test_with_no_values_sweep_weighs_iterations_against_steps(steelviz):
    outcome = steelviz("sweep loop-closure --seconds 0.1")
    assert outcome.status == 0 and "at equal cost" in outcome.out
    assert "iterations=8 dt=0.00104167" in outcome.out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("run loop-closure --engine physx", "newton"),
        ("run loop-closure --break residul>1", "did you mean 'residual'"),
        ("run loop-closure --save a.json", "must end in .steelviz"),
        ("run loop-closure --save nowhere/a.steelviz", "folder is missing"),
        ("run loop-closure --free-base", "free_base"),
        ("sweep loop-closure --vary iterations=2,x", "whole number"),
        ("sweep loop-closure --vary dt=0.01 --vary dt=0.02", "one --vary"),
        ("sweep loop-closure --variant 0 --variant 1", "one variant"),
        ("sweep loop-closure --error gap", "did you mean 'gap_mm'"),
        ("run.urdf", "run.urdf"),
    ],
)
def test_a_bad_what_if_gets_one_line(steelviz, line, cause):
    outcome = steelviz(line)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert cause in outcome.err and "no command" not in outcome.err


def test_with_no_display_the_window_says_so(steelviz, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    outcome = steelviz("loop-closure")
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert "no display" in outcome.err
