import pytest

from steelviz.formats.saved import load_runs, save_runs
from steelviz.protocol.sources import Request
from steelviz.sources.opening import open_source


def test_a_save_holds_the_work_in_a_variant_that_is_not_focused(bench, tmp_path):
    bench.open_paused("falling")
    bench.set_focus(0)
    bench.editor.set_option("body:cube:mass", 3.0)
    bench.settle()
    bench.set_focus(2)
    assert bench.saved(tmp_path / "work.steelviz")
    runs = load_runs(tmp_path / "work.steelviz")
    assert {run.label: round(run.frame().mass[0], 4) for run in runs} == {"few": 3.0, "fine": 1.0}
    assert not bench.editor.unsaved


@pytest.mark.parametrize("variants", [None, [1]])
def test_a_saved_run_keeps_its_variants_when_it_is_saved_again(bench, tmp_path, variants):
    runs = open_source("falling", device="cpu")
    save_runs(path := tmp_path / "all.steelviz", runs)
    labels = [run.label for run in runs]
    bench.open(Request(str(path), variants, device="cpu"))
    bench.settle()
    bench.set_focus(0 if variants else 1)
    bench.editor.set_option("body:cube:mass", 3.0)
    bench.fork({"body:cube:mass": 5.0})
    bench.seek(1)  # it pauses, as no model can be built here while the worker captures a graph
    bench.settle()
    for _ in range(2):
        assert bench.saved(path)
        saved = load_runs(path)
        assert [run.label for run in saved] == [*labels, labels[1]]
        assert [round(run.frame().mass[0], 4) for run in saved] == [1.0, 3.0, 1.0, 5.0]
