"""The run that waits while one of its worlds is open keeps its work."""

from steelviz.formats.saved import abandoned, load_runs
from steelviz.workbench.files.recovery import Recovery
from steelviz.workbench.files.reloader import Reloader
from steelviz.workbench.panels.sandbox.panel import SandboxModel
from steelviz.workbench.panels.worlds.table import WorldTableModel
from steelviz.workbench.viewport.controller import ViewportController
from workbench.served import server_of


def test_its_work_is_not_asked_about_but_is_saved_and_autosaved(bench, tmp_path):
    asked = []

    def ask(leave, keys):
        asked.append(bool(bench.editor.unsaved.intersection(keys)))
        leave()

    Recovery(bench).start(tmp_path / "autosave")
    bench.open_paused("falling")
    bench.before_leaving, table = ask, WorldTableModel(bench)
    sandbox = SandboxModel(bench, ViewportController(bench))
    sandbox.copy(3)
    bench.step(2)
    bench.settle()
    bench.choose_world(1)
    bench.settle()
    whole = bench.key
    table.open_world()
    bench.settle()
    assert asked == [False] and bench.snapshot.opened_world == 1
    assert bench.editor.unsaved == {whole}  # so closing the window asks

    bench.autosave()
    server_of(bench).services.autosaver._autosave._lock.release()  # as a crash would
    [leftover] = abandoned(tmp_path / "autosave")
    assert [run.geometry.world_count for run in leftover.load("cpu")] == [1, 3, 1, 1]
    assert bench.saved(tmp_path / "a.steelviz") and not bench.editor.unsaved
    assert [run.geometry.world_count for run in load_runs(tmp_path / "a.steelviz")] == [3, 1]

    sandbox.add("box")
    bench.settle()
    table.leave_world()
    bench.settle()
    assert asked == [False, True] and bench.key == whole


def test_a_reload_carries_over_its_work_and_not_that_of_the_world(bench, tmp_path):
    (robot := tmp_path / "ball.xml").write_text(
        '<mujoco><worldbody><body name="ball"><freejoint/><geom size="0.1"/></body>'
        "</worldbody></mujoco>"
    )
    bench.open_paused(str(robot))
    SandboxModel(bench, ViewportController(bench)).copy(3)
    bench.step(2)
    bench.settle()
    bench.choose_world(1)
    bench.settle()
    WorldTableModel(bench).open_world()
    bench.settle()
    Reloader(bench).attach(None)
    bench.settle()
    assert bench.snapshot.opened_world is None and bench.editor.unsaved
    assert bench.variant.frame.geometry.world_count == 3
