import errno
import os
import time

import numpy as np
import pytest

from steelviz.formats.saved import abandoned
from steelviz.workbench.files.recovery import Recovery


def autosave(bench, recovery):
    recovery._next = 0.0
    recovery.poll(time.monotonic())
    bench.until(lambda: not recovery.busy)
    bench.poll()


@pytest.fixture
def recovery(bench, tmp_path):
    """Of three variants, kept after ten steps."""
    recovery = Recovery(bench, tmp_path)
    bench.open_paused("falling")
    bench.step(10)
    bench.settle()
    autosave(bench, recovery)
    yield recovery
    recovery.close()


def die(recovery):
    """As far as the disk can tell."""
    recovery._autosave._lock.release()
    recovery._autosave = None


def test_a_living_window_is_not_offered_and_a_clean_exit_leaves_nothing(bench, recovery, tmp_path):
    other = Recovery(bench, tmp_path)
    assert not other.offers
    autosave(bench, other)
    assert len(list(tmp_path.iterdir())) == 2
    other.close()
    assert len(list(tmp_path.iterdir())) == 1
    recovery.close()
    assert not list(tmp_path.iterdir())


def test_an_offer_stays_until_it_is_answered(bench, recovery, tmp_path):
    die(recovery)
    unanswered = Recovery(bench, tmp_path)
    autosave(bench, unanswered)
    unanswered.close()
    later = Recovery(bench, tmp_path)
    (offer,) = later.offers
    later.discard(offer)
    later.close()
    assert not list(tmp_path.iterdir())


def test_a_restored_run_is_on_the_disk_at_every_moment(bench, recovery, tmp_path):
    before = [variant.frame for variant in bench.snapshot.variants]
    die(recovery)
    bench.open_paused("resting")
    later = Recovery(bench, tmp_path)
    later.restore(later.offers[0])
    bench.settle()
    for frame, variant in zip(before, bench.snapshot.variants, strict=True):
        assert (variant.label, variant.frame.step) == (frame.label, frame.step)
        np.testing.assert_array_equal(variant.frame.poses, frame.poses)
    assert len(abandoned(tmp_path)) == 1
    autosave(bench, later)
    assert bench.editor.unsaved
    assert not later.offers and not abandoned(tmp_path)
    die(later)
    assert [left.labels for left in abandoned(tmp_path)] == [("few", "plain", "fine")]


def test_a_paused_run_is_not_written_again(bench, recovery):
    handled = bench.snapshot.handled
    autosave(bench, recovery)
    assert bench.settled and bench.snapshot.handled == handled


def test_a_full_disk_is_told_once_and_the_run_goes_on(bench, recovery, tmp_path, monkeypatch):
    def no_room(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    told = []
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", no_room)
        for _ in range(3):
            bench.step(10)
            bench.settle()
            autosave(bench, recovery)
            told += [notice.text for notice in bench.notices]
            bench.dismiss_notices()
    assert len(told) == 1 and os.strerror(errno.ENOSPC) in told[0]
    assert bench.variant.frame.step == 40
    autosave(bench, recovery)
    die(recovery)
    assert abandoned(tmp_path)[0].seconds == pytest.approx(bench.variant.frame.time)
