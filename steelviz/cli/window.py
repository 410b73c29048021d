"""A debugger for the Steel rigid-body solver. With no command, it opens the window."""

import argparse
import os
import sys
from typing import TextIO

from steelviz.cli.arguments import Parser, add_source
from steelviz.session.garbage import collections_paused
from steelviz.sim.errors import InputError
from steelviz.ui.widgets.system_needs import no_display, no_library

_DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")


def add_arguments(parser: Parser) -> None:
    add_source(parser, default_variants="all, side by side", optional=True)


def execute(arguments: argparse.Namespace, out: TextIO) -> int:
    choices = (arguments.variants, dict(arguments.settings), arguments.device, arguments.engine)
    with collections_paused():
        if arguments.source is not None:  # a slip of the keys gets its line here, and not a window
            from steelviz.sources.opening import check_source

            check_source(arguments.source, *choices)

        if sys.platform == "linux" and not any(map(os.environ.get, _DISPLAY_VARIABLES)):
            raise InputError(no_display("DISPLAY is not set"))
        try:
            from steelviz.ui.app import run_window
        except ImportError as error:
            if error.path is None:  # not the loader's, of a compiled module
                raise
            raise InputError(no_library(str(error))) from error

    return run_window(arguments.source, *choices, arguments.script_arguments)
