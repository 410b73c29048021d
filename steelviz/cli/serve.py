"""Simulate for a window, over standard input and output. The window starts this itself."""

import argparse
import gc
import os
import sys
from typing import TextIO

from steelviz.cli.arguments import Parser, add_threads, whole_number
from steelviz.cli.output import ExitStatus
from steelviz.session.streams import follow_the_window, take_streams
from steelviz.sim.errors import InputError


def add_arguments(parser: Parser) -> None:
    parser.add_argument(
        "--input",
        metavar="FD",
        type=whole_number(3),
        help="an open descriptor that scripts get as their standard input (default: none)",
    )
    add_threads(parser)


def execute(arguments: argparse.Namespace, out: TextIO) -> int:
    if os.isatty(0) or os.isatty(out.fileno()):
        raise InputError("`serve` speaks to a window, not to a terminal; `steelviz` opens one")
    try:
        streams = take_streams(out.fileno(), arguments.input)
    except OSError as error:
        raise InputError(f"--input {arguments.input}: {error.strerror}") from error
    follow_the_window()

    gc.disable()  # the imports make half a million objects, and next to no garbage
    from steelviz.protocol.channel import Channel
    from steelviz.protocol.messages import TYPES
    from steelviz.session.server import Server

    gc.freeze()
    gc.enable()
    if not Server(Channel(*streams, TYPES)).serve():
        # Python's teardown would pull the compiler from under a compile that is still running.
        # Warp's cache takes only finished kernels.
        sys.stderr.flush()
        os._exit(ExitStatus.OK)
    return ExitStatus.OK
