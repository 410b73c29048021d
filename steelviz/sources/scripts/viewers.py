"""Keeps Newton's own window shut: it would need the main thread, and steelviz shows the run."""

from contextlib import suppress
from typing import Any

import newton.viewer
import numpy as np
import warp as wp
from numpy.typing import NDArray

from steelviz.sim.signals.logbook import IN_EACH_WORLD
from steelviz.sources.scripts.environment import Patches

_MOST_NUMBERS = 64  # in a logged array that is not one number for each world, such as a picture


class _Unseen(newton.viewer.ViewerNull):  # type: ignore[misc]
    """A null viewer that also accepts the calls which scripts make only on a window."""

    _headless = True  # or `newton.examples.run` would swallow the script's exceptions

    def _ignore(self, *_: Any, **__: Any) -> None:
        pass

    show_loading_splash = hide_loading_splash = register_ui_callback = set_reset_callback = _ignore


class Viewers:
    def __init__(self) -> None:
        self.frames = 2**62  # after which a window counts as closed, unless it is headless
        self._logged: dict[str, NDArray[np.float64]] = {}

    def take_logged(self, worlds: int) -> dict[str, NDArray[np.float64]]:
        """Return what the script has passed to `log_scalar` and `log_array` since the last call.

        An array with as many numbers as there are `worlds` has one for each.
        """
        logged, self._logged = self._logged, {}
        return {
            name + (IN_EACH_WORLD if 1 < worlds == len(values) else ""): values
            for name, values in logged.items()
            if len(values) == worlds or 0 < len(values) <= _MOST_NUMBERS
        }

    def patches(self) -> Patches:
        def open_unseen(*_: Any, **wishes: Any) -> _Unseen:
            own = wishes.get("num_frames") if wishes.get("headless") else None
            return _Unseen(self.frames if own is None else own)

        def log_scalar(_viewer: Any, name: str, value: Any, **_: Any) -> None:
            with suppress(TypeError, ValueError):  # Newton's own takes anything
                if isinstance(name, str) and name:
                    self._logged[name] = np.array([float(value)])

        def log_array(_viewer: Any, name: str, array: Any) -> None:
            with suppress(TypeError, ValueError, RuntimeError):  # as within a graph's capture
                if isinstance(name, str) and name and array is not None:
                    values = array.numpy() if isinstance(array, wp.array) else array
                    self._logged[name] = np.array(values, np.float64).reshape(-1)

        # What it makes is no instance of it, so a script leaves out what it does only for a window.
        return {
            (newton.viewer, "ViewerGL"): type("ViewerGL", (), {"__new__": open_unseen}),
            (newton.viewer.ViewerNull, "log_scalar"): log_scalar,
            (newton.viewer.ViewerNull, "log_array"): log_array,
        }
