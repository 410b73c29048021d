"""How the real window keeps up, at 1280×720: its start, its stalls, its play and its drawing.

xvfb-run python benchmarks/window.py [start] [stalls] [cold] [play] [policies] [worlds]
    [--sources SOURCE...]

With no part named, all run. A source is a scene's id or a file.
"""

import argparse
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from PySide6.QtCore import QEventLoop, Qt, QTimer

from steelviz.protocol.sources import Request
from steelviz.protocol.state import NoticeLevel
from steelviz.protocol.video_settings import VideoSettings
from steelviz.render.headless import Headless
from steelviz.ui.app import personal_window, start_application
from steelviz.ui.window import Window
from steelviz.workbench.gallery import read_gallery
from steelviz.workbench.workbench import Workbench

SCENES = [scene.id for scene in read_gallery()]  # this process, too, loads no Newton
LONGEST_STALL = 0.1  # s
START_RATIO = 1.5
REAL_TIME = 0.98  # the two readings of the run's clock are each up to a slice old
SPARE = 1.2  # times real time, when twice real time is asked for
PLAY_SECONDS = 3.0
START_ROUNDS = 5
WORLDS = (1, 64, 1024)
CROWD = str(Path(__file__).with_name("crowd.py"))
UNTIL_DRAWN = str(Path(__file__).with_name("until_drawn.py"))
POLICIES = Path(__file__).resolve().parents[2] / "shared" / "policies"
FLAT = "scene_mjx_feetonly_flat_terrain.xml"
WALKERS = {  # by folder: the robot, its controller, and the settings for 0.5 m/s
    "go1": (FLAT, "walk.py", {}),
    "g1": (FLAT, "walk.py", {"keyframe": "knees_bent"}),
    "g1_unitree": ("g1.xml", "params/deploy.yaml", {"lin_vel_x": "0.5"}),
}

BARE = """
import os, PySide6.QtWidgets, newton

builder = newton.ModelBuilder()
builder.add_ground_plane()
builder.add_shape_box(builder.add_body())
model = builder.finalize()
pipeline = newton.CollisionPipeline(model)
contacts, state = pipeline.contacts(), model.state()
solver = newton.solvers.SolverSteel(model)
pipeline.collide(state, contacts)
solver.step(state, model.state(), model.control(), contacts, 1 / 240)
state.body_q.numpy()
os._exit(0)
"""


def verdict(met: bool) -> str:
    return "met" if met else "missed"


def table(*titles: str) -> None:
    print(f"\n| {' | '.join(titles)} |\n|{'---|' * len(titles)}")


def line(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def wait(seconds: float) -> None:
    loop = QEventLoop()
    QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec()


def finish(bench: Workbench) -> None:
    """Wait for all that was asked. A failure must not pass for speed."""
    while not bench.settled or bench.writer.under_way:
        wait(0.02)
    wait(0.05)
    for notice in bench.notices:
        if notice.severity is NoticeLevel.ERROR:
            sys.exit(notice.text)


@contextmanager
def new_window() -> Iterator[Window]:
    window = personal_window(Workbench())
    window.start(1280, 720)
    wait(0.5)
    try:
        yield window
    finally:
        window.close()
        window.bench.close()


def start(sources: Sequence[str]) -> None:
    """In turns, after a round that warms every cache, that of Python's bytecode included."""
    warm = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}

    def seconds(*arguments: str) -> float:
        command, began = [sys.executable, *arguments], time.perf_counter()
        subprocess.run(command, env=warm, check=True, capture_output=True)
        return time.perf_counter() - began

    table("start", "window (s)", "first frame (s)", "bare (s)", "ratio", "target", "")
    for source in sources or SCENES[:1]:
        rounds = [
            (seconds(UNTIL_DRAWN, "step", source), seconds("-c", BARE))
            for _ in range(1 + START_ROUNDS)
        ]
        ours, bare = map(statistics.median, zip(*rounds[1:], strict=True))
        ratio = ours / bare
        shown = statistics.median(seconds(UNTIL_DRAWN, "shown", source) for _ in rounds[1:])
        figures = (f"{figure:.2f}" for figure in (shown, ours, bare, ratio))
        line(f"`{source}`", *figures, f"≤ {START_RATIO}", verdict(ratio <= START_RATIO))


def longest_stall(bench: Workbench, *actions: Callable[[], object]) -> float:
    """The longest wait of a timer that is due every 2 ms, through each action and its effects."""
    beats = [time.perf_counter()]
    timer = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: beats.append(time.perf_counter()))
    timer.start()
    for action in actions:
        action()
        finish(bench)
    timer.stop()
    return max(after - before for before, after in itertools.pairwise(beats))


def stall_line(name: str, *stalls: float) -> None:
    figures = (f"{1e3 * stall:.0f}" for stall in stalls)
    line(
        f"`{name}`", *figures, f"≤ {1e3 * LONGEST_STALL:.0f}", verdict(max(stalls) <= LONGEST_STALL)
    )


def stalls_of(window: Window, source: str, folder: Path) -> tuple[float, ...]:
    bench, writer = window.bench, window.bench.writer
    load = longest_stall(bench, lambda: bench.open(Request(source)), lambda: wait(2.0))
    last = bench.variant.frame.step
    seeks = (lambda part=part: bench.seek(round(part * last)) for part in (0.1, 0.9, 0.5, 0.0, 1.0))
    seek = longest_stall(bench, *seeks)
    shooting = VideoSettings(window.viewer.view(), 1280, 720)
    export = longest_stall(
        bench,
        lambda: writer.export_replay(folder / "replay.json"),
        lambda: writer.save(folder / "run.steelviz"),
        lambda: writer.export_rows(folder / "rows.csv"),
        lambda: writer.export_picture(folder / "picture.png", shooting),
        lambda: writer.export_video(folder / "video.mp4", shooting),
    )
    return load, seek, export


def stalls(sources: Sequence[str]) -> None:
    table("longest stall (ms)", "load", "seek", "export", "target", "")
    with new_window() as window, tempfile.TemporaryDirectory() as folder:
        for source in sources or (*SCENES[:2], CROWD):
            stall_line(Path(source).name, *stalls_of(window, source, Path(folder)))


def cold(sources: Sequence[str]) -> None:
    """In a process of its own, whose caches of kernels and shaders are empty."""
    with tempfile.TemporaryDirectory() as folder:
        caches = dict.fromkeys(("WARP_CACHE_PATH", "MESA_SHADER_CACHE_DIR"), folder)
        command = [sys.executable, __file__, "first", "--sources", *sources[:1]]
        subprocess.run(command, env=os.environ | caches, check=True)


def first(sources: Sequence[str]) -> None:
    source = sources[0] if sources else SCENES[0]
    with new_window() as window:
        bench, began = window.bench, time.perf_counter()
        stall = longest_stall(bench, lambda: bench.open(Request(source)), lambda: wait(2.0))
        table(
            "longest stall (ms)",
            f"a first compile of {time.perf_counter() - began:.0f} s",
            "target",
            "",
        )
        stall_line(source, stall)


def playing(window: Window, request: Request, speed: float = 1.0) -> tuple[float, float]:
    """Times real time, and pictures a second, from its start, with the kernels loaded.

    Each frame is timed at its first picture. The last one is otherwise up to a picture old.
    """
    bench, drawn = window.bench, []
    bench.open(request)
    bench.set_speed(speed)
    finish(bench)
    wait(0.5)
    bench.reset()
    finish(bench)
    connection = window.viewport.frameSwapped.connect(
        lambda: drawn.append((bench.variant.frame.time, time.monotonic()))
    )
    wait(PLAY_SECONDS)
    window.viewport.frameSwapped.disconnect(connection)
    shown = sorted(dict(reversed(drawn)).items())
    (first, began), (last, ended) = shown[0], shown[-1]
    return (last - first) / (ended - began), len(drawn) / PLAY_SECONDS


def play(sources: Sequence[str]) -> None:
    table("scene", "variants", "times real time", "pictures a second", "asked for 2", f"≥ {SPARE}")
    with new_window() as window:
        for source in sources or SCENES:
            factor, pictures = playing(window, Request(source))
            fastest, _ = playing(window, Request(source), speed=2.0)
            variants = len(window.bench.snapshot.variants)
            figures = variants, f"{factor:.2f}", f"{pictures:.0f}", f"{fastest:.2f}"
            line(f"`{source}`", *figures, verdict(factor >= REAL_TIME and fastest >= SPARE))


def policies(_: Sequence[str]) -> None:
    """Three public walking policies, each in the loop of its robot, with the camera following."""
    if not POLICIES.is_dir():
        print("\nThe policies are skipped: there is no folder `shared` beside the checkout.")
        return
    table("policy", "walked (m)", "times real time", "pictures a second", "asked for 2", "≥ 1")
    with new_window() as window:
        for name, (robot, controller, settings) in WALKERS.items():
            source, code = (str(POLICIES / name / file) for file in (robot, controller))
            request = Request(source, settings=settings, controller=code)
            factor, pictures = playing(window, request)
            walked = window.bench.variant.frame.poses[0, 0]
            fastest = playing(window, request, speed=2.0)[0]
            figures = f"{walked:.2f}", f"{factor:.2f}", f"{pictures:.0f}", f"{fastest:.2f}"
            line(f"`{name}`", *figures, verdict(factor >= REAL_TIME))


def worlds(_: Sequence[str]) -> None:
    table("worlds", "shapes", "meshes", "draw calls", "a picture (ms)", "as many as for one")
    with new_window() as window, Headless() as headless:
        calls = []
        for count in WORLDS:
            playing(window, Request(CROWD, settings={"worlds": str(count)}))
            seconds = statistics.median(window.viewport.render_thread.seconds)
            headless.draw(window.viewer.frames, window.viewer.view(), *window.viewer.size)
            calls.append(headless.draw_calls)
            shapes = window.bench.variant.frame.geometry.shapes
            figures = len(shapes.kind), len(shapes.meshes), calls[-1], f"{1e3 * seconds:.0f}"
            line(f"{count:,}", *figures, verdict(calls[-1] == calls[0]))


def main() -> None:
    parts = {part.__name__: part for part in (start, stalls, cold, play, policies, worlds, first)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts)[:-1])
    parser.add_argument("--sources", nargs="*", default=[])
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - parts.keys():
        parser.error(f"there is no part {unknown.pop()!r}")
    _app = start_application()
    with tempfile.TemporaryDirectory() as home:
        for part in arguments.parts:
            # Away from the user's own layout and autosaves.
            os.environ.update(XDG_CONFIG_HOME=f"{home}/{part}", XDG_STATE_HOME=f"{home}/{part}")
            parts[part](arguments.sources)


if __name__ == "__main__":
    main()
