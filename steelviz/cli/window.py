"""A debugger for the Steel rigid-body solver. With no command, it opens the window."""

import argparse
import gc
import os
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, TextIO

from steelviz.cli.arguments import Parser, add_source, is_folder_source
from steelviz.cli.host import add_host, await_host, open_bench
from steelviz.formats.lookup import is_file
from steelviz.sim.errors import InputError
from steelviz.ui.widgets.system_needs import no_display, no_library

if TYPE_CHECKING:
    from steelviz.protocol.sources import Request
    from steelviz.workbench.workbench import Workbench

_CHILD_GRACE = 10.0  # s
_DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")


def add_arguments(parser: Parser) -> None:
    add_source(parser, default_variants="all, side by side", optional=True)
    add_host(parser)


def execute(arguments: argparse.Namespace, out: TextIO) -> int:
    from steelviz.protocol.sources import Request
    from steelviz.workbench.gallery import is_built_in, read_gallery

    source, device, controller = arguments.source, arguments.device, arguments.controller
    choices = (arguments.variants, dict(arguments.settings), device, arguments.engine)
    is_here = source is not None and arguments.host is None
    if is_here and is_folder_source(source):
        return show_job(arguments, source)
    if is_here and (has_no_display() or not (is_built_in(source) or is_file(Path(source)))):
        # No window will open, so this process may load Newton, to say what is wrong.
        from steelviz.sources.opening import check_source

        check_source(source, *choices, controller)
    chosen = source or read_gallery()[0].id
    request = Request(chosen, *choices, arguments=arguments.script_arguments, controller=controller)
    return _show(
        arguments, lambda app, bench: app.run_window(bench, _with_far_home(request, bench))
    )


def show_job(arguments: argparse.Namespace, folder: str) -> int:
    """Open the window on a job's folder, in which no job need have begun yet."""
    if arguments.host is None and not Path(folder).is_dir():
        raise InputError(f"there is no folder {folder!r}")
    return _show(arguments, lambda app, bench: app.run_job_window(bench, folder))


def has_no_display() -> bool:
    return sys.platform == "linux" and not any(map(os.environ.get, _DISPLAY_VARIABLES))


def _show(arguments: argparse.Namespace, run: Callable[[ModuleType, "Workbench"], int]) -> int:
    """Start the simulation's process, and hand it to `run` with the module `ui.app`."""
    if has_no_display():
        raise InputError(no_display("DISPLAY is not set"))
    gc.disable()  # the imports make many objects, and next to no garbage
    bench = open_bench(arguments, arguments.device)  # first: it loads Newton while this loads Qt
    try:
        from steelviz.ui import app
    except ImportError as error:
        if error.path is None:  # not the loader's, of a compiled module
            raise
        raise InputError(no_library(str(error))) from error
    else:
        gc.enable()
        await_host(bench)
        return run(app, bench)
    finally:
        gc.enable()
        bench.close(_CHILD_GRACE)


def _with_far_home(request: "Request", bench: "Workbench") -> "Request":
    """A path that begins with a quoted ~ is in the other machine's home folder."""

    def expanded(path: str) -> str:
        return str(bench.absolute(path)) if bench.link.host and path.startswith("~/") else path

    controller = request.controller and expanded(request.controller)
    return replace(request, source=expanded(request.source), controller=controller)
