"""The most that steelviz takes in. Each is above what users bring, and is checked on sight."""

from steelviz.sim.errors import InputError

FILE_BYTES = 2**30  # of a file that is read whole
UNPACKED_BYTES = 8 * 2**30  # of all that an archive holds
NESTING = 200
WORLDS = 131_072
BODIES = 4_000_000


def check_count(what: str, count: int, most: int) -> None:
    if count > most:
        raise InputError(f"{count:,} {what} are past the limit of {most:,}")
