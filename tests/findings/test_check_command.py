import io
import json
import shlex

import pytest

from steelviz.cli.main import execute

TUNNEL = ("speculative-contacts", "--seconds", "0.1")
LOPSIDED = """<robot name="r"><link name="base"/>
  <link name="{label}"><inertial><mass value="1"/>
    <inertia ixx="0.01" iyy="0.01" izz="{izz}" ixy="0" ixz="0" iyz="0"/></inertial></link>
  <joint name="hinge" type="continuous"><parent link="base"/><child link="{label}"/></joint>
</robot>"""


def steelviz(*arguments):
    out = io.StringIO()
    return execute(["check", *map(str, arguments)], out), out.getvalue()


def findings(*arguments):
    status, out = steelviz(*arguments, "--json")
    found = json.loads(out, parse_constant=pytest.fail)["findings"]
    assert status == any(finding["severity"] != "info" for finding in found)
    return {finding["code"]: finding for finding in found}


def flags(fix):
    return [f"--set={name}={value}" for name, value in fix.items()]


def test_the_json_has_the_keys_of_the_contract_and_its_fix_clears_the_finding():
    (finding,) = findings(*TUNNEL).values()
    assert finding.keys() >= {"code", "severity", "step", "message", "fix"}
    assert (finding["severity"], finding["step"], finding["body"]) == ("warning", 8, "ball")
    assert findings(*TUNNEL, *flags(finding["fix"])) == {}


def test_it_says_what_it_has_not_checked(tmp_path, capfd):
    saved = tmp_path / "three.steelviz"
    execute(["run", "loop-closure", "--seconds", "0.01", "--save", str(saved)], io.StringIO())
    for source in ("loop-closure", saved):
        _, out = steelviz(source, "--seconds", "0")
        assert "What comes after 0 s was not checked" in out
        assert (
            "only variant 0 is checked; --variant takes any from 0 to 2" in capfd.readouterr().err
        )


def test_no_fixes():
    assert findings(*TUNNEL, "--no-fixes")["tunnelling"]["fix"] is None


def test_a_run_of_no_steps_has_no_findings():
    assert findings("hello-steel", "--seconds", "0") == {}


def test_a_printed_fix_can_be_pasted_whatever_the_label(tmp_path):
    path = tmp_path / "arm.urdf"
    path.write_text(LOPSIDED.format(label="upper arm; $(x)", izz=0.05))
    status, out = steelviz(path, "--seconds", "0.02")
    assert status == 1
    assert "'upper arm; $(x)' is given an invalid inertia" in out
    pasted = shlex.split(out.partition("Fix:")[2].splitlines()[0])
    status, out = steelviz(path, "--seconds", "0.02", *pasted)
    assert status == 0
    assert "Nothing is wrong" in out


def test_each_users_case_gets_its_diagnosis_and_no_other(shared):
    causes = {"weak_actuator.xml": ["drive-saturated"], "heavy_on_light.xml": ["mass-ratio"]}
    for case in json.loads((shared / "cases" / "expected.json").read_text()):
        seconds = min(case["seconds"], 0.7)
        found = findings(shared / "cases" / case["file"], "--seconds", seconds, "--no-fixes")
        warned = [code for code, finding in found.items() if finding["severity"] != "info"]
        assert warned == causes.get(case["file"], []), case["file"]
        assert bool(warned) == ("diagnosis" in case)


def blown_up(*arguments):
    """A fall is chaotic, so rounding decides whether it blows up. Try steps a nanosecond apart."""
    runs = (findings(*arguments, "--set", f"dt={0.004167 + 1e-9 * k}") for k in range(12))
    return next(found for found in runs if "blow-up" in found)


def test_cassie_at_240_hz(shared):
    """With Newton's default of no joint limits, she blows up. Her limits hide that, and no more."""
    cassie = (shared / "robots/agility_cassie/scene.xml", "--seconds", 1.5)
    limp = (*cassie, "--set", "enable_joint_limits=false")
    found = blown_up(*limp)
    spring, blow_up = found["stiff-spring"], found["blow-up"]
    assert next(iter(found)) == blow_up["cause"] == "stiff-spring"
    assert "heel-spring" in spring["joint"]
    assert "heel-spring" in blow_up["joint"]
    assert spring["fix"] == blow_up["fix"]
    assert spring["fix"].keys() == {"dt"}

    cured = findings(*limp, *flags(spring["fix"]), "--no-fixes")
    assert not cured.keys() & {"stiff-spring", "blow-up", "energy-gain", "loop-open"}

    # More iterations only put it off. The figure is the one published for this pose.
    late = blown_up(*limp, "--set", "iterations=48", "--set", "keyframe=none", "--no-fixes")
    assert late["blow-up"]["step"] > blow_up["step"]
    assert late["stiff-spring"]["figure"]["value"] == pytest.approx(4.9, abs=0.1)
