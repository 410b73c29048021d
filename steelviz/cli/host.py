"""The flags that put a window's simulation on another machine."""

from __future__ import annotations

import argparse
from functools import partial
from typing import TYPE_CHECKING

from steelviz.cli.arguments import Parser
from steelviz.sim.errors import InputError

if TYPE_CHECKING:
    from steelviz.workbench.workbench import Workbench


def add_host(parser: Parser) -> None:
    parser.add_argument(
        "--host",
        metavar="[USER@]MACHINE",
        help="simulate there, through ssh; paths are that machine's, and exports land here",
    )
    parser.add_argument(
        "--host-steelviz",
        metavar="PATH",
        help="the steelviz program there, such as '~/venv/bin/steelviz' (default: on its PATH)",
    )
    parser.add_argument(
        "--host-folder",
        metavar="FOLDER",
        help="the folder there to work in (default: the home folder)",
    )


def open_bench(arguments: argparse.Namespace, device: str | None) -> Workbench:
    """Start the simulation's process, on the machine that the flags name. It does not wait."""
    from steelviz.workbench.host import Host
    from steelviz.workbench.remote_child import RemoteChild
    from steelviz.workbench.workbench import Workbench

    program, folder = arguments.host_steelviz, arguments.host_folder
    if arguments.host is None:
        if (program, folder) != (None, None):
            raise InputError("--host-steelviz and --host-folder need --host")
        return Workbench(device)
    threads = getattr(arguments, "threads", None)
    host = Host(arguments.host, "steelviz" if program is None else program, folder, threads)
    return Workbench(device, partial(RemoteChild, host))


def await_host(bench: Workbench) -> None:
    """Wait for the other machine, if there is one: ssh may have questions for the terminal."""
    while bench.link.host and not bench.link.is_connected:
        bench.receive(timeout=1.0)
        if not bench.link.is_alive:
            raise InputError(bench.notices[-1].text)
