"""Users' scripts from the command line. The oracle is the same script, run alone."""

import io
import json
import os
import re
import runpy
import sys
import threading
from types import SimpleNamespace

import newton
import numpy as np
import pytest

import steelviz_solver
from like_a_gpu import copy_as_on_a_gpu
from script_files import DT, PRELUDE, G, fallen, write_scene, write_script
from steelviz.cli.main import execute
from steelviz.formats.saved import load_runs
from steelviz.sources.scripts import script

BUSY = """
@wp.kernel
def push(force: float, body_f: wp.array[wp.spatial_vector]):
    body_f[wp.tid()] = wp.spatial_vector(force, 0.0, 0.0, 0.0, 0.0, 0.0)


class Counting(SolverSteel):
    def __init__(self, model):
        self.steps = 0
        super().__init__(model, iterations=6)

    def step(self, *arguments, **keywords):
        self.steps += 1
        return super().step(*arguments, **keywords)


def main():
    model = box(0.06, worlds=3)
    pipeline = newton.CollisionPipeline(model, rigid_contact_max=64)
    solver, contacts = Counting(model), pipeline.contacts()
    assert isinstance(solver, newton.solvers.SolverSteel) and solver.iterations == 6
    seen = solver.observables({"contact_f"}, contacts=contacts)
    state, other, control = model.state(), model.state(), model.control()
    second = wp.array([False, True, False, False], dtype=wp.bool)
    log = []
    for i in range(60):
        state.clear_forces()
        wp.launch(push, 3, [8.0 - 20.0 * float(state.body_qd.numpy()[0, 0]), state.body_f])
        if i == 10:
            model.shape_material_mu.fill_(0.1)  # which the solver is told of only later
        if i == 20:
            solver.notify_model_changed(newton.ModelFlags.SHAPE_PROPERTIES, world_mask=second)
            model.set_gravity((0.0, 1.0, -5.0))
            solver.notify_model_changed(newton.ModelFlags.MODEL_PROPERTIES)
        if i == 30:
            q = state.joint_q.numpy()
            q[7:14] = (0.0, 0.0, 0.055, 0.0, 0.0, 0.0, 1.0)
            state.joint_q.assign(q)
            newton.eval_fk(model, state.joint_q, state.joint_qd, state)
            solver.reset(state, world_mask=second)
        if i == 40:
            solver.baumgarte = 0.05
            control.joint_f.fill_(0.01)
        if i % 2 == 0:
            pipeline.collide(state, contacts)
        dt = DT if i < 45 else DT / 2
        if i == 50:
            solver.step(state, other, None, None, dt)
        else:
            solver.step(state, other, control, contacts, dt, observables=seen)
        state, other = other, state
        newton.eval_ik(model, state, state.joint_q, state.joint_qd)
        live = seen.contact_f.numpy()[: contacts.rigid_contact_count.numpy()[0]]
        log.append([*state.body_q.numpy().ravel(), *state.joint_qd.numpy(), live.sum()])
    solver.check_constraint_capacity()
    assert solver.steps == 60
    np.save(sys.argv[1], log)


if __name__ == "__main__":
    main()
"""


ARM = """
builder = newton.ModelBuilder()
link = builder.add_link()
builder.add_shape_capsule(link, xform=wp.transform((0.2, 0.0, 0.0)), radius=0.03, half_height=0.05)
hinge = builder.add_joint_revolute(
    -1, link, axis=newton.Axis.Y, parent_xform=wp.transform((0.0, 0.0, 0.15)), target_kd=0.5
)
builder.add_articulation([hinge])
builder.add_ground_plane()
model = builder.finalize()
solver = newton.solvers.SolverSteel(model, iterations=2, contact_warmstart=True)
model.joint_target_ke.fill_(20.0)
solver.notify_model_changed(newton.ModelFlags.JOINT_DOF_PROPERTIES)
pipeline = newton.CollisionPipeline(model, broad_phase="sap", contact_matching="sticky")
contacts, state, control, log = pipeline.contacts(), model.state(), model.control(), []
newton.eval_fk(model, model.joint_q, model.joint_qd, state)
for i in range(50):
    control.joint_target_q = wp.full(1, 0.05 * i)
    pipeline.collide(state, contacts)
    before, state = state, model.state()
    solver.step(before, state, control, contacts, DT)
    log.append([*state.body_q.numpy().ravel(), contacts.rigid_contact_count.numpy()[0]])
assert log[-1][-1] > 0
np.save(sys.argv[1], log)
"""


CAPTURED = """
@wp.kernel
def tick(count: wp.array[int], body_f: wp.array[wp.spatial_vector], mu: wp.array[float]):
    count[0] += 1
    body_f[0] = wp.spatial_vector(0.5 * float(count[0]), 0.0, 0.0, 0.0, 0.0, 0.0)
    mu[0] = 1.0 / float(count[0])


class Counting(SolverSteel):
    calls = 0

    def step(self, *arguments):
        Counting.calls += 1
        return super().step(*arguments)


SolverSteel = Counting
sim, count, log = Sim(box(0.06, worlds=2)), wp.zeros(1, dtype=int), []
second = wp.array([False, True, False], dtype=wp.bool)
sim.step(2)  # Newton's solver allocates in its first step
with wp.ScopedCapture() as frame:
    for _ in range(4):
        wp.launch(tick, 1, [count, sim.state.body_f, sim.model.shape_material_mu])
        sim.step()
    sim.solver.notify_model_changed(newton.ModelFlags.SHAPE_PROPERTIES)
with wp.ScopedCapture() as restart:
    sim.solver.reset(sim.state, second)
with wp.ScopedCapture() as no_solver:
    count.zero_()
kept, sim.control.joint_f = sim.control.joint_f, wp.full(12, 50.0)  # which no graph reads
for i in range(12):
    wp.capture_launch(frame.graph)
    if i == 6:
        wp.capture_launch(restart.graph)
        wp.capture_launch(no_solver.graph)
    log.append([*sim.state.body_q.numpy().ravel(), count.numpy()[0]])
assert Counting.calls == 6 and log[-1][0] > 0.001
np.save(sys.argv[1], log)
"""


@pytest.fixture
def steelviz(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(line, *more):
        out = io.StringIO()
        status = execute([*line.split(), *map(str, more)], out)
        stray, err = capfd.readouterr()
        assert stray == ""
        document = json.loads(out.getvalue()) if "--json" in line and status != 2 else None
        return SimpleNamespace(status=status, out=out.getvalue(), err=err, document=document)

    return call


def run_alone(monkeypatch, engine, path, *arguments):
    with monkeypatch.context() as patch:
        if engine == "steelviz":
            patch.setattr(newton.solvers, "SolverSteel", steelviz_solver.SolverSteel)
        patch.setattr(sys, "argv", [str(path), *arguments])
        patch.syspath_prepend(path.parent)
        patch.setattr(sys, "dont_write_bytecode", True)
        runpy.run_path(str(path), run_name="__main__")


def heights(outcome):
    return [variant["bodies"]["box"][2] for variant in outcome.document["variants"]]


@pytest.mark.parametrize("engine", ["steelviz", "newton"])
def test_a_script_sees_the_bits_that_it_sees_alone(steelviz, tmp_path, monkeypatch, engine):
    path = write_script(tmp_path, BUSY)
    run_alone(monkeypatch, engine, path, "alone.npy")
    if engine == "steelviz":
        copy_as_on_a_gpu(monkeypatch)
    outcome = steelviz(f"run script.py --engine {engine} --json --save s.steelviz -- hosted.npy")
    assert outcome.status == 0, outcome.err
    alone = np.load("alone.npy")
    np.testing.assert_array_equal(np.load("hosted.npy"), alone)
    (variant,) = outcome.document["variants"]
    assert (variant["steps"], variant["engine"]) == (60, engine)
    assert variant["time"] == pytest.approx(52.5 * DT)

    (run,) = load_runs("s.steelviz")
    solved = [probe.solved("body_q").ravel() for probe in run.replay(0, 60)]
    np.testing.assert_array_equal(solved, alone[:, :21])


@pytest.mark.parametrize("engine", ["steelviz", "newton"])
def test_a_captured_script_sees_the_bits_that_it_sees_alone(
    steelviz, tmp_path, monkeypatch, engine
):
    path = write_script(tmp_path, CAPTURED)
    run_alone(monkeypatch, engine, path, "alone.npy")
    outcome = steelviz(f"run script.py --engine {engine} --json -- hosted.npy")
    assert outcome.status == 0, outcome.err
    np.testing.assert_array_equal(np.load("hosted.npy"), np.load("alone.npy"))
    assert outcome.document["variants"][0]["steps"] == 2 + 12 * 4


@pytest.mark.parametrize("engine", ["steelviz", "newton"])
def test_new_arrays_and_a_pipeline_of_its_own_change_nothing(
    steelviz, tmp_path, monkeypatch, engine
):
    run_alone(monkeypatch, engine, write_script(tmp_path, ARM), "alone.npy")
    assert steelviz(f"run script.py --engine {engine} -- hosted.npy").status == 0
    np.testing.assert_array_equal(np.load("hosted.npy"), np.load("alone.npy"))


@pytest.mark.filterwarnings("ignore:CollisionPipeline generates")
@pytest.mark.parametrize(
    ("name", "frames"),  # cut short, once each has done all that it does
    [("43_loop_closure", 4), ("dr_com", 34), ("21_adhesion", 27), ("10_kinematic_bodies", 20)],
)
def test_a_tutorial_prints_what_it_prints_alone(
    steelviz, shared, tmp_path, monkeypatch, capfd, name, frames
):
    def figures(text):
        return re.findall(r"^(.*\}) [\d.]+ s$", text, re.MULTILINE)

    def add_body(builder, disable_gravity=False, **keywords):
        """The installed Newton lacks this keyword."""
        steelviz_solver.SolverSteel.register_custom_attributes(builder)
        keywords["custom_attributes"] = {"steel:disable_gravity": disable_gravity}
        return newtons(builder, **keywords)

    for file in (shared / "steel-tutorials").glob("*.py"):
        text = file.read_text().replace("(seconds *", f"({(frames - 1) / 30} *")
        (tmp_path / file.name).write_text(text)
    outcome = steelviz(f"run {name}.py --json")
    assert "replay" not in sys.modules

    newtons = newton.ModelBuilder.add_body
    monkeypatch.setattr(newton.ModelBuilder, "add_body", add_body)
    engine = "steelviz" if name in ("21_adhesion", "10_kinematic_bodies") else "newton"
    assert {variant["engine"] for variant in outcome.document["variants"]} == {engine}
    assert ("gets steelviz's" in outcome.err) == (engine == "steelviz")
    run_alone(monkeypatch, engine, tmp_path / f"{name}.py")
    for module in ("replay", "source_hash"):
        del sys.modules[module]
    alone = figures(capfd.readouterr().out)
    assert figures(outcome.err) == alone
    assert [variant["steps"] for variant in outcome.document["variants"]] == [8 * frames] * len(
        alone
    )


def test_each_solver_is_a_variant_and_prints_stay_out_of_the_json(steelviz, tmp_path):
    write_script(
        tmp_path,
        """
        import steelviz_solver
        Sim(box()).step(10)
        a, b = Sim(box(2.0), iterations=3), Sim(box(3.0))
        b.solver = steelviz_solver.SolverSteel(b.model)
        for _ in range(20):
            a.step(), b.step(2, DT / 2)
        print("done")
        """,
    )
    outcome = steelviz("run script.py --json --record replay.json")
    variants = outcome.document["variants"]
    assert [v["label"] for v in variants] == ["solver 0", "solver 1: iterations=3", "solver 2"]
    expected = [1.0 - fallen(10), 2.0 - fallen(20), 3.0 - fallen(40, DT / 2)]
    assert heights(outcome) == pytest.approx(expected, abs=1e-5)
    assert (outcome.status, outcome.err) == (0, "done\n")
    assert len(json.loads((tmp_path / "replay.json").read_text())["variants"]) == 3

    assert heights(steelviz("run script.py --json --variant 1")) == pytest.approx(expected[1:2])
    missing = steelviz("run script.py --variant 3")
    assert missing.status == 2
    assert "no variant 3; its variants are 0 to 2" in missing.err


def test_an_endless_script_ends_with_the_command(steelviz, tmp_path, monkeypatch):
    monkeypatch.setattr(script, "_GRACE_SIMULATED", 0.1)
    monkeypatch.delenv("MPLBACKEND", raising=False)
    write_script(
        tmp_path,
        """
        import os, signal
        signal.signal(signal.SIGINT, print)
        assert os.environ["MPLBACKEND"] == "agg"
        os.chdir("..")
        sys.path.append("elsewhere")
        sim = Sim(box())
        try:
            while True:
                sim.step()
        finally:
            print("cleaned up")
        """,
    )

    def process():
        classes = newton.solvers.SolverSteel, steelviz_solver.SolverSteel
        methods = dict(vars(newton.ModelBuilder))
        return [*sys.argv], [*sys.path], sys.modules["__main__"], classes, methods, {**os.environ}

    before = process()
    timed = steelviz("run script.py --seconds 0.1 --json")
    assert heights(timed) == pytest.approx([1.0 - fallen(24)], abs=1e-5)
    assert timed.err.startswith("cleaned up\nsteelviz: script.py was stopped at 0.2")
    assert (timed.status, timed.err.count("\n")) == (0, 2)
    assert process() == before
    assert "script.py" not in [thread.name for thread in threading.enumerate()]

    broken = steelviz("run script.py --json --break speed(box)>1")
    assert broken.status == 1
    assert broken.document["variants"][0]["stopped"]["step"] == int(1.0 / (G * DT))

    rows = steelviz("rows script.py --step 200 --json").document["rows"]
    carried = sum(row["impulse"] for row in rows if row["kind"] == "contact")
    assert carried == pytest.approx(G * DT, rel=0.01)  # the weight of 1 kg


def test_seconds_and_break_cut_every_variant_and_what_follows_is_no_part_of_them(
    steelviz, tmp_path
):
    write_script(
        tmp_path,
        """
        Sim(box()).step(30)
        a, b = Sim(box(2.0)), Sim(box(3.0))
        for _ in range(30):
            a.step(), b.step()
        sys.exit(4)
        """,
    )
    timed = steelviz("run script.py --json --seconds 0.05")
    assert heights(timed) == pytest.approx([z - fallen(12) for z in (1, 2, 3)], abs=1e-5)
    assert (timed.status, timed.err) == (0, "steelviz: script.py exited with status 4\n")
    chosen = steelviz("run script.py --json --seconds 0.05 --variant 1 --variant 2")
    assert heights(chosen) == heights(timed)[1:]
    broken = steelviz("run script.py --json --break speed(box)>1").document["variants"]
    assert [variant["stopped"]["step"] for variant in broken] == [int(1.0 / (G * DT))] * 3


def test_a_breakpoint_passes_over_a_later_variant_that_lacks_its_body(steelviz, tmp_path):
    body = "for label in 'ab':\n    m = box(); m.body_label[0] = label; Sim(m).step(30)"
    write_script(tmp_path, body)
    first, second = steelviz("run script.py --json --break speed(a)>1").document["variants"]
    assert (first["stopped"]["step"], second["stopped"]) == (int(1.0 / (G * DT)), None)


@pytest.mark.parametrize(
    ("body", "bound", "value", "variants"),
    [
        ("Sim(box()).step(9)\nwhile True: pass", "_GRACE_CLOCK", 0.2, 1),
        ("while True: Sim(box()).step(9)", "_GRACES", 2, 2),
    ],
)
def test_a_script_with_no_end_is_ended_with_one_line(
    steelviz, tmp_path, monkeypatch, body, bound, value, variants
):
    monkeypatch.setattr(script, bound, value)
    write_script(tmp_path, body)
    outcome = steelviz("run script.py --json --seconds 0.025")
    assert heights(outcome) == pytest.approx([1.0 - fallen(6)] * variants, abs=1e-5)
    assert (outcome.status, outcome.err.count("\n")) == (0, 1)
    assert "script.py was stopped" in outcome.err


def test_a_script_keeps_its_variants_at_their_limit(steelviz, tmp_path, monkeypatch):
    monkeypatch.setattr(script.limits, "RUNS", 2)
    write_script(tmp_path, "while True: Sim(box()).step(3)")
    outcome = steelviz("run script.py --json")
    assert heights(outcome) == pytest.approx([1.0 - fallen(3)] * 2, abs=1e-5)
    assert outcome.err == "steelviz: script.py was stopped at solver 2: the limit is 2 variants\n"


@pytest.mark.parametrize(("dt", "steps"), [(DT / 2, 48), (DT * 2, 12)])
def test_set_overrides_the_script_and_keeps_its_time(steelviz, tmp_path, dt, steps):
    write_script(
        tmp_path,
        """
        sim = Sim(box(), iterations=2)
        sim.step(12)
        sim.solver.iterations = 5
        sim.step(12)
        print(sim.state.body_q.numpy()[0, 2])
        """,
    )
    outcome = steelviz(f"run script.py --set dt={dt} --set iterations=2 --save s.steelviz")
    assert float(outcome.err) == pytest.approx(1.0 - fallen(steps, dt), abs=1e-5)
    (run,) = load_runs("s.steelviz")
    assert (run.step_count, run.settings["iterations"]) == (steps, 2)


def test_a_saved_run_with_another_setting_lasts_as_long_as_it_did(steelviz):
    steelviz("run hello-steel --variant 0 --seconds 0.05 --save s.steelviz")
    (variant,) = steelviz("run s.steelviz --json --set iterations=4").document["variants"]
    assert variant["time"] == pytest.approx(0.05)


def test_check_finds_a_scripts_mistakes_and_a_suggestion_that_works(steelviz, tmp_path):
    write_script(
        tmp_path,
        """
        sim = Sim(box(0.05), free_body_constraint_max=2)
        sim.step(30)
        sim.model.shape_material_mu.fill_(0.2)
        sim.step(30)
        """,
    )
    outcome = steelviz("check script.py --json")
    findings = {finding["code"]: finding for finding in outcome.document["findings"]}
    assert outcome.status == 1
    assert findings["edit-not-notified"]["step"] == 30
    fix = findings["rows-dropped"]["suggestion"]
    flags = " ".join(f"--set {name}={value}" for name, value in fix.items())
    assert steelviz("run script.py --json").document["variants"][0]["overflow"]
    assert not steelviz(f"run script.py --json {flags}").document["variants"][0]["overflow"]

    trials = steelviz("sweep script.py --json --vary free_body_constraint_max=2,64").document
    assert trials["trials"][1]["error"] < trials["trials"][0]["error"]


def test_a_script_goes_on_past_a_blow_up_as_it_would_alone(steelviz, tmp_path):
    write_script(
        tmp_path,
        """
        sim = Sim(box(worlds=2))
        sim.step(5)
        sim.state.body_f.assign([[np.nan] * 6, [0.0] * 6])
        sim.step(15)
        print(sim.state.body_q.numpy()[1, 2])
        sim = Sim(box())
        sim.step(5)
        sim.state.body_f.assign([[np.nan] * 6])
        sim.step(15)
        Sim(box()).step(10)
        """,
    )
    outcome = steelviz("run script.py --json")
    half_lost, lost, sound = outcome.document["variants"]
    assert (half_lost["stopped"], half_lost["steps"]) == (None, 20)
    assert (outcome.status, lost["stopped"]["step"], sound["steps"]) == (1, 5, 10)
    assert float(outcome.err.split()[0]) == pytest.approx(1.0 - fallen(20), abs=1e-5)


def test_an_edit_that_the_solver_refuses_stops_the_run(steelviz, tmp_path):
    write_script(
        tmp_path,
        """
        sim = Sim(box())
        sim.step(5)
        sim.model.body_mass.fill_(np.nan)
        sim.solver.notify_model_changed(newton.ModelFlags.BODY_INERTIAL_PROPERTIES)
        sim.step(5)
        """,
    )
    stopped = steelviz("run script.py --json --engine steelviz").document["variants"][0]["stopped"]
    assert stopped["step"] == 5
    assert "body_mass" in stopped["reason"]


def test_newtons_example_style_runs_with_a_null_viewer(steelviz, tmp_path):
    write_script(
        tmp_path,
        """
        import newton.examples

        class Example:
            def __init__(self, viewer, args):
                self.viewer, self.sim, self.sim_time = viewer, Sim(box()), 0.0

            def step(self):
                self.viewer.apply_forces(self.sim.state)
                self.sim.step(4)
                self.sim_time += 4 * DT

            def render(self):
                self.viewer.begin_frame(self.sim_time)
                self.viewer.end_frame()

        viewer, args = newton.examples.init()
        newton.examples.run(Example(viewer, args), args)
        """,
    )
    outcome = steelviz("run script.py --json -- --viewer null --num-frames 5")
    assert heights(outcome) == pytest.approx([1.0 - fallen(20)], abs=1e-5), outcome.err


def test_newtons_own_window_stays_shut_and_hides_no_exception(steelviz, tmp_path, monkeypatch):
    monkeypatch.setattr(script, "_UNATTENDED_FRAMES", 6)
    write_script(
        tmp_path,
        """
        import newton.examples

        class Example:
            def __init__(self, viewer):
                self.viewer, self.sim, self.frames = viewer, Sim(box()), iter(range(8))
                viewer.register_ui_callback(print)
                if isinstance(viewer, newton.viewer.ViewerGL):
                    viewer.renderer.draw_sky = False

            def step(self):
                next(self.frames)
                self.sim.step()

            def render(self):
                self.viewer.end_frame()

        viewer, args = newton.examples.init()
        newton.examples.run(Example(viewer), args)
        """,
    )
    outcome = steelviz("run script.py --json")
    assert outcome.status == 0 and 0 < outcome.document["variants"][0]["steps"] <= 6
    outcome = steelviz("run script.py --json --seconds 1")
    assert (outcome.status, outcome.document["variants"][0]["steps"]) == (1, 8)
    assert "StopIteration" in outcome.err


def test_a_script_keeps_its_flight_recorder(steelviz, tmp_path):
    write_script(
        tmp_path,
        """
        from steelviz.flight import FlightRecorder
        sim = Sim(box())
        with FlightRecorder(sim.solver, "flights", dt=DT, breakpoints=["speed(box) > 0.2"]):
            sim.step(10)
        """,
    )
    outcome = steelviz("run script.py --json")
    assert heights(outcome) == pytest.approx([1.0 - fallen(10)], abs=1e-5), outcome.err
    (run,) = load_runs(min((tmp_path / "flights").iterdir()))
    assert run.engine == "newton"


def test_an_exception_shows_its_own_traceback_and_the_history_stays(steelviz, tmp_path):
    write_script(tmp_path, "Sim(box()).step(10)\n{}['gain']\n")
    outcome = steelviz("run script.py --json --save s.steelviz")
    assert outcome.status == 1
    assert re.findall(r'File ".*/(.*)", line (\d+)', outcome.err) == [
        ("script.py", str(PRELUDE.count("\n") + 2))
    ]
    stopped = outcome.document["variants"][0]["stopped"]
    assert stopped == {"step": 10, "reason": "script.py raised KeyError: 'gain'"}
    assert load_runs("s.steelviz")[0].timeline.last == 10


@pytest.mark.parametrize(
    ("body", "status", "told"),
    [
        ("box()", 2, "script.py has ended, and never stepped a SolverSteel"),
        ("sys.exit()", 2, "script.py exited with status 0, and never stepped a SolverSteel"),
        ("sys.exit('no robot')", 2, "script.py exited: no robot"),
        ("Sim(box()).step(3); sys.exit(4)", 1, "step 3: script.py exited with status 4"),
        ("Sim(box()).step(3); sys.exit()", 0, "script.py exited with status 0"),
        ("s = Sim(box())\nwith wp.ScopedCapture(): s.step()", 2, "never stepped a SolverSteel"),
        ("s = Sim(box()); wp.capture_begin(); s.step()", 2, "never stepped a SolverSteel"),
        (
            "s = Sim(box()); wp.capture_begin(); wp.capture_if(wp.ones(1, dtype=int), s.step)",
            2,
            "flight.FlightRecorder",
        ),
    ],
)
def test_an_early_end_gets_one_line(steelviz, tmp_path, body, status, told):
    write_script(tmp_path, body)
    outcome = steelviz("run script.py")
    assert outcome.status == status
    assert told in outcome.err
    assert outcome.err.count("\n") == 1


@pytest.mark.parametrize(
    ("body", "told"),
    [("def broken(:", "SyntaxError"), ("Sim(box(), iteration=2)", "did you mean 'iterations'")],
)
def test_a_failure_ahead_of_any_step_names_the_line(steelviz, tmp_path, body, told):
    write_script(tmp_path, body)
    outcome = steelviz("run script.py")
    assert outcome.status == 2
    assert told in outcome.err
    assert f"line {PRELUDE.count(chr(10)) + 1}" in outcome.err
    assert "stand_in" not in outcome.err


@pytest.mark.parametrize(
    ("encoding", "head"), [("utf-8-sig", ""), ("latin-1", "# -*- coding: latin-1 -*-\n")]
)
def test_a_file_reads_as_python_reads_it(steelviz, tmp_path, encoding, head):
    path = tmp_path / "my résumé" / "Bras $1.PY"
    path.parent.mkdir()
    text = f"{head}{PRELUDE}SCENE = 'é.xml'\nSim(box()).step()\nprint(SCENE, sys.argv[1:])\n"
    path.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    outcome = steelviz("run", path, "--", "--json", "--", "a b")
    assert (outcome.status, outcome.err) == (0, "é.xml ['--json', '--', 'a b']\n")


def test_a_scene_file_and_its_siblings_are_read_anew(steelviz, tmp_path):
    for height in (1.0, 2.0):  # within a second and of one length, which bytecode would miss
        write_scene(tmp_path, height)
        (variant,) = steelviz("run mine.py --json --variant 1").document["variants"]
        assert variant["metrics"]["height"]["last"] == pytest.approx(height - fallen(24), abs=1e-5)
    assert "sizes" not in sys.modules
