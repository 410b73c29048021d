"""What is typed, and presets: a slip gets one short line, and a user's names stay text."""

import ast
import io
import json
import math
from pathlib import Path

import newton
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from robot_files import mjcf, write
from steelviz.analysis.breakpoints import FORMS, parse_breakpoint
from steelviz.analysis.presetting import checked_preset
from steelviz.analysis.snippet import as_python
from steelviz.analysis.sweep import parse_vary
from steelviz.cli.main import execute
from steelviz.formats.presets import Presets
from steelviz.sim.data import limits
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sim.settings.options import RUN_OPTIONS, check_capacities, parse_settings
from steelviz_scenes import SCENES
from steelviz_solver import OPTIONS, SolverSteel
from toys import resting, toy

RUN = ["run", "loop-closure", "--variant", "0", "--seconds", "0"]
SWEEP = ["sweep", "loop-closure"]
HUNDRED = ",".join(map(str, range(1, 101)))
GRID = ("iterations", "velocity_iterations", "update_mass_matrix_interval")
NAMES = [*OPTIONS, *(option.name for option in RUN_OPTIONS)]
VALUES = st.one_of(
    st.text(max_size=8),
    st.floats().map(str),
    st.integers(-2, 10_001).map(str),
    st.sampled_from(["TRUE", "None", "0,5", "1e999", "9" * 400, "rows", " 1 "]),
)
REFUSED = {
    "did you mean 'newton'": [*RUN, "--engine", "newtn"],
    "did you mean 'cpu'": [*RUN, "--device", "cpuu"],
    "did you mean '--step'": ["rows", "loop-closure", "--stp", "1"],
    "did you mean 'iterations'": [*RUN, "--set", "ITERATIONS=3"],
    "did you mean 'rows'": [*RUN, "--set", "drive_mode=row"],
    "did you mean 'speed'": [*RUN, "--break", "sped(crank) > 1"],
    "did you mean 'world'": [*RUN, "--break", "contact(crank, wrld)"],
    "did you mean 'mm'": [*RUN, "--break", "gap_mm > 1 mmm"],
    "not '1,5'": [*RUN, "--break", "gap_mm > 1,5"],
    "not '9**9**9'": [*RUN, "--break", "gap_mm > 9**9**9"],
    "100,000 characters are past": [*RUN, "--break", "(" * 100_000],
    "iterations must be": [*RUN, "--set", f"iterations={'9' * 400}"],
    "rigid_contact_max must be": [*RUN, "--set", "rigid_contact_max=2000000000"],
    "--seconds 1000 at dt=1e-06": [*RUN, "--seconds", "1000", "--set", "dt=1e-6"],
    "--seconds 200 at dt=1e-06": [*SWEEP, "--seconds", "200", "--vary", "dt=0.01,1e-6"],
    "--step: must be": ["rows", "loop-closure", "--step", "2000000000"],
    "not 1000000": [*SWEEP, *(f"--vary={name}={HUNDRED}" for name in GRID)],
    "there is no such file": ["run", f"{'a' * 5000}.urdf"],
    r"joint:a \x1b[2J": [*RUN, "--set", "joint:a\n\x1b[2J:b=1"],
}


@pytest.fixture(scope="module")
def run():
    return Run(SCENES["loop-closure"], budget=0)


@pytest.mark.parametrize("cause", REFUSED)
def test_a_slip_gets_one_short_line(capfd, cause):
    out = io.StringIO()
    assert execute(REFUSED[cause], out) == 2
    [line] = capfd.readouterr().err.splitlines()
    assert cause in line and line.isprintable() and len(line) < 1100
    assert out.getvalue() == ""


@pytest.mark.parametrize("command", [["run"], []])
@pytest.mark.parametrize("suffix", [".json", ".py", ".steelviz", ".urdf"])
def test_a_misspelt_file_gets_the_nearest_one(tmp_path, capfd, command, suffix):
    write(tmp_path, f"walker{suffix}", "x")
    assert execute([*command, str(tmp_path / f"wlaker{suffix}")], io.StringIO()) == 2
    assert capfd.readouterr().err.endswith(f"; did you mean 'walker{suffix}'?\n")


def test_a_replay_is_not_written_over_its_source(tmp_path, capfd):
    path = write(tmp_path, "robot.urdf", "<robot/>")
    assert execute(["run", str(path), "--record", f"{tmp_path}/./robot.urdf"], io.StringIO()) == 2
    assert "over its own source" in capfd.readouterr().err
    assert path.read_text() == "<robot/>"


def test_a_script_in_utf16_is_told_how_to_be_saved(tmp_path, capfd):
    path = write(tmp_path, "a.py", "import newton".encode("utf-16"))
    assert execute(["run", str(path)], io.StringIO()) == 2
    [line] = capfd.readouterr().err.splitlines()
    assert "a.py" in line and "UTF-8" in line


def test_rows_are_counted_over_all_worlds(run):
    check_capacities(run.settings, limits.WORLDS, on_cpu=True)
    roomy = {**run.settings, "free_body_constraint_max": 2**23}
    check_capacities(roomy, 9, on_cpu=False)
    with pytest.raises(InputError, match="free_body_constraint_max=8388608 in 9 worlds"):
        check_capacities(roomy, 9, on_cpu=True)


def test_the_manual_states_every_limit():
    page = (Path(__file__).parents[2] / "docs/reference/limits.md").read_text(encoding="utf-8")
    for name, most in vars(limits).items():
        if name.isupper():
            words = (f"{most:,}", f"{most / 2**20:g} MiB", f"{most / 2**30:g} GiB")
            assert any(f"| {word} |" in page for word in words), name


def test_no_control_of_the_gallery_counts_without_bound():
    controls = [control for scene in SCENES.values() for control in scene.controls]
    counts = [control.high for control in controls if control.type is int]
    assert counts and max(counts) <= 1000


def test_a_name_cannot_steer_the_terminal(tmp_path, capfd):
    name = "a&#27;[2J&#13;&#155;b"
    body = f'<body name="{name}" pos="0 0 .1"><freejoint/><geom size=".1"/></body>'
    path = write(tmp_path, "a.xml", mjcf(body).replace("<mujoco", f'<mujoco model="{name}"'))
    for command in (["run", "--seconds", "0"], ["rows", "--step", "0"]):
        out = io.StringIO()
        assert execute([*command, str(path)], out) == 0
        assert r"a\x1b[2J\r\x9bb" in out.getvalue()
        assert (out.getvalue() + capfd.readouterr().err).replace("\n", "").isprintable()


@given(st.sampled_from(NAMES) | st.text(max_size=8), VALUES)
def test_a_typed_setting_is_refused_or_survives_being_typed_again(run, name, text):
    try:
        values = parse_settings(run.options, {name: text})
    except InputError as error:
        assert name in str(error) or repr(name) in str(error)
    else:
        assert parse_settings(run.options, {name: str(values[name])}) == values


@given(st.sampled_from(NAMES), st.lists(VALUES, min_size=1, max_size=3))
@example("iterations", ["2", " 2", "4"])
def test_a_sweep_takes_just_what_a_setting_takes(run, name, texts):
    typed = ",".join(texts).replace("=", "")
    try:
        each = [parse_settings(run.options, {name: text})[name] for text in typed.split(",")]
    except InputError:
        with pytest.raises(InputError, match=name):
            parse_vary(run, f"{name}={typed}")
    else:
        assert parse_vary(run, f"{name}={typed}") == (name, tuple(dict.fromkeys(each)))


@given(st.sampled_from(FORMS), st.integers(0, 30), st.integers(0, 3), st.text(max_size=2))
def test_a_mistyped_breakpoint_is_refused_or_can_be_tested(run, form, start, length, slip):
    text = form.replace("BODY", "crank", 1).replace("BODY", "world").replace("METRIC", "gap_mm")
    text = text[:start] + slip + text[start + length :]
    try:
        hit = parse_breakpoint(text, run).hit(run.probe())
    except InputError as error:
        assert str(error).startswith(f"cannot break on {text.strip()!r}: ")
    else:
        assert hit is None or hit.text == text.strip()


@pytest.mark.parametrize("label", ['coding:utf-16 """\\', "a\u2028\0\x0c'\nraise\r\udcff"])
def test_a_snippet_is_the_same_code_whatever_a_body_is_called(label):
    def code_for(label):
        def build(_values):
            builder = resting(None)
            builder.body_label[0] = label
            return builder

        settings = {f"body:{label}:mass": 2.0, f"collide:{label}:world": False}
        code = as_python(Run(toy(build, metrics=[]), settings=settings, budget=0)).code
        return ast.dump(ast.parse(code.encode()))  # as bytes, the way a file is read

    assert code_for(label) == code_for("cube")


def test_a_snippet_carries_switches_vectors_and_the_solvers_own_attributes():
    settings = {
        "body:cube:kinematic": True,
        "body:cube:gravity": False,
        "body:cube:adhesion": 1.5,
        "body:cube:com_y": 0.25,
        "world:*:gravity_x": 2.0,
    }
    snippet = as_python(Run(toy(resting), settings=settings, budget=0))
    assert any("register_custom_attributes" in warning for warning in snippet.warnings)
    builder = resting(None)
    SolverSteel.register_custom_attributes(builder)
    model = builder.finalize()
    exec(snippet.code, {"model": model})
    assert model.body_flags.numpy()[0] == newton.BodyFlags.KINEMATIC
    assert model.steel.disable_gravity.numpy()[0] and model.steel.adhesion.numpy().max() == 1.5
    assert model.body_com.numpy()[0, 1] == 0.25 and model.gravity.numpy()[0, 0] == 2.0


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(NAMES), inner),
    max_leaves=3,
)


@given(st.dictionaries(st.sampled_from(NAMES), JSON, max_size=2), st.none() | st.integers(0, 60))
def test_damaged_presets_are_refused_and_kept(tmp_path_factory, preset, cut):
    text = json.dumps({"format_version": 1, "presets": {"p": preset}})[:cut]
    presets = Presets(write(tmp_path_factory.mktemp("presets"), "presets.json", text))
    try:
        presets.save("other", {})
    except InputError as error:
        assert "presets.json" in str(error) and presets.path.read_text() == text
        return
    try:
        assert checked_preset(presets.load("p")).items() >= preset.items()
    except InputError as error:
        assert any(name in str(error) for name in preset)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_presets_that_were_edited_on_windows(tmp_path, encoding):
    text = '{"format_version": 1,\r\n"presets": {"é": {"joint_limit_activation_gap": 1e999}}}'
    presets = Presets(write(tmp_path, "presets.json", text.encode(encoding)))
    presets.save("other", {})
    assert presets.load("é") == {"joint_limit_activation_gap": math.inf}
