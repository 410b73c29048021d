import errno
import os

import numpy as np
import pytest

from steelviz.formats.saved import abandoned
from steelviz.workbench.files.recovery import Recovery
from workbench.served import close, server_of


@pytest.fixture
def start(new_bench, tmp_path):
    """Each call starts a window that keeps its autosave in one folder."""

    def start():
        bench = new_bench()
        recovery = Recovery(bench)
        recovery.start(tmp_path)
        bench.settle()
        return bench, recovery

    return start


@pytest.fixture
def kept(start):
    """Three variants, kept after ten steps."""
    bench, _ = start()
    bench.open_paused("falling")
    bench.step(10)
    bench.autosave()
    return bench


def vanish(bench):
    """The window goes without a word. A real child's end would then free its lock."""
    server = server_of(bench)
    bench.link.child.channel.close()
    assert bench.link.child.wait(None)
    server.services.autosaver._autosave._lock.release()


def test_a_living_window_is_not_offered_and_a_clean_exit_leaves_nothing(kept, start, tmp_path):
    other, recovery = start()
    assert not recovery.offers
    other.open_paused("resting")
    other.autosave()
    assert len(list(tmp_path.iterdir())) == 2
    close(other)
    assert len(list(tmp_path.iterdir())) == 1
    close(kept)
    assert not list(tmp_path.iterdir())


def test_an_offer_stays_until_it_is_answered(kept, start, tmp_path):
    vanish(kept)
    unanswered, _ = start()
    unanswered.open_paused("resting")
    unanswered.autosave()
    close(unanswered)
    later, recovery = start()
    (offer,) = recovery.offers
    recovery.discard(offer)
    close(later)
    assert not list(tmp_path.iterdir())


def test_a_restored_run_is_on_the_disk_at_every_moment(kept, start, tmp_path):
    before = [variant.frame for variant in kept.snapshot.variants]
    vanish(kept)
    later, recovery = start()
    autosaver = server_of(later).services.autosaver
    autosaver.busy = True  # so that it waits
    recovery.restore(recovery.offers[0])
    later.settle()
    for frame, variant in zip(before, later.snapshot.variants, strict=True):
        assert (variant.label, variant.frame.step) == (frame.label, frame.step)
        np.testing.assert_array_equal(variant.frame.poses, frame.poses)
    assert len(abandoned(tmp_path)) == 1
    autosaver.busy = False
    later.autosave()
    later.until(lambda: not recovery.offers)
    assert later.editor.unsaved and not abandoned(tmp_path)
    vanish(later)
    assert [left.labels for left in abandoned(tmp_path)] == [("few", "plain", "fine")]


def test_a_paused_run_is_not_written_again(kept, tmp_path):
    (index,) = tmp_path.glob("*/index")
    written = index.stat().st_mtime_ns
    kept.autosave()
    assert index.stat().st_mtime_ns == written


def test_a_full_disk_is_told_once_and_the_run_goes_on(kept, tmp_path, monkeypatch):
    def no_room(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    told = []
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", no_room)
        for _ in range(3):
            kept.step(10)
            kept.autosave()
            kept.hear_all()
            told += [notice.text for notice in kept.notices]
            kept.dismiss_notices()
    assert len(told) == 1 and os.strerror(errno.ENOSPC) in told[0]
    assert kept.variant.frame.step == 40
    kept.autosave()
    vanish(kept)
    assert abandoned(tmp_path)[0].seconds == pytest.approx(kept.variant.frame.time)
