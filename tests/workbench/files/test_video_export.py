import shutil

import numpy as np
import pytest

from replay_files import gliding, written
from steelviz.protocol.sources import Request
from steelviz.protocol.video_settings import VideoSettings
from steelviz.render.layout import TileLayout
from steelviz.render.view import ViewSettings
from steelviz.session.video_frames import moments, stand_in
from steelviz.sim.run import Run
from steelviz.sources.opening import open_source
from toys import euler_drop, falling, toy


def test_slow_motion_shows_each_step_with_its_own_poses_and_moves_no_run():
    run = Run(toy(falling))
    run.advance(20)
    run.seek(3)
    shooting = VideoSettings(ViewSettings(), 64, 64, fps=24, speed=0.1)
    film = moments([stand_in(run)], ["title"], [], range(10, 14), shooting, lambda *_: None)
    heights = [frame.poses[0, 2] for [frame] in film]
    assert heights == pytest.approx([1.0 - euler_drop(n, 1 / 240) for n in range(10, 15)], abs=1e-6)
    assert (run.step_count, run.timeline.last) == (3, 20)


@pytest.mark.parametrize("follows", [False, True])
def test_the_camera_follows_if_the_viewport_does(tmp_path, follows):
    [run] = open_source(written(tmp_path / "glide.json"))
    shown = run.frame()
    run.advance(5)
    shooting = VideoSettings(ViewSettings(selected_body=0), 64, 64, follows=follows)
    way = shooting.view_at([shown], [run.frame()]).camera.target - np.array(
        ViewSettings().camera.target
    )
    assert way == pytest.approx([0.5 * follows, 0.0, 0.0])


def test_some_variants_keep_their_parts_in_the_view():
    view = ViewSettings(
        layout=TileLayout.GHOSTS, focus=3, solid=1, ghosts=(1, 2, 3), selected_body=7
    )
    kept, other = (VideoSettings(view, 64, 64).of(chosen).view for chosen in ([0, 1, 3], [2]))
    assert (kept.focus, kept.solid, kept.ghosts, kept.selected_body) == (2, 1, (1, 2), 7)
    assert (other.focus, other.solid, other.ghosts, other.selected_body) == (0, None, (0,), None)


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs the program ffmpeg")
def test_closing_in_the_middle_of_a_video_leaves_no_draft(bench, tmp_path):
    bench.open(Request(written(tmp_path / "long.json", gliding(frames=10_000))))
    bench.settle()
    bench.writer.export_video(tmp_path / "out.mp4", VideoSettings(ViewSettings(), 64, 64))
    [video] = bench.writer.under_way
    bench.until(lambda: video.reply.activity.done)
    assert bench.close()
    assert [path.name for path in tmp_path.iterdir()] == ["long.json"]
