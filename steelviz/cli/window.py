"""A debugger for the Steel rigid-body solver. With no command, it opens the window."""

import argparse
import gc
import os
import sys
from pathlib import Path
from typing import TextIO

from steelviz.cli.arguments import Parser, add_source
from steelviz.formats.lookup import is_file
from steelviz.sim.errors import InputError
from steelviz.ui.widgets.system_needs import no_display, no_library

_CHILD_GRACE = 10.0  # s
_DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")


def add_arguments(parser: Parser) -> None:
    add_source(parser, default_variants="all, side by side", optional=True)


def execute(arguments: argparse.Namespace, out: TextIO) -> int:
    from steelviz.protocol.sources import Request
    from steelviz.workbench.gallery import is_built_in, read_gallery

    source, device, controller = arguments.source, arguments.device, arguments.controller
    choices = (arguments.variants, dict(arguments.settings), device, arguments.engine)
    has_no_display = sys.platform == "linux" and not any(map(os.environ.get, _DISPLAY_VARIABLES))
    if source is not None and (
        has_no_display or not (is_built_in(source) or is_file(Path(source)))
    ):
        # No window will open, so this process may load Newton, to say what is wrong.
        from steelviz.sources.opening import check_source

        check_source(source, *choices, controller)
    if has_no_display:
        raise InputError(no_display("DISPLAY is not set"))
    chosen = source or read_gallery()[0].id
    request = Request(chosen, *choices, arguments=arguments.script_arguments, controller=controller)

    gc.disable()  # the imports make many objects, and next to no garbage
    from steelviz.workbench.workbench import Workbench

    bench = Workbench(device)  # first, so that its child loads Newton while this loads Qt
    try:
        from steelviz.ui.app import run_window
    except ImportError as error:
        if error.path is None:  # not the loader's, of a compiled module
            raise
        raise InputError(no_library(str(error))) from error
    else:
        gc.enable()
        return run_window(bench, request)
    finally:
        gc.enable()
        bench.close(_CHILD_GRACE)
