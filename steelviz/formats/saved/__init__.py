"""`.steelviz`: a run with its model, lesson and history, as data only."""

from steelviz.formats.saved.reading import load_run, load_runs
from steelviz.formats.saved.writing import save_run, save_runs

SUFFIX = ".steelviz"

__all__ = ["SUFFIX", "load_run", "load_runs", "save_run", "save_runs"]
