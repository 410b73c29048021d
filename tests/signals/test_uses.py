"""Signals in breakpoints, sweeps, commands and exported files."""

import io
import json

import pytest

from robot_files import G, mjcf, opened, write
from steelviz.analysis.breakpoints import Watch, parse_breakpoint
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
