from steelviz.formats.saved import load_runs


def test_a_save_holds_the_work_in_a_variant_that_is_not_focused(bench, tmp_path):
    bench.open_paused("falling")
    bench.set_focus(0)
    bench.editor.set_option("body:cube:mass", 3.0)
    bench.settle()
    bench.set_focus(2)
    assert bench.writer.save(tmp_path / "work.steelviz").result()
    runs = load_runs(tmp_path / "work.steelviz")
    assert {run.label: round(run.frame().mass[0], 4) for run in runs} == {"few": 3.0, "fine": 1.0}
    assert not bench.editor.unsaved
