"""Reads one step of Newton's solver on the host, as a report and as the details of each row."""

from functools import cached_property

import numpy as np

from steelviz.sim.engines.newton.log import StepLog
from steelviz.sim.engines.newton.places import SOURCE, RowLayout, find_rows
from steelviz.sim.engines.newton.private import OpenSteel
from steelviz.sim.engines.newton.terms import ARTICULATION, Array, Terms
from steelviz_solver import RowDetail, RowKind, Rows, StepReport, Usage
from steelviz_solver.kinds import PAIRED

_BUFFER_OPTIONS = ("articulation_constraint_max", "free_body_constraint_max")


class RowReader:
    """Holds the rows of one step. With no `layout` it stands for no step, and has no rows."""

    def __init__(self, solver: OpenSteel, log: StepLog, layout: RowLayout | None) -> None:
        stamp = log.stamp.numpy()[0]
        usage = _usage(solver, log, stepped=layout is not None)
        self._kept = np.zeros(0, SOURCE)
        if layout is None:
            self.report = StepReport(_unsolved(self._kept), _unsolved(self._kept), usage)
            return
        with np.errstate(all="ignore"):  # a step that blew up is worth reading too
            self._terms = terms = Terms(solver, float(stamp["h"]), bool(stamp["traced"]))
            overflowed = usage[ARTICULATION].needed.max() > usage[ARTICULATION].limit
            found = find_rows(layout, terms, min(stamp["contacts"], stamp["room"]), overflowed)
            clamps = found["kind"] == RowKind.VELOCITY_LIMIT  # stored early, and swept last
            found = found[np.lexsort((found["row"], clamps, found["world"]))]
            self._kept = kept = found[found["row"] >= 0]
            impulses = terms.whole_impulse[kept["row"]] * kept["scale"][:, None]
            rows = _rows(kept, impulses, self._unscaled(terms.residuals(terms.bias)))
        self.report = StepReport(rows, _unsolved(found[found["row"] < 0]), usage)

    def explain(self, index: int) -> RowDetail:
        if not 0 <= index < len(self._kept):
            raise IndexError(f"the last step has {len(self._kept)} rows, so no row {index}")
        terms, rows = self._terms, self.report.rows
        row, scale = int(self._kept["row"][index]), float(self._kept["scale"][index])
        per_scale = 1.0 / scale if scale else 0.0  # a zeroed closure row takes no impulse
        dofs, jacobian = terms.jacobian(row)
        diagonal = float(terms.diagonal[row, 0] + terms.compliance[row, -1])
        lower, upper = float(terms.lower[row, -1]), float(terms.upper[row, -1])
        bias, uppers = float(terms.bias[row, -1]), terms.upper[row, :-1]
        if rows.kind[index] == RowKind.VELOCITY_LIMIT:  # its bounds are told on J·v
            lower, bias = -bias, 0.0
        paired = rows.kind[index] in PAIRED
        return RowDetail(
            dofs=dofs,
            jacobian=jacobian * np.float32(per_scale),
            bias=bias * per_scale,
            position_bias=float(self._position_bias[row, -1]) * per_scale,
            compliance=float(terms.compliance[row, -1]),
            effective_mass=scale**2 / diagonal if diagonal > 0.0 else 0.0,
            lower=lower,
            upper=upper,
            partner=index + 1 - 2 * int(rows.part[index]) if paired else -1,
            impulses=rows.impulses[index],
            residuals=rows.residuals[index],
            unbiased_residuals=self._unbiased_residuals[index, :-1].astype(np.float32),
            uppers=uppers.astype(np.float32),
        )

    @cached_property
    def _position_bias(self) -> Array:
        with np.errstate(all="ignore"):
            return self._terms.position_bias()

    @cached_property
    def _unbiased_residuals(self) -> Array:
        with np.errstate(all="ignore"):
            return self._unscaled(self._terms.residuals(self._terms.bias - self._position_bias))

    def _unscaled(self, residuals: Array) -> Array:
        size = np.abs(self._kept["scale"])[:, None]
        return np.where(size > 0.0, residuals[self._kept["row"]] / size, 0.0)


def _rows(sources: Array, impulses: Array, residuals: Array) -> Rows:
    """Build `Rows` from tables with a column for each traced sweep, and one for the end."""
    impulses, residuals = impulses.astype(np.float32), residuals.astype(np.float32)
    return Rows(
        **{name: sources[name] for name in SOURCE.names or () if name not in ("row", "scale")},
        impulse=impulses[:, -1],
        residual=residuals[:, -1],
        impulses=impulses[:, :-1],
        residuals=residuals[:, :-1],
    )


def _unsolved(sources: Array) -> Rows:
    nothing = np.zeros((len(sources), 1))
    return _rows(sources, nothing, nothing)


def _usage(solver: OpenSteel, log: StepLog, stepped: bool) -> tuple[Usage, ...]:
    peaks, stamp = log.row_peaks.numpy().copy(), log.stamp.numpy()
    needed = np.zeros_like(peaks)
    if stepped:
        needed[:, : solver.solved_worlds] = [solver.read("needed", buffer) for buffer in range(2)]
    rows = (
        Usage(option, getattr(solver, option), needed[buffer], peaks[buffer])
        for buffer, option in enumerate(_BUFFER_OPTIONS)
    )
    found, most = stamp["contacts"].copy(), log.contact_peak.numpy().copy()
    return (*rows, Usage("rigid_contact_max", len(log.touches), found, most))
