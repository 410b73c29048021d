"""How long work tells of itself."""

from collections.abc import Callable

# Called with what is being done, how much of it is done, and how much there is. Raise to cancel.
Progress = Callable[[str, int, int], object]
