"""`.steelviz`: a run with its model, lesson and history, as data only."""

from steelviz.formats.saved.reading import load_run
from steelviz.formats.saved.writing import save_run

SUFFIX = ".steelviz"

__all__ = ["SUFFIX", "load_run", "save_run"]
