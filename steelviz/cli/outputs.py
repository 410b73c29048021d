"""Checks where a command is to write, before any work is done."""

from __future__ import annotations

import argparse
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from steelviz.formats.files import AnyPath, check_writable
from steelviz.formats.lookup import is_file
from steelviz.formats.outputs import check_distinct

if TYPE_CHECKING:
    from steelviz.sim.run import Run


def check_outputs(
    arguments: argparse.Namespace,
    outputs: Mapping[str, str | None],
    out: TextIO,
    runs: Sequence[Run] = (),
) -> None:
    """Refuse outputs that would destroy one another or a source. The keys are their options.

    Call it again with the `runs` once they are open, since they know their meshes and includes.
    """
    from steelviz.sources.source_files import check_output, files_of

    paths = {option: path for option, path in outputs.items() if path is not None}
    printed = {}
    with suppress(OSError):  # it may be no file
        if is_file(stream := Path(f"/dev/fd/{out.fileno()}")):
            printed["standard output"] = stream
    check_distinct({**paths, **printed})
    inputs: list[AnyPath] = [file for run in runs for file in files_of(run.scene)]
    if is_file(Path(arguments.source)):
        inputs.append(arguments.source)
    for option, path in paths.items():
        check_output(option, path, inputs, saves_runs=option == "--save")
        check_writable(path)
