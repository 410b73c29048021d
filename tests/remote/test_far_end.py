"""What changes when the two ends are on two machines, with a server on a thread of the test's."""

import io
import os
import shutil
import threading
from functools import partial

import numpy as np
import pytest
from PIL import Image

from steelviz.protocol.answers import Written
from steelviz.protocol.channel import Channel
from steelviz.protocol.commands.folders import ListFolder
from steelviz.protocol.commands.playback import SetSpeed
from steelviz.protocol.commands.sandbox import CopyWorlds
from steelviz.protocol.messages import TYPES, Done, Piece, Remote
from steelviz.protocol.video_settings import VideoSettings
from steelviz.render.framing import first_view
from steelviz.render.view import ViewSettings
from steelviz.session import delivery, server
from steelviz.workbench.files.recovery import Recovery
from steelviz.workbench.host import Host
from workbench.served import PATIENCE, ThreadChild, close, on_worker, server_of


@pytest.fixture
def bench(new_bench):
    return new_bench(partial(ThreadChild, Host("box")))


def finish(bench):
    bench.until(lambda: not bench.writer.under_way)
    return bench.notices[-1].text


def test_every_export_is_the_file_that_this_machine_would_write(new_bench, tmp_path, monkeypatch):
    monkeypatch.setattr(delivery, "_PIECE", 100)
    for name, host in (("near", None), ("far", Host("box"))):
        (folder := tmp_path / name).mkdir()
        bench = new_bench(partial(ThreadChild, host))
        bench.open_paused("resting")
        bench.step(24)
        bench.settle()
        view = ViewSettings(camera=first_view(bench.pictures, 1.0))
        shooting, writer = VideoSettings(view, 64, 64, follows=True), bench.writer
        writer.export_rows(folder / "rows.csv")
        writer.export_signals(folder / "signals.csv", ["body:cube:position"])
        writer.export_picture(folder / "picture.png", shooting)
        if shutil.which("ffmpeg"):
            writer.export_video(folder / "video.mp4", shooting)
        assert str(folder) in finish(bench)
        close(bench)
    near, far = (sorted((tmp_path / name).iterdir()) for name in ("near", "far"))
    assert [path.name for path in near] == [path.name for path in far] and len(far) >= 3
    for ours, theirs in zip(near, far, strict=True):
        assert ours.read_bytes() == theirs.read_bytes(), ours.name
    assert np.asarray(Image.open(tmp_path / "far" / "picture.png")).std() > 5.0


def test_of_many_worlds_fewer_are_sent_and_a_video_is_still_drawn(bench, tmp_path):
    bench.open_paused("resting")
    bench.send(CopyWorlds(bench.key, 1100))
    bench.step(8)
    bench.settle()
    frame = bench.variant.frame
    assert len(frame.worlds) == 1024 and 256 < len(frame.report.rows) <= 512 < frame.rows_left_out
    if shutil.which("ffmpeg"):
        view = ViewSettings(camera=first_view(bench.pictures, 1.0))
        bench.writer.export_video(tmp_path / "a.mp4", VideoSettings(view, 32, 32, follows=True))
        assert finish(bench).startswith("Exported the video")


def test_a_file_that_fails_here_or_there_is_named_and_the_old_one_stays(bench, tmp_path):
    bench.open_paused("resting")
    assert not bench.saved(tmp_path / "missing" / "a.steelviz")
    assert "missing/a.steelviz': its folder is missing" in finish(bench)
    (robot := tmp_path / "robot.urdf").write_text("mine")
    bench.writer.export_rows(robot)
    assert f"cannot write {str(robot)!r}: that is the name of a robot" in finish(bench)
    assert robot.read_text() == "mine" and list(tmp_path.iterdir()) == [robot]
    bench.until(lambda: not server_of(bench).services.under_way)


def test_the_far_end_learns_no_folder_and_fills_only_the_file_that_was_asked_for(
    bench, tmp_path, monkeypatch
):
    bench.open_paused("resting")
    far, orders = server_of(bench), []
    content = np.frombuffer(b"theirs", np.uint8)

    def answer(order, _context):
        orders.append(order)
        for number in (order.number - 1, order.number, order.number + 1):
            far.services.channel.send(Piece(number, content))
        if len(orders) == 1:
            far.services.channel.send(Done(order.number, True, Written(f"{tmp_path}/other.csv")))

    monkeypatch.setattr(far, "_carry_out", answer)
    bench.writer.export_rows(path := tmp_path / "rows.csv")
    finish(bench)
    assert path.read_bytes() == b"theirs" and str(tmp_path) not in repr(orders)

    path.write_text("mine")
    bench.writer.export_rows(path)
    bench.until(lambda: len(orders) == 2)
    bench.writer.under_way[0].reply.cancel()  # and the far end never answers
    assert "Cancelled" in finish(bench)
    assert path.read_text() == "mine" and list(tmp_path.iterdir()) == [path]


def test_several_updates_are_on_their_way_and_then_play_passes_over_them(bench):
    bench.open_paused("floating")
    bench.toggle_play()
    bench.settle()
    worker, last = server_of(bench).worker, bench.send(SetSpeed(1.0)).number
    while worker.handled < last or worker._has_room():  # all acknowledgements came before it
        on_worker(bench, lambda _: None)
    goal = on_worker(bench, lambda player: player.session.runs[0].step_count) + 60
    while on_worker(bench, lambda player: player.session.runs[0].step_count) < goal:
        pass
    steps = []
    bench.updated.connect(lambda: steps.append(bench.variant.frame.step))
    bench.until(lambda: len(steps) > 8)
    assert steps[7] < goal <= steps[8]


def test_a_window_that_falls_silent_is_given_up(monkeypatch):
    monkeypatch.setattr(server, "LONGEST_SILENCE", 0.2)
    reading, writing = os.pipe()
    window = Channel(io.BytesIO(), os.fdopen(writing, "wb"), TYPES)
    window.send(Remote(None))
    far = server.Server(Channel(os.fdopen(reading, "rb"), io.BytesIO(), TYPES))
    thread = threading.Thread(target=far.serve, daemon=True)
    thread.start()
    thread.join(PATIENCE)
    assert not thread.is_alive()
    window.close(PATIENCE)


def test_a_run_is_offered_once_the_process_of_its_lost_link_has_ended(
    new_bench, tmp_path, monkeypatch
):
    monkeypatch.setattr(server, "_LOOK_EVERY", 1)
    monkeypatch.setattr(server, "LONGEST_SILENCE", PATIENCE)
    old, new = (new_bench(partial(ThreadChild, Host("box"))) for _ in range(2))
    Recovery(old).start(tmp_path)
    old.open_paused("resting")
    old.step(12)
    old.settle()
    recovery = Recovery(new)
    recovery.start(tmp_path)
    new.settle()
    assert not recovery.offers
    old.link.child.channel.close()
    assert old.link.child.wait(PATIENCE)
    server_of(old).services.autosaver._autosave._lock.release()  # as the end of a process does
    new.until(lambda: recovery.offers)
    assert recovery.newest.seconds == pytest.approx(12 / 240)


def test_a_folder_that_is_not_there_ends_the_link_with_one_line(new_bench, tmp_path):
    bench = new_bench(partial(ThreadChild, Host("box", folder=str(tmp_path / "gone"))))
    bench.until(lambda: not bench.link.is_alive)
    assert bench.notices[-1].text.endswith("on box cannot be entered: No such file or directory.")


def test_folders_are_listed_and_a_path_may_lead_to_a_file(bench, tmp_path):
    (tmp_path / "robots").mkdir()
    for name in ("b.py", "A.urdf", ".hidden"):
        (tmp_path / name).touch()

    def listing(path):
        reply = bench.send(ListFolder(path, str(tmp_path / "robots")))
        bench.until(lambda: reply.ended)
        return reply.answer

    above = listing("..")
    assert (above.folder, above.folders) == (str(tmp_path), ("robots",))
    assert above.files == ("A.urdf", "b.py")
    assert listing("../b.py").file == str(tmp_path / "b.py")
    assert listing("gone").fault == "gone: No such file or directory"
