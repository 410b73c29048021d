import csv
import io
import json
import math
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from steelviz.cli.main import execute
from steelviz.sources import opening
from steelviz_scenes import SCENES
from toys import falling, toy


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
        ("run adhesion --set friction_mode=bisection", "not implemented"),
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


def test_the_manuals_examples_run(steelviz):
    manual = (Path(__file__).parents[2] / "docs" / "commands.md").read_text()
    [commands] = re.findall(r"```sh\n(.*?)```", manual, re.DOTALL)
    for line in commands.splitlines():
        assert steelviz(line.removeprefix("steelviz ")).status == 0
    [script] = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    names = {}
    exec(script, names)
    assert names["run"].step_count == 480
