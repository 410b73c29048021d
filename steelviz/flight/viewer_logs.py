"""Notes what a job passes to `log_array` of Newton's viewers, for its table of worlds."""

from contextlib import suppress
from functools import wraps
from typing import Any

import newton.viewer
import numpy as np
import warp as wp

from steelviz.sim.data.world_table import WorldColumn, WorldTable

_MOST_ARRAYS, _MOST_COLUMNS = 32, 4

_logged: dict[str, Any] = {}  # the newest of each name; none is read until a table is due


def follow_viewers() -> None:
    """Hook the viewers that there are, and those that are imported later."""

    def follow(kind: Any) -> None:
        if "log_array" in vars(kind):
            kind.log_array = _noting(kind.log_array)

    def follow_subclass(kind: Any, /, **keywords: Any) -> None:
        super(base, kind).__init_subclass__(**keywords)
        follow(kind)

    base = newton.viewer.ViewerBase
    base.__init_subclass__ = classmethod(follow_subclass)
    kinds = base.__subclasses__()
    for kind in kinds:
        kinds += kind.__subclasses__()
        follow(kind)


def with_logs(table: WorldTable, world_count: int) -> WorldTable:
    """Add a column for each logged array that has one number for each world."""
    columns: list[WorldColumn] = []
    for name, array in _logged.copy().items():
        if tuple(array.shape) in ((world_count,), (world_count, 1)):
            with suppress(TypeError, ValueError):  # they are no numbers
                values = array.numpy() if isinstance(array, wp.array) else array
                values = np.array(values, np.float32).reshape(world_count)
                columns.append(WorldColumn(f"log:{name}", "", values[table.worlds]))
    return WorldTable(table.worlds, (*table.columns, *columns[:_MOST_COLUMNS]))


def _noting(log_array: Any) -> Any:
    @wraps(log_array)
    def noted(viewer: Any, name: Any, array: Any, *more: Any, **keywords: Any) -> Any:
        is_usable = isinstance(name, str) and isinstance(array, wp.array | np.ndarray)
        if is_usable and (name in _logged or len(_logged) < _MOST_ARRAYS):
            _logged[name] = array
        return log_array(viewer, name, array, *more, **keywords)

    return noted
