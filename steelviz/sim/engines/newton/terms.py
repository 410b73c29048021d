"""Reads the terms of the rows that Newton solved, and computes their residuals.

    w = J·v + b + γ·λ        r = d·|λ - project(λ - w/d)|

All is in Newton's own scale, where a closure's row has ‖J‖ = 1.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.engines.newton.private import KINDS, OpenSteel
from steelviz_solver import RowKind
from steelviz_solver.kinds import EQUALITIES, INEQUALITIES, OF_CONTACTS, PAIRED

Array = NDArray[Any]

ARTICULATION, FREE_BODY = 0, 1

_MOST_ELIMINATED = 8
_ELIMINATION_SOFTNESS, _ELIMINATION_FLOOR = 1e-3, 1e-7  # R = 1e-3·diag(S) + max(cfm, 1e-7)


class Terms:
    """A host copy of one step: the articulation rows by world, then the free-body rows by world.

    What changes during the solve has a column for each traced sweep, and a last for the end.
    """

    def __init__(self, solver: OpenSteel, h: float, traced: bool) -> None:
        self._solver, self.h = solver, h
        counts = np.array([solver.read("count", buffer) for buffer in range(2)])
        self.first = (np.cumsum(counts) - counts.ravel()).reshape(counts.shape)  # (2, worlds)
        self._at = [_spread(count) for count in counts]  # each buffer's (world, slot)
        self._split = int(counts[ARTICULATION].sum())
        self.world = np.concatenate([world for world, _ in self._at])
        self.kind = KINDS[self._gather("row_type")]
        self.phi, self.mu = self._gather("phi"), self._gather("mu")
        self.target, self._rebound = self._gather("target", absent=0.0), self._gather("rebound")
        link = self._gather("link")
        row = np.arange(len(link))
        self._link = np.where(link < 0, row, link + np.repeat(self.first.ravel(), counts.ravel()))

        self.impulse = self._gather("impulse")[:, None]
        velocity = solver.solved_velocity.numpy()[:, None]
        if traced:
            *impulses, velocities = (array.numpy() for array in solver.trace)
            swept = [values[:, *at].T for values, at in zip(impulses, self._at, strict=True)]
            self.impulse = np.hstack([np.vstack(swept), self.impulse])
            velocity = np.hstack([velocities.T, velocity])
        biased, unbiased = solver.sweeps
        sweep = np.append(np.arange(velocity.shape[1] - 1), biased + unbiased - 1)
        self.refining = (sweep >= biased) & (unbiased > 0)

        self._jacobians = self._read_jacobians()
        self.speed = np.vstack([_dot(*jacobian, velocity) for jacobian in self._jacobians])
        self.bias, self.compliance, self.diagonal = self._read_coefficients()
        self.lower, self.upper = self._bounds()
        self.whole_impulse = self.impulse.copy()
        if solver.eliminates:
            self._add_hidden_impulses()

    def jacobian(self, row: int) -> tuple[Array, Array]:
        """Return a row's Jacobian in sparse form: the DOFs, and the values that are not zero."""
        buffer = int(row >= self._split)
        dofs, values = (field[row - buffer * self._split] for field in self._jacobians[buffer])
        return dofs[values != 0.0], values[values != 0.0]

    def main_dofs(self, rows: Array) -> tuple[Array, Array]:
        """For articulation rows that act on one DOF: that DOF, and J there."""
        dofs, values = self._jacobians[ARTICULATION]
        column = np.abs(values[rows]).argmax(axis=1)
        return dofs[rows, column], values[rows, column]

    def position_bias(self) -> Array:
        """The part of b that corrects φ. A gap, a rebound and a moving partner are not errors."""
        kind, bias = self.kind[:, None], self.bias + self.target[:, None]
        one_sided = INEQUALITIES.mask(kind)
        rebound = self._rebound[:, None]
        bounces = (kind == RowKind.CONTACT) & (rebound > 0.0) & np.isclose(bias, -rebound)
        corrects = EQUALITIES.mask(kind) | (kind == RowKind.FRICTION)
        return np.where(corrects | (one_sided & (self.phi[:, None] < 0.0) & ~bounces), bias, 0.0)

    def residuals(self, bias: Array) -> Array:
        w = self.speed + bias + self.compliance * self.impulse
        d = self.diagonal + self.compliance
        # The formula, rearranged so that a large λ does not round a small w away.
        least, most = d * (self.impulse - self.upper), d * (self.impulse - self.lower)
        residual = np.abs(np.clip(w, least, most))
        first = self.pairs
        if len(first):
            pair = np.array([first, first + 1])
            larger = d[pair].max(axis=0)
            aim = self.impulse[pair] - w[pair] / larger
            shrink = np.fmin(self.upper[first] / np.hypot(*aim), 1.0)
            residual[pair] = larger * np.hypot(*(self.impulse[pair] - shrink * aim))
        return np.where(d <= 0.0, 0.0, residual)

    @property
    def pairs(self) -> Array:
        """The first row of each pair that shares a disk."""
        return np.flatnonzero(PAIRED.mask(self.kind))[::2]

    def _gather(self, name: str, absent: float | None = None) -> Array:
        """Return an array's entries for all rows, of both buffers.

        Newton keeps a 1×1 placeholder for an array that its options don't need, which reads as
        `absent`.
        """
        parts = []
        for buffer, at in enumerate(self._at):
            array = self._solver.read(name, buffer)
            stands_in = absent is not None and array.size == 1
            stands_in = stands_in and self._solver.on_device("impulse", buffer).size > 1
            parts.append(np.full(len(at[0]), absent, array.dtype) if stands_in else array[at])
        return np.concatenate(parts)

    def _read_jacobians(self) -> list[tuple[Array, Array]]:
        """For each buffer, the DOFs and the values of its rows, both (rows, width)."""
        read, (dense, free) = self._solver.read, self._at
        world_dofs = read("world_dofs")
        starts = np.column_stack([read(f"free_columns_{side}")[free] for side in "ab"])
        columns = (np.maximum(starts, 0)[..., None] + np.arange(6)).reshape(-1, 12)
        values = np.hstack([read(f"free_jacobian_{side}")[free] for side in "ab"])
        values[np.repeat(starts < 0, 6, axis=1)] = 0.0  # left from an earlier step
        jacobian = read("jacobian")[dense] if self._split else world_dofs[:0].astype(np.float32)
        return [(world_dofs[dense[0]], jacobian), (world_dofs[free[0][:, None], columns], values)]

    def _read_coefficients(self) -> tuple[Array, Array, Array]:
        """Return each row's bias b, its compliance γ, and its diagonal d without γ."""
        read, (dense, free) = self._solver.read, self._at
        diagonal = np.append(read("diagonal")[dense], 1.0 / read("free_mass")[free])[:, None]
        diagonal[np.isinf(diagonal)] = 0.0
        bias = self._gather("bias")[:, None]
        bias = np.where(self.refining, self._gather("refining_bias", absent=0.0)[:, None], bias)
        softness = 1.0 / self._gather("rigidity", absent=1.0)[:, None] - 1.0
        compliance = np.where(self.refining, 0.0, diagonal * softness)
        drives = np.flatnonzero(self.kind == RowKind.DRIVE)
        if len(drives):
            at = dense[0][drives], dense[1][drives]
            ke, kd, lag = (read(f"drive_{name}")[at] for name in ("stiffness", "damping", "lag"))
            weight = self.h * ke + kd
            bias[drives] = (-(ke * lag + kd * self.target[drives]) / weight)[:, None]
            compliance[drives] = (1.0 / (self.h * weight))[:, None]
            self.phi[drives] = np.where(ke > 0.0, -lag, 0.0)
            self.mu[drives] = read("drive_bound")[at]
        return bias, compliance, diagonal

    def _bounds(self) -> tuple[Array, Array]:
        """Return the lower and upper bounds of λ. Those of a pair are ± the radius of its disk."""
        kind, impulse = self.kind[:, None], self.impulse
        follows_load = OF_CONTACTS.mask(kind) & (kind != RowKind.CONTACT)
        upper = np.where(follows_load, self.mu[:, None] * self._loads(), np.inf)
        capped = (kind == RowKind.DRIVE) | (kind == RowKind.JOINT_FRICTION)
        upper = np.where(capped, self.mu[:, None], upper)
        lower = np.where(INEQUALITIES.mask(kind), 0.0, -upper)
        # A clamp never takes an impulse back, and a frozen drive takes no new one either.
        freezes = self._solver.velocity_drive_mode == "freeze"
        frozen = (kind == RowKind.DRIVE) & (self.refining & freezes)
        lower = np.where(frozen | (kind == RowKind.VELOCITY_LIMIT), impulse, lower)
        return lower, np.where(frozen, impulse, upper)

    def _loads(self) -> Array:
        """For a friction row, the sum of λ round the ring of its patch's normal rows."""
        normals = self.kind == RowKind.CONTACT
        patch, hop = np.arange(len(normals)), self._link
        while (patch[hop] < patch)[normals].any():  # each round looks twice as far along the ring
            patch, hop = np.minimum(patch, patch[hop]), hop[hop]
        loads = np.zeros_like(self.impulse)
        np.add.at(loads, patch[normals], self.impulse[normals])
        return np.maximum(loads[patch[self._link]], 0.0)

    def _add_hidden_impulses(self) -> None:
        """Add the impulses x of the pre-eliminated rows, which Newton does not record.

        Pre-elimination moves v by Y_B·x. With the sum over the other rows i,

        x = -(S + R)⁻¹·(J_B·v̂ + b_B + Y_Bᵀ·Σ Jᵢᵀλᵢ)
        """
        read = self._solver.read
        block = read("eliminated_block")
        world = read("tree_world")[block >= 0][:, None]
        used = np.arange(_MOST_ELIMINATED) < read("eliminated_count")[:, None]
        if not used.any():
            return
        slots = np.where(used, read("eliminated_slots").reshape(used.shape), 0)
        rows = np.where(used, self.first[ARTICULATION, world] + slots, 0)
        dofs, jacobians = self._jacobians[ARTICULATION]
        jacobian = jacobians[rows] * used[..., None].astype(np.float64)
        response = read("response")[world, slots] * used[..., None]

        others = self.impulse[: self._split].copy()
        others[rows[used]] = 0.0
        pushed = np.zeros((self.first.shape[1], others.shape[1], jacobians.shape[1]))
        np.add.at(pushed, self.world[: self._split], jacobians[:, None] * others[..., None])
        unmet = _sum_products(response[:, None], pushed[world[:, 0], :, None])  # (block, column, B)
        unmet += _sum_products(jacobian, read("free_velocity")[dofs[rows]])[:, None]
        unmet += self.bias[rows].transpose(0, 2, 1)

        coupling = jacobian @ response.transpose(0, 2, 1)
        diagonal = np.arange(_MOST_ELIMINATED)
        coupling[:, diagonal, diagonal] *= 1.0 + _ELIMINATION_SOFTNESS
        coupling[:, diagonal, diagonal] += max(self._solver.cfm, _ELIMINATION_FLOOR)
        if np.isfinite(coupling).all():
            hidden = -_sum_products(np.linalg.inv(coupling)[:, None], unmet[:, :, None])
            self.whole_impulse[rows[used]] += hidden.transpose(0, 2, 1)[used]


def _spread(counts: Array) -> tuple[Array, Array]:
    """Expand counts into owners and ranks: [2, 1] gives [0, 0, 1] and [0, 1, 0]."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]


def _dot(dofs: Array, values: Array, velocity: Array) -> Array:
    """J·v for each column of v. A DOF that a row has no part in must not pass on its NaN."""
    speeds = np.where(values != 0.0, velocity.T[:, dofs], 0.0)
    return _sum_products(values, speeds).T


def _sum_products(a: Array, b: Array) -> Array:
    """Return dot products over the last axis.

    The order of the sum does not depend on the other axes, so tracing changes no bit.
    """
    return np.asarray(np.multiply(a, b, dtype=np.float64, order="C").sum(axis=-1))
