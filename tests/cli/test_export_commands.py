import csv
import io
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from render.made_up import near
from replay_files import gliding, odd_ones, written
from steelviz.cli.main import execute
from steelviz.formats.tables import write_table
from steelviz.render.palette import variant_color
from steelviz.render.video import render_mp4
from steelviz.sources import opening
from toys import euler_drop, falling, toy

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs the program ffmpeg")
SMALL = "--width", "160", "--height", "120"


@pytest.fixture
def steelviz(tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder that has glide.json, and gives what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(opening, "SCENES", {"toy": toy(falling)})
    written(tmp_path / "glide.json", gliding("slow"), gliding("fast", speed=3.0))

    def run(*argv, status=0):
        out = io.StringIO()
        assert execute(argv, out) == status, capsys.readouterr().err
        complaint = capsys.readouterr().err
        if status == 2:
            assert complaint.count("\n") == 1 and not out.getvalue()
        return complaint if status == 2 else out.getvalue()

    return run


def names(folder="."):
    return [path.name for path in Path(folder).iterdir()]


def table(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def pictures_of(video, width=160, height=120):
    decode = "ffmpeg", "-v", "error", "-i", f"file:{video}", "-f", "rawvideo", "-pix_fmt", "rgb24"
    pixels = subprocess.run([*decode, "-"], capture_output=True, check=True).stdout
    return np.frombuffer(pixels, np.uint8).reshape(-1, height, width, 3) / 255.0


def box_column(picture):
    """Where the blue box of a made-up replay is, below the caption."""
    blue = (picture[..., 2] > picture[..., 0] + 0.2)[60:]
    return np.nonzero(blue)[1].mean()


def test_run_tells_of_a_replay_what_it_told_of_the_run(steelviz):
    [live] = json.loads(steelviz("run", "toy", "--record", "toy.json", "--json"))["variants"]
    [back] = json.loads(steelviz("run", "toy.json", "--json"))["variants"]
    for key in ("label", "metrics", "bodies", "overflow", "stopped"):
        assert back[key] == live[key]
    assert (back["steps"], back["total_mass"], back["engine"]) == (3, None, None)


def test_run_cuts_a_replay_by_variant_seconds_and_steps(steelviz):
    cut = "--variant", "1", "--seconds", "0.6", "--steps", "2:", "--record", "part.json"
    steelviz("run", "glide.json", *cut)
    heading, *lines = table(steelviz("run", "part.json", "--csv", "--seconds", "99"))
    assert heading == ["variant", "time", "x"]
    assert [line[:2] for line in lines] == [["fast", f"0.{tenth}"] for tenth in range(2, 7)]
    assert [float(line[2]) for line in lines] == pytest.approx([0.6, 0.9, 1.2, 1.5, 1.8])


def test_every_odd_replay_runs_and_is_drawn(steelviz, tmp_path):
    written(tmp_path / "odd.json", *odd_ones())
    cloth, lost, *_ = json.loads(steelviz("run", "odd.json", "--json"))["variants"]
    assert list(cloth["bodies"]) == ["body_0"] and lost["bodies"]["body_0"][0] is None
    assert "=1+1" in steelviz("run", "odd.json")
    heading, *lines = table(steelviz("run", "odd.json", "--csv"))
    assert heading == ["variant", "time", "x", "'=1+1"]
    assert lines[3][0] == "'=lost" and lines[10] == ["gaps", "0.133333333", "", "2.5"]
    every = [word for index in range(6) for word in ("--variant", str(index))]
    steelviz("render", "odd.json", *every, "-o", "odd.png", *SMALL)
    assert Image.open("odd.png").size == (160, 120)


@pytest.mark.parametrize(
    "command",
    [
        "rows glide.json --step 0",
        "check glide.json",
        "sweep glide.json",
        "run glide.json --set iterations=2",
        "run glide.json --save out.steelviz",
        "run glide.json --break overflow",
        "render glide.json --engine newton -o out.png",
    ],
)
def test_what_needs_a_solver_says_so(steelviz, command):
    assert "'glide.json' is a replay" in steelviz(*command.split(), status=2)
    assert names() == ["glide.json"]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("run toy --steps 1:2", "--record, --export or --csv"),
        ("run toy --csv --steps 5:5", "START below STOP"),
        ("run toy --csv --steps 1,5", "START:STOP"),
        ("run glide.json --record out.json --steps 10:", "has 10 steps"),
        ("run glide.json --variant 2", "no variant 2"),
        ("run missing.json", "missing.json"),
        ("render toy -o out.gif", ".png or .mp4"),
        ("render toy -o out.png --fps 60", "--fps is for a video"),
        ("render toy -o out.png --ghost missing.json", "missing.json"),
    ],
)
def test_a_bad_export_gets_one_line_and_no_file(steelviz, command, cause):
    assert cause in steelviz(*command.split(), status=2)
    assert names() == ["glide.json"]


def test_metrics_as_csv_follow_the_fall(steelviz):
    _, *lines = table(steelviz("run", "toy", "--csv", "--steps", "8:16"))
    expected = [[steps / 240, 1.0 - euler_drop(steps, 1 / 240)] for steps in (8, 16)]
    assert np.float64([line[1:] for line in lines]) == pytest.approx(np.array(expected), abs=1e-6)


def test_a_sweep_as_csv_has_a_line_for_each_trial(steelviz):
    heading, *lines = table(steelviz("sweep", "toy", "--vary", "dt=0.01,0.02", "--csv"))
    assert heading == ["dt", "drift", "cost", "steps", "sweeps", "warnings", "refused"]
    assert [(line[0], float(line[3])) for line in lines] == [("0.01", 100), ("0.02", 50)]


def test_text_stays_text_in_a_table_and_a_number_a_number():
    stream = io.StringIO()
    write_table(stream, [["=1+1", " -x", "a\r@b", 'a,"b"', -1.5, np.float64(2.5), np.inf, None]])
    assert table(stream.getvalue()) == [["'=1+1", "' -x", "a\n@b", 'a,"b"', "-1.5", "2.5", "", ""]]


def test_a_ghost_is_drawn_where_its_replay_is(steelviz, tmp_path):
    written(tmp_path / "beside.json", gliding(speed=0.5))
    steelviz("render", "glide.json", "-o", "plain.png", "--width", "320", "--height", "200")
    ghosted = "--ghost", "beside.json", "--width", "320", "--height", "200"
    steelviz("render", "glide.json", "-o", "ghost.png", *ghosted)
    plain, ghost = (np.asarray(Image.open(name)) / 255.0 for name in ("plain.png", "ghost.png"))
    assert near(ghost[:70], variant_color(1)).any() and not near(plain, variant_color(1)).any()
    orange = (ghost[..., 0] > ghost[..., 2] + 0.1)[70:]
    assert orange.sum() > 50 and np.nonzero(orange)[1].mean() < box_column(plain)


@needs_ffmpeg
def test_a_video_has_a_picture_for_each_moment(steelviz):
    steelviz("render", "glide.json", "-o", "all.mp4", "--fps", "10", *SMALL)
    columns = [box_column(picture) for picture in pictures_of("all.mp4")]
    assert len(columns) == 11 and (np.diff(columns) > 1.0).all()
    slowly = "--steps", "8:16", "--slow", "8", "--json"
    [variant] = json.loads(steelviz("render", "toy", "-o", "toy.mp4", *slowly, *SMALL))["variants"]
    assert len(pictures_of("toy.mp4")) == 9 and variant["steps"] == 16


@needs_ffmpeg
def test_any_path_and_any_size_make_a_video(steelviz):
    folder = Path("pipe:1 %d 'ä\" 力")
    folder.mkdir()
    for name in ("-y.MP4", f"{folder}/http:%03d.mp4"):
        odd = "--width", "33", "--height", "17", "--seconds", "0"
        steelviz("render", "glide.json", f"--output={name}", *odd)
        assert len(pictures_of(name, 34, 18)) == 1
    assert names(folder) == ["http:%03d.mp4"] and len(names()) == 3


def test_with_no_ffmpeg_one_line_says_what_to_install(steelviz, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "apt-get install ffmpeg" in steelviz("render", "toy", "-o", "out.mp4", status=2)


def test_an_encoder_that_dies_leaves_the_old_video(steelviz, monkeypatch, tmp_path):
    (program := tmp_path / "ffmpeg").write_text("#!/bin/sh\necho No space left >&2\nexit 1\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    Path("out.mp4").write_text("old")
    signals = []  # as a program, steelviz would be ended by one
    before = signal.signal(signal.SIGPIPE, lambda *_: signals.append("SIGPIPE"))
    try:
        complaint = steelviz("render", "glide.json", "-o", "out.mp4", *SMALL, status=2)
    finally:
        signal.signal(signal.SIGPIPE, before)
    assert "'out.mp4': ffmpeg failed: No space left" in complaint and not signals
    assert Path("out.mp4").read_text() == "old" and len(names()) == 3


@needs_ffmpeg
def test_a_video_that_is_interrupted_leaves_nothing(steelviz):
    [run] = opening.open_source("glide.json", [0])

    def moments():
        yield from [[run.frame()]] * 3
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        render_mp4(moments(), "out.mp4", 64, 64)
    assert names() == ["glide.json"]


def test_csv_is_utf8_in_a_locale_that_is_not(tmp_path, monkeypatch):
    root = Path(__file__).parents[2]
    replay = json.loads((root / "tests/formats/samples/replay-2.json").read_bytes())
    replay["variants"][0]["label"] = "épaule"
    (tmp_path / "a.json").write_text(json.dumps(replay))
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    command = [sys.executable, root / "main.py", "run", tmp_path / "a.json", "--csv"]
    assert "épaule".encode() in subprocess.run(command, capture_output=True, check=True).stdout
