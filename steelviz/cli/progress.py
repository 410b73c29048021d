"""A bar for long work that happens deep inside a command, such as splitting a robot's meshes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from steelviz.sim.data.progress import reporting_to
from steelviz.sim.errors import printable

_FORMAT = "{desc}: {n_fmt}/{total_fmt} |{bar}| {elapsed}"


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show a bar from the first report until the work is done, if standard error is a terminal."""
    bars: list[Any] = []

    def show(what: str, done: int, total: int) -> None:
        if not total:  # there is nothing to count
            return
        from tqdm import tqdm

        if not bars:
            bars.append(tqdm(total=total, bar_format=_FORMAT, disable=None, leave=False))
        bars[0].n = done
        bars[0].set_description_str(printable(what))
        if done == total:
            bars.pop().close()

    try:
        with reporting_to(show):
            yield
    finally:
        for bar in bars:
            bar.close()
