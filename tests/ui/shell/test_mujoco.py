"""MuJoCo as a ghost and as the engine, in the window."""

from steelviz.workbench.panels.rows.table import RowColumn


def test_mujoco_comes_as_a_ghost_with_its_own_options_and_then_takes_over(user):
    switch, bench = user.window.status.engine, user.bench
    user.open("resting", paused=True)
    user.pick(switch, "Fork onto MuJoCo")
    assert (bench.variant.engine, bench.variant.edits) == ("mujoco", {})
    user.set_option("impratio", "10")
    assert switch.text().startswith("MuJoCo ghost")
    assert bench.variant.edits == {"impratio": 10.0}
    user.press("Ctrl+W")
    user.settle()
    user.pick(switch, "Run on MuJoCo")
    assert (bench.variant.engine, bench.variant.edits) == ("mujoco", {})
    user.set_option("noslip_iterations", "3")
    for _ in range(3):
        user.press("Right")
        user.settle()
    user.show_tab("Rows")
    assert user.window.rows.model.table.text(0, RowColumn.RESIDUAL) == "none"
    for title in ("Convergence", "Row", "Plots", "Capacity", "Profiler"):
        user.show_tab(title)
    user.pick(switch, "Run on steelviz")
    assert (bench.variant.engine, bench.variant.edits, bench.notices) == ("steelviz", {}, ())
