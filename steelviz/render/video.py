"""Videos of frames, drawn with no display and encoded by the system's ffmpeg."""

import itertools
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
from PIL import Image

from steelviz.formats.files import AnyPath, replacing
from steelviz.render.still import check_size, pictures
from steelviz.render.view import ViewSettings
from steelviz.sim.data.checks import checked
from steelviz.sim.data.frame import Frame, Series
from steelviz.sim.data.limits import check_count
from steelviz.sim.errors import InputError

RATES = range(1, 240 + 1)  # frames in a second
MOST_FRAMES = 10_000_000

_NO_FFMPEG = (
    "a video needs the program ffmpeg, which is not on PATH; "
    "on Debian or Ubuntu, run: sudo apt-get install ffmpeg"
)
# Players want 4:2:0 colour, which has no odd sizes. They assume BT.709, where ffmpeg would not.
_ENCODING = (
    *("-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2,scale=out_color_matrix=bt709,format=yuv420p"),
    *("-colorspace", "bt709", "-movflags", "+faststart"),
)


@checked
def render_mp4(
    moments: Iterable[Sequence[Frame]],
    path: AnyPath,
    width: int,
    height: int,
    *,
    fps: int = 30,
    view: ViewSettings | Callable[[Sequence[Frame]], ViewSettings] | None = None,
) -> None:
    """Write one picture for each moment's variants. If `moments` raises, nothing is written.

    `view` may be a function of the moment. With none, the camera stays where it shows the first.
    """
    check_size(width, height)
    if fps not in RATES:
        raise InputError(f"a video has {RATES[0]} to {RATES[-1]} frames in a second, not {fps}")
    program = find_ffmpeg()
    shots = ((frames, view(frames) if callable(view) else view) for frames in moments)
    with replacing(path) as draft, closing(pictures(shots, width, height)) as images:
        if (first := next(images, None)) is None:
            raise OSError(0, "there is no frame to show")
        source = "-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{width}x{height}", "-r", str(fps)
        _encode([program, *source], itertools.chain([first], images), draft)


def find_ffmpeg() -> str:
    if (program := shutil.which("ffmpeg")) is None:
        raise InputError(_NO_FFMPEG)
    return program


def frame_times(start: float, stop: float, fps: int, speed: float = 1.0) -> Series:
    """The simulated time of each picture, with both ends."""
    count = max(round((stop - start) * fps / speed), 0) + 1
    check_count("frames of video", count, MOST_FRAMES)
    return np.minimum(start + np.arange(count) * speed / fps, stop)


def _encode(command: list[str], images: Iterable[Image.Image], draft: Path) -> None:
    # With "file:" before it, no name is taken for an option or a protocol.
    output = "-y", "-f", "mp4", f"file:{draft.absolute()}"
    arguments = [*command, "-i", "pipe:0", "-loglevel", "error", "-xerror", *_ENCODING, *output]
    pipe = subprocess.PIPE
    with (
        subprocess.Popen(arguments, stdin=pipe, stdout=subprocess.DEVNULL, stderr=pipe) as ffmpeg,
        ThreadPoolExecutor(1, "steelviz video", initializer=_block_sigpipe) as feeder,
    ):
        assert ffmpeg.stdin is not None
        try:
            with suppress(BrokenPipeError):  # ffmpeg has ended, and says why
                for image in images:
                    feeder.submit(ffmpeg.stdin.write, image.tobytes()).result()
        except BaseException:
            ffmpeg.kill()
            raise
        finally:
            _, complaint = feeder.submit(ffmpeg.communicate).result()
    if ffmpeg.returncode or complaint:
        cause = complaint.decode(errors="replace").strip().partition("\n")[0]
        raise OSError(0, f"ffmpeg failed: {cause or f'status {ffmpeg.returncode}'}")


def _block_sigpipe() -> None:
    """Block SIGPIPE on this thread, or a write to a dead ffmpeg would end the command."""
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGPIPE])
