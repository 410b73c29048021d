"""Limits on the size of inputs. Each is above what users need, and is checked as input is read."""

from typing import Any

from steelviz.sim.errors import InputError

FILE_BYTES = 2**30  # of a file that is read whole
UNPACKED_BYTES = 8 * 2**30  # of all that an archive holds
NESTING = 200

WORLDS = 131_072
BODIES = 4_000_000
STEPS = 100_000_000  # of one run
CPU_ROWS = 2**26  # of one capacity, in all worlds together
TRIALS = 1_000  # of a sweep
BREAKPOINT_CHARACTERS = 1_000
PRESET_BYTES = 16 * 2**20

TEXTURE_SIDE = 1024  # pixels; a larger texture is shrunk
TEXTURE_PIXELS = 2**26
TEXTURE_BYTES = 2**28

ROBOT_BODIES = 20_000
ROBOT_ELEMENTS = 200_000  # of an MJCF, once its copies are made
ROBOT_NESTING = 2_000  # in MJCF and USD, where each link of a chain may lie inside the last
ROBOT_PRIMS = 1_000_000  # of a USD stage, once its references are followed
XACRO_SECONDS = 60  # that one may take to expand
XACRO_BYTES = 2 * 2**30  # of memory, likewise
ROBOT_NUMBERS = 2**28  # in a heightfield, a texture or an array that an MJCF only gives the size of
MUJOCO_BYTES = 64 * 2**30  # that an MJCF asks for

RUNS = 1_024  # in one .steelviz
ENTRIES = 1_000_000  # of an archive
JSON_BYTES = 256 * 2**20  # of one part of a .steelviz
FPS = 10_000

REPLAY_VARIANTS = 256
REPLAY_FRAMES = 10_000_000  # of all variants
REPLAY_METRICS = 1_000  # of one variant
REPLAY_VALUES = 100_000_000  # frames times metrics, of all variants


def check_count(what: str, count: int, most: int) -> None:
    if count > most:
        raise InputError(f"{count:,} {what} are past the limit of {most:,}")


def check_nesting(document: Any) -> None:
    """Raise `InputError` if the lists and objects in parsed JSON are nested too deeply."""
    level = [document]
    for _ in range(NESTING + 1):
        holders = [item for item in level if isinstance(item, list | dict)]
        if not holders:
            return
        level = [x for item in holders for x in (item.values() if type(item) is dict else item)]
    raise InputError(f"it is nested past the limit of {NESTING} levels")
