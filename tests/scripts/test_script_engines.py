"""A script gets the solver that it imports, and the bits that it gets alone."""

import runpy
import sys

import numpy as np
import pytest
import warp as wp

from like_a_gpu import copy_as_on_a_gpu
from script_files import DT, G, write_script
from steelviz.formats.saved import load_runs, save_run
from steelviz.sim.engines import stepper
from steelviz.sources.opening import open_source
from steelviz.sources.scripts import Script
from steelviz.sources.scripts.solver_recorder import SolverRecorder

OURS = "from steelviz_solver import SolverSteel\n"

# Two worlds, each with a box that slides to rest and an arm that falls on the ground.
LOOP = """
one = newton.ModelBuilder()
body = one.add_body(xform=wp.transform((1.0, 0.0, 0.05), wp.quat_identity()))
one.add_shape_box(body, hx=0.05, hy=0.05, hz=0.05)
links = [one.add_link(), one.add_link()]
for link in links:
    one.add_shape_box(link, xform=wp.transform((0.1, 0.0, 0.0)), hx=0.08, hy=0.02, hz=0.02)
one.add_articulation([
    one.add_joint_revolute(parent, link, axis=newton.Axis.Y, parent_xform=wp.transform(place))
    for parent, link, place in zip((-1, links[0]), links, ((0.0, 0.0, 0.04), (0.2, 0.0, 0.0)))
])
one.joint_qd[:6] = [0.3, 0.1, 0.0, 0.0, 0.0, 1.0]
builder = newton.ModelBuilder()
builder.replicate(one, 2)
builder.add_ground_plane()
model = builder.finalize()
solver = SolverSteel(model, iterations=3, {options})
pipeline = newton.CollisionPipeline(model, contact_matching="latest")
contacts, spare, control = pipeline.contacts(), pipeline.contacts(), model.control()
a, b, log = model.state(), model.state(), []
newton.eval_fk(model, model.joint_q, model.joint_qd, a)


def step(into):
    pipeline.collide(a, contacts)
    solver.step(a, into, control, contacts, DT)


def restart(*mask):
    q = a.joint_q.numpy()
    q[:9] = model.joint_q.numpy()[:9]
    a.joint_q.assign(q)
    newton.eval_fk(model, a.joint_q, a.joint_qd, a)
    solver.reset(a, wp.array(mask, dtype=wp.bool) if mask else None)


for i in range(60):
    {body}
    log.append([*a.joint_qd.numpy(), *a.body_q.numpy().ravel(), *b.body_q.numpy().ravel()])
np.save(sys.argv[1], log)
"""
SWAP = "step(b); a, b = b, a"
RESETS = "i == 20 and restart(); i == 31 and restart(1, 1, 1); i == 43 and restart(1, 0, 0); "
CAPTURED = """if i == 0:
        step(a)
        with wp.ScopedCapture() as capture:
            contacts, spare = spare, contacts
            step(a)
        with wp.ScopedCapture() as other:
            contacts, spare = spare, contacts
            step(a)
    else:
        wp.capture_launch((capture if i % 2 else other).graph)"""
HABITS = {
    "in place": ("", "step(a)"),
    "now and then in place": ("", "step(a if i % 3 else b); a, b = (a, b) if i % 3 else (b, a)"),
    "resets": ("update_mass_matrix_interval=7, contact_warmstart=True", RESETS + SWAP),
    "two buffers": ("contact_warmstart=True", SWAP + "; contacts, spare = spare, contacts"),
    "two buffers in a graph": ("contact_warmstart=True", CAPTURED),
    "an option set after a capture": ("", CAPTURED + "; solver.relaxation = 0.5"),
    "sleeping": ("enable_sleeping=True, sleep_quiet_time=0.02", RESETS + SWAP),
    "no eval_fk": ("", "a.joint_q.assign(a.joint_q.numpy() * np.float32(0.999)); " + SWAP),
    "reused kinematics": ("reuse_kinematics=True, parallel_tree=True", SWAP),
}


def run_alone(monkeypatch, path, *arguments):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "argv", [str(path), *map(str, arguments)])
        runpy.run_path(str(path), run_name="__main__")


@pytest.mark.parametrize("engine", ["steelviz", "newton"])
@pytest.mark.parametrize("habit", HABITS)
def test_a_script_gets_the_bits_that_it_gets_alone(tmp_path, monkeypatch, engine, habit):
    options, body = HABITS[habit]
    text = LOOP.format(options=options, body=body)
    path = write_script(tmp_path, OURS + text if engine == "steelviz" else text)
    alone, hosted = tmp_path / "alone.npy", tmp_path / "hosted.npy"
    run_alone(monkeypatch, path, alone)
    [run] = Script(path, [str(hosted)]).play()
    assert run.engine == engine
    np.testing.assert_array_equal(np.load(hosted), np.load(alone))

    save_run(tmp_path / "run.steelviz", run)
    [saved] = load_runs(tmp_path / "run.steelviz")
    solved = [probe.solved("joint_qd") for probe in saved.replay(0, 60)]
    np.testing.assert_array_equal(solved, np.load(alone)[:, :16])


def test_the_ants_print_what_they_print_alone(shared, monkeypatch, capfd):
    def checksums(text):
        return [line for line in text.splitlines() if line.startswith("action")]

    path = shared / "cases" / "scripts" / "ants.py"
    run_alone(monkeypatch, path)
    alone = checksums(capfd.readouterr().out)
    open_source(str(path))
    assert checksums(capfd.readouterr().err) == alone
    assert len(alone) == 30


def test_each_solver_is_the_one_that_was_imported_unless_an_engine_is_named(tmp_path):
    body = f"# model.steel.adhesion is not used\nSim(box()).step()\n{OURS}Sim(box()).step()"
    path = str(write_script(tmp_path, body))
    runs = open_source(path)
    assert [(run.engine, run.notes) for run in runs] == [("newton", ()), ("steelviz", ())]
    for engine in ("steelviz", "newton"):
        assert [run.engine for run in open_source(path, engine=engine)] == [engine] * 2


FLOATING = """
builder = newton.ModelBuilder()
builder.add_shape_sphere(builder.add_body(disable_gravity=True), radius=0.1)
Sim(builder.finalize()).step()
"""


@pytest.mark.parametrize(
    ("body", "settings", "need"),
    [
        (FLOATING, {}, "disable_gravity"),
        ("s = Sim(box()); s.step(); s.model.steel.adhesion.fill_(1.0); s.step()", {}, "adhesion"),
        ("Sim(box(), friction_combine='min').step()", {}, "friction_combine"),
        ("s = Sim(box()); s.solver.observables({'solver_residual'}); s.step()", {}, "residual"),
        ("Sim(box()).step()", {"body:box:gravity": "false"}, "disable_gravity"),
    ],
)
def test_a_script_that_needs_our_solver_gets_it_and_is_told(tmp_path, body, settings, need):
    [run] = open_source(str(write_script(tmp_path, body)), settings=settings)
    [note] = run.notes
    assert run.engine == "steelviz"
    assert "imports Newton's solver, and gets steelviz's" in note
    assert need in note


def test_a_script_has_its_own_bits_whatever_the_second_solve_gives(tmp_path, monkeypatch):
    """As on a GPU, where the run's solver orders its rows in another way."""
    path = write_script(tmp_path, OURS + LOOP.format(options="", body=RESETS + "step(a)"))
    captured = write_script(tmp_path, OURS + LOOP.format(options="", body=CAPTURED), "captured.py")
    monkeypatch.setitem(stepper._WITHHELD, "iterations", 1)
    for script in (path, captured):
        alone, hosted = tmp_path / "alone.npy", tmp_path / "hosted.npy"
        run_alone(monkeypatch, script, alone)
        [run] = Script(script, [str(hosted)]).play()
        np.testing.assert_array_equal(np.load(hosted), np.load(alone))

        velocities = np.load(alone)[:, :16]
        solved = [probe.solved("joint_qd") for probe in run.replay(44, 60)]
        assert not np.array_equal(solved, velocities[44:])
        fork = run.fork(0)
        fork.advance(60)
        np.testing.assert_array_equal(fork.frame().poses, run.frame().poses)


def test_a_script_keeps_an_option_that_the_run_leaves_out_and_its_solvers_arrays(tmp_path):
    body = "sim = Sim(box(), reuse_kinematics=True)\nsim.step(3)\n"
    body += "assert sim.solver._is_own and hasattr(sim.solver, '_reuse_kinematics')"
    [run] = open_source(str(write_script(tmp_path, body)))
    assert run.stopped is None
    assert "reuse_kinematics=True is left out" in " ".join(run.notes)


IN_A_GRAPH = """with wp.ScopedCapture() as capture:
    sim.step(4)
for _ in range(5):
    wp.capture_launch(capture.graph)"""


@pytest.mark.parametrize("loop", ["sim.step(20)", IN_A_GRAPH], ids=["plain", "captured"])
@pytest.mark.parametrize("steers", [False, True])
def test_a_script_gets_the_runs_states_only_once_it_is_steered(tmp_path, monkeypatch, steers, loop):
    body = f"{OURS}sim = Sim(box())\n{loop}\nnp.save(sys.argv[1], sim.state.body_qd.numpy())"
    script = Script(write_script(tmp_path, body), [str(tmp_path / "speed.npy")])
    answers, answer = [], SolverRecorder.answer
    monkeypatch.setattr(SolverRecorder, "answer", lambda *given: answers.append(answer(*given)))

    def step(run):
        if run.step_count == 10 and steers:
            run.update({"world:*:gravity_z": 0.0})
        run.advance()
        run.seek(run.step_count // 2)  # looking is no steering
        run.seek(run.timeline.last)
        return True

    script.play(step)
    assert len(answers) == (10 if steers else 0)
    speed = np.load(tmp_path / "speed.npy")[0, 2]
    assert speed == pytest.approx(-G * DT * (10 if steers else 20), rel=1e-5)


def test_a_step_reads_none_of_the_model_from_a_gpu(tmp_path, monkeypatch):
    copy_as_on_a_gpu(monkeypatch)
    read, numpy, counts = [], wp.array.numpy, []
    monkeypatch.setattr(
        wp.array, "numpy", lambda array, **flags: read.append(array) or numpy(array, **flags)
    )
    script = Script(write_script(tmp_path, OURS + "sim = Sim(box())\nsim.step(4)"))

    def step(run):
        if run.step_count == 3:
            model = script.program.module.sim.model
            own = {id(each) for each in vars(model).values()}
            counts.append((len(read), sum(id(array) in own for array in read)))
        read.clear()
        run.advance()
        return True

    script.play(step)
    [(in_all, of_the_model)] = counts
    assert in_all > 0 and of_the_model == 0
