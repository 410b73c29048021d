"""The link to the simulation's process: its death, a slow reader, and what may cross."""

import numpy as np

from script_files import DT, G, write_script
from steelviz.formats.saved.parts import open_parts
from steelviz.protocol.commands.base import Command, Question
from steelviz.protocol.commands.edits import Drag
from steelviz.protocol.commands.exports import Export
from steelviz.protocol.messages import all_commands
from steelviz.session.describing import describe_gallery
from steelviz.session.handlers import handle
from steelviz.workbench.child import ChildProcess
from steelviz.workbench.files.recovery import Recovery
from steelviz.workbench.gallery import read_gallery
from workbench.served import on_worker

# Once told to, it dies in native code. The process that it forks lives on until the test is over.
CRASHES = """
import ctypes, os, pathlib, time
print("from Python", flush=False)
os.write(1, b"from the descriptor\\n")
ctypes.CDLL(None).printf(b"from C\\n")
folder = pathlib.Path(__file__).parent
if os.fork() == 0:
    deadline = time.monotonic() + 600
    while not (folder / "over").exists() and time.monotonic() < deadline:
        time.sleep(0.1)
    os._exit(0)
sim = Sim(box(1e4))
while not (folder / "crash").exists():
    sim.step()
ctypes.string_at(0)
"""


def seconds_kept(root):
    """The first autosave may come before the script's first step."""
    for index in root.glob("*/index"):
        with open_parts(index) as parts:
            return parts["file"]["seconds"]
    return 0.0


def test_a_crash_is_explained_and_the_run_comes_back_in_a_new_child(new_bench, tmp_path, capfd):
    bench = new_bench(ChildProcess)
    recovery = Recovery(bench)
    recovery.start(tmp_path / "autosave")
    script = write_script(tmp_path, "from steelviz_solver import SolverSteel" + CRASHES)
    try:
        bench.open_scene(str(script))
        bench.until(lambda: bench.variant and seconds_kept(tmp_path / "autosave") > 0.0)
        (tmp_path / "crash").touch()
        bench.until(lambda: recovery.newest)
    finally:
        (tmp_path / "over").touch()
    assert "SIGSEGV" in bench.notices[-1].text
    assert bench.is_lost and bench.variant and not bench.snapshot.playing
    printed = capfd.readouterr().err
    for text in ("from Python", "from the descriptor", "from C", f'{script.name}", line'):
        assert text in printed
    bench.step()
    assert "Restore it" in bench.notices[-1].text

    for _ in range(2):  # and after kill -9, the restored run is offered in its turn
        recovery.restore(recovery.newest)
        bench.settle()
        frame = bench.variant.frame
        assert not (bench.is_lost or bench.notices) and bench.editor.unsaved and frame.step > 0
        np.testing.assert_allclose(frame.velocities[0, 2], -G * DT * frame.step, rtol=1e-3)
        bench.until(lambda: not recovery.offers)
        bench.link.child.process.kill()
        bench.until(lambda: recovery.newest)
        assert "SIGKILL" in bench.notices[-1].text


def test_a_child_that_cannot_start_is_not_started_for_ever(new_bench, monkeypatch):
    monkeypatch.setattr("steelviz.workbench.child._SERVE", ("sh", "-c", "exit 3"))
    bench, starts = new_bench(ChildProcess), []
    bench.link.started.connect(lambda: starts.append(None))
    bench.open_scene("falling")
    bench.until(lambda: starts and bench.activity is None)
    assert len(starts) == 1 and not bench.loading
    assert "exited with status 3" in bench.notices[-1].text


def test_play_goes_on_for_a_slow_reader_which_then_skips_to_the_newest_step(bench):
    bench.open_paused("floating")
    bench.toggle_play()
    bench.settle()
    goal = bench.variant.frame.step + 120
    while on_worker(bench, lambda player: player.session.runs[0].step_count) < goal:
        pass
    steps = []
    bench.updated.connect(lambda: steps.append(bench.variant.frame.step))
    bench.until(lambda: len(steps) >= 2)
    assert steps[1] >= goal  # the first was on its way already
    bench.pause()
    bench.settle()
    theirs, ours = (
        on_worker(bench, lambda player: player.session.runs[0].frame()),
        bench.variant.frame,
    )
    np.testing.assert_array_equal(ours.samples.poses, theirs.samples.poses)
    np.testing.assert_array_equal(ours.timeline.time, theirs.timeline.time)


def test_every_command_has_a_handler():
    assert set(all_commands()) - set(handle.registry) == {Command, Question, Drag, Export}


def test_the_gallery_is_whole_and_in_order_before_newton_has_loaded():
    early, loaded = (
        [(scene.id, scene.title, scene.group) for scene in gallery]
        for gallery in (read_gallery(), describe_gallery())
    )
    assert early == loaded
