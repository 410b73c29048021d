"""Collections of garbage stay short."""

import gc
import weakref

import pytest

from steelviz.session import garbage
from steelviz.workbench.viewport.controller import ViewportController


@pytest.fixture
def own_collector():
    thresholds, callbacks = gc.get_threshold(), list(gc.callbacks)
    yield
    gc.set_threshold(*thresholds)
    gc.callbacks[:] = callbacks
    gc.unfreeze()


@pytest.mark.parametrize(("long", "walked_again"), [(-1.0, False), (1e9, True)])
def test_only_a_long_collection_sets_its_survivors_aside(
    own_collector, monkeypatch, long, walked_again
):
    monkeypatch.setattr(garbage, "_LONG", long)
    garbage.keep_collections_short()
    lasting = [[]]
    gc.collect()
    assert any(each is lasting for each in gc.get_objects()) == walked_again


def test_a_frame_that_was_shown_is_freed_with_no_collection(bench):
    bench.open_paused("falling")
    gc.disable()
    try:
        ViewportController(bench).view()
        shown = weakref.ref(bench.variant)
        bench.step()
        bench.settle()
        assert shown() is None
    finally:
        gc.enable()


def test_collections_go_on_after_an_import_that_fails():
    with pytest.raises(ImportError), garbage.collections_paused():
        raise ImportError
    assert gc.isenabled()
