"""Signals in breakpoints, sweeps, commands and exported files."""

import csv
import io
import json
import subprocess
import sys

import pytest
from mcap.reader import make_reader

from robot_files import G, mjcf, opened, write
from script_files import write_script
from steelviz.analysis.breakpoints import Watch, parse_breakpoint
from steelviz.analysis.sweep import sweep
from steelviz.cli.main import execute
from steelviz.sim.errors import InputError
from steelviz.sources.sandbox import Sandbox

# A lift of 2 kg on a servo, and a ball of 1 kg that falls for 0.1 s.
WORLD = f"""<geom type="plane" size="0 0 1"/>
  <body name="car" pos="1 0 1"><joint name="=lift" type="slide"/><geom size="0.05" mass="2"/></body>
  <body name="ball" pos="0 0 {0.05 + G * 0.1**2 / 2}"><freejoint/>
    <geom size="0.05" mass="1"/></body>"""
REST = '<actuator><position joint="=lift" kp="2000" kv="200"/></actuator>'


@pytest.fixture
def path(tmp_path):
    return write(tmp_path, "lift.xml", mjcf(WORLD, REST))


def command(*arguments, status=0):
    out = io.StringIO()
    assert execute(list(map(str, arguments)), out) == status
    return out.getvalue()


def first_hit(run, text, steps=100):
    return Watch([parse_breakpoint(text, run)]).advance(run, steps)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("body:ball:velocity[2] < -0.5", 0.5 / G),
        ("abs(body:ball:velocity[2]) > 500 mm/s", 0.5 / G),
        ("body:*:velocity > 0.5", 0.5 / G),
        ("contact:ball:world:normal_force > 0.08 kN", 0.1),
        ("body:ball:contact_force > 80", 0.1),
    ],
)
def test_a_breakpoint_on_a_signal_fires_when_the_fall_gets_there(path, text, seconds):
    run = opened(path)
    assert first_hit(run, text).text == text
    assert run.time == pytest.approx(seconds, abs=1.01 * run.dt)


def test_a_breakpoint_waits_for_a_log_and_names_the_world(path):
    sandbox = Sandbox(opened(path))
    sandbox.copy(3)
    run = sandbox.run
    watch = Watch([parse_breakpoint("log:reward < 0", run)])
    assert watch.advance(run, 3) is None
    for world in range(3):
        run.log("reward", 1.5 - world, world)
    hit = watch.advance(run, 3)
    assert (hit.step, hit.world) == (3, 2)
    with pytest.raises(InputError, match="takes N, mN, kN, not 'mm'"):
        parse_breakpoint("joint:=lift:force > 1 mm", run)
    with pytest.raises(InputError, match="no joint 'lift'"):
        parse_breakpoint("joint:lift:force > 1", run)


def test_the_signals_command_lists_names_and_units(path):
    listed = {
        each["name"]: each for each in json.loads(command("signals", path, "--json"))["signals"]
    }
    assert listed["joint:=lift:force"] == {"name": "joint:=lift:force", "unit": "N", "size": 1}
    assert listed["body:ball:angular_velocity"]["size"] == 3
    assert ["contact:ball:world:slip_speed", "m/s", "1"] in map(
        str.split, command("signals", path).splitlines()
    )


def asking(path, *names):
    return ["run", path, "--seconds", 0.5, *(f"--signal={name}" for name in names)]


def test_a_signal_stands_among_the_metrics_of_a_robot_and_of_its_saved_run(path, tmp_path):
    names = ("joint:=lift:force", "body:ball:velocity", "body:*:position[2]")
    saved = tmp_path / "lift.steelviz"
    command("run", path, "--seconds", 0.5, "--save", saved)
    live, late = (
        json.loads(command(*asking(source, *names), "--json"))["variants"][0]["metrics"]
        for source in (path, saved)
    )
    assert live == late
    assert live["joint:=lift:force"]["last"] == pytest.approx(2 * G, rel=0.01)
    assert live["body:ball:velocity"]["max"] == pytest.approx(0.1 * G, abs=0.021)  # between samples
    assert live["body:ball:velocity[2]"]["min"] == -live["body:ball:velocity"]["max"]
    heights = live["body:*:position[2]"]
    assert (heights["min"], heights["max"]) == pytest.approx((0.05, 1.0), abs=1e-3)
    assert live["body:car:position[2]"]["last"] == pytest.approx(1 - 2 * G / 2000, abs=1e-4)


def test_the_last_energy_is_that_of_the_end_between_two_frames(path):
    flags = ["--seconds", 0.02, "--set", "joint:=lift:target_ke=0", "--signal", "energy", "--json"]
    energy = json.loads(command("run", path, *flags))["variants"][0]["metrics"]["energy"]
    run = opened(path, 0.02, **{"joint:=lift:target_ke": 0})
    assert energy["last"] == run.probe().energy() < energy["first"]


def test_csv_has_a_column_under_the_signals_name(path):
    text = command(*asking(path, "body:ball:velocity[2]", "joint:=lift:force"), "--csv")
    lines = list(csv.DictReader(io.StringIO(text)))
    assert len(lines) == 16
    assert lines[0]["joint:=lift:force"] == ""  # no step has been taken
    assert float(lines[2]["body:ball:velocity[2]"]) == pytest.approx(-G * float(lines[2]["time"]))


def test_exports_hold_every_step(path, tmp_path):
    for name in ("out.csv", "out.mcap"):
        flags = ["--steps", ":40", "--export", tmp_path / name]
        command(*asking(path, "body:ball:velocity", "joint:=lift:force"), *flags)
    lines = list(csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text())))
    assert [int(line["step"]) for line in lines] == list(range(41))
    falls = [-G * 0.002 * step for step in range(41)]
    assert [float(line["body:ball:velocity[2]"]) for line in lines] == pytest.approx(
        falls, abs=1e-5
    )
    with (tmp_path / "out.mcap").open("rb") as stream:
        messages = list(make_reader(stream).iter_messages(topics=["/joint:=lift:force"]))
    assert [message.log_time for *_, message in messages] == [2_000_000 * n for n in range(1, 41)]
    forces = [json.loads(message.data)["value"] for *_, message in messages]
    assert forces == [float(line["joint:=lift:force"]) for line in lines[1:]]
    assert messages[0][1].metadata["unit"] == "N"


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--signal", "joint:lift:force"], "did you mean '=lift'"),
        (["--signal", "log:reward"], "nothing has been logged"),
        (["--export", "out.txt"], "must end in .csv or .mcap"),
    ],
)
def test_a_wrong_signal_or_export_gets_one_line(path, capsys, flags, words):
    assert command("run", path, "--seconds", 0.01, *flags, status=2) == ""
    [line] = capsys.readouterr().err.splitlines()
    assert words in line


def test_a_sweeps_error_is_any_signals_worst(path):
    """A servo that is more than critically damped sags to its load over its stiffness."""
    run, vary = opened(path), {"joint:=lift:target_ke": (1000.0, 4000.0)}
    result = sweep(run, vary, seconds=1.5, error="joint:*:error")
    assert result.unit == "m"
    errors = [trial.error for trial in result.trials]
    assert errors == pytest.approx([2 * G / 1000, 2 * G / 4000], rel=1e-3)
    with pytest.raises(InputError, match="log:reward had no value"):
        sweep(run, vary, seconds=0.05, error="log:reward")


@pytest.mark.parametrize("engine", ["steelviz", "newton"])
def test_a_script_has_signals_in_each_world_and_logs_through_its_viewer(tmp_path, engine):
    script = write_script(
        tmp_path,
        """
        sim, viewer = Sim(box(0.05, worlds=3)), newton.viewer.ViewerNull()
        for frame in range(10):
            sim.state.body_f.assign(np.outer([0, 1, 2], [0, 0, -1, 0, 0, 0]))
            sim.next.body_f.assign(sim.state.body_f)
            sim.step(8)
            viewer.log_scalar("frame", frame)
        """,
    )
    names = ("contact:box:world:normal_force", "body:box@1:contact_force[2]", "log:frame")
    flags = [f"--signal={name}" for name in names]
    [variant] = json.loads(command("run", script, "--engine", engine, *flags, "--json"))["variants"]
    loads, second, frames = (variant["metrics"][name] for name in names)
    assert (loads["last"], second["last"]) == pytest.approx((G, G + 1), abs=0.01)
    assert (loads["min_world"], loads["max_world"]) == (0, 2)
    third = variant["metrics"]["contact:box@2:world:normal_force"]
    assert third["last"] == pytest.approx(G + 2, abs=0.01)
    assert frames == {"first": 0, "last": 9, "min": 0, "max": 9}


def test_a_window_can_hold_and_export_series_with_no_warp():
    code = "import sys, steelviz.formats.signal_files; print({'warp', 'newton'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
