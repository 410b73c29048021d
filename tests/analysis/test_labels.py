"""Any label can be used in --set, --vary and breakpoints."""

import io
import json
from xml.sax.saxutils import quoteattr

import pytest

from robot_files import mjcf, write
from steelviz.analysis.breakpoints import Watch, parse_breakpoint
from steelviz.analysis.sweep import parse_vary
from steelviz.cli.main import execute
from steelviz.sources.opening import open_source

LABELS = [
    *("arm0:push", "a=b", "a@1", "a*", "a,b", "f(x)", "a<b>", "two words", "'quoted'", 'a"b'),
    *("größe 腕", "body:a", "a[0]", "a#1", "x:mass"),
]


@pytest.fixture(scope="module")
def carriages(tmp_path_factory):
    """Each label names a body, its slide and its servo. One more has an option's name."""
    names = [quoteattr(label) for label in (*LABELS, "iterations")]
    bodies = "".join(
        f'<body name={name} pos="0 {y} 1"><joint name={name} type="slide" axis="1 0 0" '
        'damping="20"/><geom size=".05" mass="1"/></body>'
        for y, name in enumerate(names)
    )
    servos = "".join(f'<position name={name} joint={name} kp="100"/>' for name in names)
    text = mjcf(bodies, f"<actuator>{servos}</actuator>")
    return write(tmp_path_factory.mktemp("labels"), "carriages.xml", text)


def test_each_actuator_and_joint_can_be_set(carriages):
    targets = {label: 0.01 * (1 + i) for i, label in enumerate(LABELS)}
    flags = [f"--set={label}={target}" for label, target in targets.items()]
    flags += [f"--set=joint:{label}:armature=0.01" for label in LABELS]
    flags += ["--set=iterations=8", "--set=iterations#2=0.5"]
    out = io.StringIO()
    assert execute(["run", str(carriages), "--seconds=2", "--json", *flags], out) == 0
    bodies = json.loads(out.getvalue())["variants"][0]["bodies"]
    places = {label: pose[0] for label, pose in bodies.items()}
    assert places == pytest.approx(targets | {"iterations": 0.5}, abs=1e-4)


def test_each_can_be_varied_and_watched(carriages):
    [run] = open_source(carriages)
    for body, label in enumerate(LABELS):
        assert parse_vary(run, f"{label}=1,2") == (label, (1.0, 2.0))
        assert parse_vary(run, f"body:{label}:mass=1,2") == (f"body:{label}:mass", (1.0, 2.0))
        parse_breakpoint(f"contact({label}, iterations)", run)
        run.set(label, 1.0)
        assert Watch([parse_breakpoint(f"speed({label}) > 0.01", run)]).advance(run, 5).body == body
