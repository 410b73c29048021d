"""Keeps Newton's own window shut: it would need the main thread, and steelviz shows the run."""

from contextlib import suppress
from typing import Any

import newton.viewer

from steelviz.sources.scripts.environment import Patches


class _Unseen(newton.viewer.ViewerNull):  # type: ignore[misc]
    """A null viewer that also accepts the calls which scripts make only on a window."""

    _headless = True  # or `newton.examples.run` would swallow the script's exceptions

    def _ignore(self, *_: Any, **__: Any) -> None:
        pass

    show_loading_splash = hide_loading_splash = register_ui_callback = set_reset_callback = _ignore


class Viewers:
    def __init__(self) -> None:
        self.frames = 2**62  # after which a window counts as closed, unless it is headless
        self._logged: dict[str, float] = {}

    def take_logged(self) -> dict[str, float]:
        """What the script has passed to a viewer's `log_scalar` since the last call."""
        logged, self._logged = self._logged, {}
        return logged

    def patches(self) -> Patches:
        def open_unseen(*_: Any, **wishes: Any) -> _Unseen:
            own = wishes.get("num_frames") if wishes.get("headless") else None
            return _Unseen(self.frames if own is None else own)

        def log_scalar(_viewer: Any, name: str, value: Any, **_: Any) -> None:
            with suppress(TypeError, ValueError):  # Newton's own takes anything
                if isinstance(name, str) and name:
                    self._logged[name] = float(value)

        # What it makes is no instance of it, so a script leaves out what it does only for a window.
        return {
            (newton.viewer, "ViewerGL"): type("ViewerGL", (), {"__new__": open_unseen}),
            (newton.viewer.ViewerNull, "log_scalar"): log_scalar,
        }
