"""Lists folders, for a window on another machine."""

import os
from pathlib import Path

from steelviz.protocol.commands.folders import ListFolder, Listing
from steelviz.session.context import Context, handle


@handle.register
def list_folder(command: ListFolder, context: Context) -> Listing:
    try:
        path = Path(os.path.normpath(Path(command.within) / Path(command.path).expanduser()))
        if path.is_file():
            return Listing(str(path.parent), file=str(path))
        names = sorted((e.name for e in path.iterdir() if e.name[0] != "."), key=str.casefold)
    except (OSError, RuntimeError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        return Listing(command.within, fault=f"{command.path}: {cause}")
    # pathlib raises at a link into a folder that may not be entered.
    is_folder = {name: os.path.isdir(path / name) for name in names}  # noqa: PTH112
    return Listing(
        str(path),
        folders=tuple(name for name in names if is_folder[name]),
        files=tuple(name for name in names if not is_folder[name]),
    )
