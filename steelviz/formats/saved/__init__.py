"""The `.steelviz` format, which holds a run's model, description and history as data only."""

from steelviz.formats.saved.autosave import Autosave
from steelviz.formats.saved.leftovers import Leftover, abandoned
from steelviz.formats.saved.reading import load_run, load_runs
from steelviz.formats.saved.snapshots import SavedRun, snapshot
from steelviz.formats.saved.writing import save_run, save_runs, save_snapshots
from steelviz.formats.suffixes import SAVED_RUN

SUFFIX = SAVED_RUN

__all__ = [
    "SUFFIX",
    "Autosave",
    "Leftover",
    "SavedRun",
    "abandoned",
    "load_run",
    "load_runs",
    "save_run",
    "save_runs",
    "save_snapshots",
    "snapshot",
]
