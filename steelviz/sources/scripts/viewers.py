"""Keeps Newton's own window shut: it would need the main thread, and steelviz shows the run."""

from typing import Any

import newton.viewer

from steelviz.sources.scripts.environment import Slots


class _Unseen(newton.viewer.ViewerNull):  # type: ignore[misc]
    """It takes the calls that scripts make only of a window."""

    _headless = True  # or `newton.examples.run` would swallow the script's exceptions

    def _ignore(self, *_: Any, **__: Any) -> None:
        pass

    show_loading_splash = hide_loading_splash = register_ui_callback = set_reset_callback = _ignore


class Viewers:
    def __init__(self) -> None:
        self.frames = 2**62  # after which a window counts as closed, unless it is headless

    def slots(self) -> Slots:
        def open_unseen(*_: Any, **wishes: Any) -> _Unseen:
            own = wishes.get("num_frames") if wishes.get("headless") else None
            return _Unseen(self.frames if own is None else own)

        # What it makes is no instance of it, so a script leaves out what it does only for a window.
        return {(newton.viewer, "ViewerGL"): type("ViewerGL", (), {"__new__": open_unseen})}
