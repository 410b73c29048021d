"""Replay JSON, the format in which Skild AI's Steel tutorials record their runs."""

from steelviz.formats.replay.reading import read_replay
from steelviz.formats.replay.recording import FORMAT_VERSION, SUFFIX, Recording
from steelviz.formats.replay.writing import write_replay

__all__ = ["FORMAT_VERSION", "SUFFIX", "Recording", "read_replay", "write_replay"]
