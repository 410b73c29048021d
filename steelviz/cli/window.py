"""A debugger for the Steel rigid-body solver. With no command, it opens the window."""

import argparse
import os
import sys
from pathlib import Path
from typing import TextIO

from steelviz.cli.arguments import Parser, add_source
from steelviz.formats.lookup import is_file
from steelviz.sim.errors import InputError
from steelviz.ui.widgets.system_needs import no_display, no_library

_DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")


def add_arguments(parser: Parser) -> None:
    add_source(parser, default_variants="all, side by side", optional=True)


def execute(arguments: argparse.Namespace, out: TextIO) -> int:
    from steelviz.workbench.gallery import is_built_in

    source = arguments.source
    choices = (arguments.variants, dict(arguments.settings), arguments.device, arguments.engine)
    has_no_display = sys.platform == "linux" and not any(map(os.environ.get, _DISPLAY_VARIABLES))
    if source is not None and (
        has_no_display or not (is_built_in(source) or is_file(Path(source)))
    ):
        # No window will open, so this process may load Newton, to say what is wrong.
        from steelviz.sources.opening import check_source

        check_source(source, *choices, arguments.controller)
    if has_no_display:
        raise InputError(no_display("DISPLAY is not set"))
    try:
        from steelviz.ui.app import run_window
    except ImportError as error:
        if error.path is None:  # not the loader's, of a compiled module
            raise
        raise InputError(no_library(str(error))) from error
    return run_window(source, *choices, arguments.script_arguments, arguments.controller)
