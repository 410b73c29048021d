"""Reads the private parts of Newton's solver. `vetting` knows the bounds of their indices."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import newton
import numpy as np
import warp as wp
from newton._src.solvers import SolverSteel  # while a script runs, the public name is replaced
from numpy.typing import NDArray

from steelviz.sim.engines.newton.averages import has_pair_rules, values_to_average
from steelviz_solver import RowKind

NEEDED_VERSION = "1.9"

# Indexed by Newton's row type. Its torsion row, the eighth, is a spin row.
KINDS = np.array(
    [
        RowKind.CONTACT,
        RowKind.DRIVE,
        RowKind.FRICTION,
        RowKind.LIMIT,
        RowKind.VELOCITY_LIMIT,
        RowKind.MIMIC,
        RowKind.CLOSURE,
        RowKind.SPIN,
        RowKind.JOINT_FRICTION,
        RowKind.ROLLING,
        RowKind.SPIN,
    ],
    dtype=np.int32,
)

# What each of the two row buffers has, as (articulation rows, free-body rows).
_PER_BUFFER = {
    "count": ("_constraint_count", "_mf_constraint_count"),  # (worlds,) the rows that fitted
    "needed": ("_slot_counter", "_mf_slot_counter"),  # (worlds,) the rows that were asked for
    "row_type": ("_row_type", "_mf_row_type"),  # this and the rest are (worlds, capacity)
    "link": ("_row_parent", "_mf_row_parent"),  # to a friction row's normal, or round a patch
    "mu": ("_row_mu", "_mf_row_mu"),
    "phi": ("_phi", "_mf_phi"),
    "rigidity": ("_row_w", "_mf_row_w"),  # d/(d + γ), where contacts are regularized
    "target": ("_target_velocity", "_mf_target_velocity"),
    "rebound": ("_row_rebound_velocity", "_mf_row_rebound_velocity"),
    "bias": ("_rhs", "_mf_rhs"),
    "refining_bias": ("_rhs_unbiased", "_mf_rhs_unbiased"),  # that of the velocity iterations
    "impulse": ("_impulses", "_mf_impulses"),
}
_ALWAYS = {
    "world_dofs": "_world_dof_indices",  # (worlds, width) into joint_qd; -1 pads it
    "jacobian": "_J_world",  # (worlds, capacity, width)
    "response": "_Y_world",
    "diagonal": "_diag",
    "free_columns_a": "_mf_dof_a",  # where a free body's six DOFs start in its world's, or -1
    "free_columns_b": "_mf_dof_b",
    "free_jacobian_a": "_mf_J_a",  # (worlds, capacity, 6)
    "free_jacobian_b": "_mf_J_b",
    "free_mass": "_mf_eff_mass_inv",  # 1/d, for all its name
    "free_velocity": "_v_hat",
    "velocity": "_v_out",
    "dof_motion": "_joint_S_s",  # (DOFs, 6) in the world
    "body_tree": "_body_to_articulation",
    "body_moves": "_body_has_response_dofs",
    "tree_world": "_art_to_world",
    "tree_dofs": "_articulation_response_dof_count",
    "contact_buffer": "_contact_path",
    "contact_slot": "_contact_slot",  # of its normal row, or -1
    "contact_rows": "_contact_slots_needed",
    "crossing": "_cross_world_contacts",
    "anchor": "_friction_patches.view.point_a",  # for each contact; empty with point friction
    "slip": "_friction_patches.view.phi",
    "drive_stiffness": "_drive_stiffness",
    "drive_damping": "_drive_damping",
    "drive_lag": "_drive_geom_error",
    "drive_bound": "_drive_max_impulse",
    "drive_slot": "_drive_slot",  # this and the other slots are -1 where there is no row
    "speed_limit_slot": "_velocity_limit_slot",  # two for each DOF; this and the next may be None
    "body_limit_slot": "_rigid_velocity_limit_slot",  # twelve for each free body
    "mimic_slot": "_mimic_slot",
    "closure_slot": "_connect_slot",
}
_WHERE_PRESENT = {
    "_rigid_velocity_limit_slot": {"free_bodies": "_free_rigid_body_indices"},
    "_mimic_slot": {"mimic_dof": "_mimic_dof0", "mimic_equality": "_mimic_equality"},
    "_connect_slot": {
        "closure_joint": "_connect_joint",
        "closure_rows": "_connect_rows",
        "closure_scale": "_connect_row_inv_norm",  # (closures, 6) 1/‖J‖, or 0 in a zeroed row
    },
    "_preelim_active": {
        "eliminated_block": "_preelim_art_to_idx",  # for each articulation, or -1
        "eliminated_count": "_preelim_nB",
        "eliminated_slots": "_preelim_slots",  # eight for each block
    },
}
_PATHS = _ALWAYS | {name: path for group in _WHERE_PRESENT.values() for name, path in group.items()}
_HOOKS = (
    "_launch_pgs_solve",
    "_launch_mf_gs_phase",
    "_contact_stream",
    "_refresh_shape_materials",
    "_setup_sparse_diagonal",
    "_setup_sparse_mass_matrix",
    "_setup_local_solves",
    "_setup_paired_response",
)

# Each step writes these anew, so a checkpoint leaves them out.
_SCRATCH = (
    *("_J_", "_Y_", "_mf_", "_contact_", "_propagation_", "_sorted_", "_drive_"),
    *("_friction_patches.current.", "_friction_patches.view."),
    *(paths[0] for paths in _PER_BUFFER.values()),
)
_ANCHORS = "_friction_patches.previous"
# What means the same under other options. Each group moves to a new solver whole, or not at all.
_MEMORIES = (_ANCHORS, "_ws_", "_sleeping.", "constraint_overflow")
_SLEEPERS_SNAPSHOTS = "_sleeping.property_arrays"  # on the host, and replaced as they change

_JOINT_PHASE = 2  # the second half of `contact_then_internal`


class OpenSteel(SolverSteel):  # type: ignore[misc]
    """Newton's solver, changed to leave its rows where they can be read.

    Its results are the same.
    """

    def __init__(self, model: newton.Model, **keywords: Any) -> None:
        for hook in _HOOKS:
            _find(SolverSteel, hook)
        self._has_pair_rules = has_pair_rules(model)
        self.pair_note = ""
        super().__init__(model, **keywords)
        self._own = dict(_walk(self, "", _addresses(model)))
        self.tracing = False
        self.trace: tuple[wp.array, ...] = ()  # after each sweep: both buffers' impulses, and v
        self.solved_velocity = wp.zeros(model.joint_dof_count, dtype=float, device=model.device)
        if model.articulation_count:
            self._check_arrays()

    @property
    def solved_worlds(self) -> int:
        return len(self.on_device("count", 0))

    @property
    def eliminates(self) -> bool:
        return bool(self._preelim_active)

    @property
    def sweeps(self) -> tuple[int, int]:
        """The number of sweeps in a step, with the position bias and without it."""
        passes = 2 if self.row_schedule == "contact_then_internal" else 1
        return passes * self.iterations, passes * self.velocity_iterations

    def _refresh_shape_materials(self) -> None:
        super()._refresh_shape_materials()
        if self._has_pair_rules and not self.model.device.is_capturing:
            values = values_to_average(self.model)
            self._shape_mu.assign(np.float32(values.friction * self._contact_friction_scale))
            self._shape_restitution.assign(np.float32(values.restitution))
            self.pair_note = values.note

    def trace_sweeps(self, on: bool) -> None:
        """Turn tracing on or off.

        It stays off with Nesterov momentum, which would start over at each sweep's launch.
        """
        self.tracing = bool(on and self.model.articulation_count and not self.nesterov_momentum)
        if self.tracing and not self.trace:
            self.trace = tuple(
                wp.zeros((sum(self.sweeps), *array.shape), dtype=float, device=self.model.device)
                for array in self._traced()
            )

    def on_device(self, name: str, buffer: int | None = None) -> Any:
        """Return one of Newton's arrays by our name for it.

        An array that both row buffers have needs `buffer`.
        """
        return _find(self, _PATHS[name] if buffer is None else _PER_BUFFER[name][buffer])

    def read(self, name: str, buffer: int | None = None) -> NDArray[Any]:
        """Return such an array on the host, or an empty one where Newton has none.

        It may be a view of the solver's memory, so index it and do not keep it.
        """
        array = self.on_device(name, buffer)
        return np.zeros(0, np.int32) if array is None else np.asarray(array.numpy())

    def memory(self) -> dict[str, NDArray[Any]]:
        """Return copies of all the arrays that outlive a step."""
        arrays = {path: array.numpy() for path, array in self._lasting.items()}
        return {
            path: (_without_tail(array) if path.startswith(_ANCHORS) else array).copy()
            for path, array in (*arrays.items(), *self._snapshots())
        }

    def recall(self, saved: Mapping[str, NDArray[Any]]) -> None:
        arrays = dict(saved)
        present = {path: array.numpy() for path, array in self._lasting.items()}
        for path, array in (*present.items(), *self._snapshots()):
            if path.startswith(_ANCHORS) and 0 < len(arrays.get(path, ())) < len(array):
                arrays[path] = arrays[path].take(np.arange(len(array)), axis=0, mode="clip")
            if path not in arrays or arrays[path].shape != array.shape:
                raise ValueError(
                    "the checkpoint is of another model, other options or another version of "
                    f"Newton: {path} does not fit"
                )
        for path, array in self._lasting.items():
            array.assign(arrays[path])
        for path, snapshot in self._snapshots():
            snapshot[...] = arrays[path]

    def inherit(self, old: "OpenSteel") -> None:
        """Take over anchors, warm starts, sleep and overflow flags, where there is room."""
        for group in _MEMORIES:
            paths = [path for path in old._own if path.startswith(group)]
            if all(path in self._own and _fits(old._own[path], self._own[path]) for path in paths):
                for path in paths:
                    known, values = old._own[path].numpy(), self._own[path].numpy().copy()
                    values[tuple(map(slice, known.shape))] = known
                    self._own[path].assign(values)

    @cached_property
    def _lasting(self) -> dict[str, wp.array]:
        return {path: array for path, array in self._own.items() if not path.startswith(_SCRATCH)}

    def _snapshots(self) -> Iterator[tuple[str, NDArray[Any]]]:
        if self.enable_sleeping:
            for flag, entries in _find(self, _SLEEPERS_SNAPSHOTS).items():
                for name, snapshot, _ in entries:
                    yield f"{_SLEEPERS_SNAPSHOTS}.{int(flag)}.{name}", snapshot

    def _check_arrays(self) -> None:
        for path in (*_ALWAYS.values(), *(p for paths in _PER_BUFFER.values() for p in paths)):
            _find(self, path)
        for gate, group in _WHERE_PRESENT.items():
            for path in group.values() if _find(self, gate) not in (None, False) else ():
                _find(self, path)

    def _traced(self) -> tuple[wp.array, ...]:
        return self._impulses, self._mf_impulses, self._v_out

    def _launch_pgs_solve(self, *arguments: Any, **keywords: Any) -> None:
        super()._launch_pgs_solve(*arguments, **keywords)
        wp.copy(self.solved_velocity, self._v_out)  # integration damps it in place

    def _launch_mf_gs_phase(
        self, row_phase: int, iterations: int = 1, *, iteration_offset: int = 0, **keywords: Any
    ) -> None:
        """Launch the sweeps, one at a time when tracing. Only λ and v pass between two sweeps."""
        launch = super()._launch_mf_gs_phase
        if not self.tracing:
            launch(row_phase, iterations, iteration_offset=iteration_offset, **keywords)
            return
        first = 0 if keywords["rhs"] is self._rhs else self.sweeps[0]
        first += iterations if row_phase == _JOINT_PHASE else 0
        for sweep in range(iteration_offset, iteration_offset + iterations):
            launch(row_phase, 1, iteration_offset=sweep, **keywords)
            for trace, array in zip(self.trace, self._traced(), strict=True):
                wp.copy(trace, array, dest_offset=(first + sweep) * array.size, count=array.size)

    def _contact_stream(self, contacts: newton.Contacts | None) -> int:
        """Give every contact buffer the same number.

        Newton numbers the buffers that it has seen, and a restored solver has seen none.
        """
        return int(contacts is not None)

    # CUDA has special sweeps that never write J or d. Newton passes them over for Nesterov
    # momentum, so they are set up as if that were on.

    def _setup_sparse_diagonal(self, model: newton.Model) -> None:
        self._for_the_general_sweep(super()._setup_sparse_diagonal, model)

    def _setup_sparse_mass_matrix(self, model: newton.Model) -> None:
        self._for_the_general_sweep(super()._setup_sparse_mass_matrix, model)

    def _setup_local_solves(self, model: newton.Model) -> None:
        self._for_the_general_sweep(super()._setup_local_solves, model)

    def _setup_paired_response(self, model: newton.Model) -> None:
        self._for_the_general_sweep(super()._setup_paired_response, model)

    def _for_the_general_sweep(self, set_up: Any, model: newton.Model) -> None:
        asked = _find(self, "_nesterov_momentum")
        self._nesterov_momentum = True
        set_up(model)
        self._nesterov_momentum = asked


def _find(owner: Any, path: str) -> Any:
    try:
        for name in path.split("."):
            owner = getattr(owner, name)
    except AttributeError:
        raise NotImplementedError(
            f"the newton engine needs Newton {NEEDED_VERSION}: "
            f"the solver of Newton {newton.__version__} has no {path}"
        ) from None
    return owner


def _addresses(model: newton.Model) -> set[int]:
    owners = (model, getattr(model, "steel", model), getattr(model, "mujoco", model))
    values = (value for owner in owners for value in vars(owner).values())
    return {value.ptr for value in values if isinstance(value, wp.array)}


def _walk(value: Any, path: str, foreign: set[int]) -> Iterator[tuple[str, wp.array]]:
    """Every Warp array that the solver holds, but for the model's own."""
    members: Any = ()
    if isinstance(value, wp.array):
        if value.size and value.ptr not in foreign:
            yield path.removesuffix("."), value
    elif isinstance(value, dict):
        members = value.items()
    elif isinstance(value, list | tuple):
        members = enumerate(value)
    elif not path or path.startswith(("_friction_patches.", "_sleeping.")):
        members = getattr(value, "__dict__", {}).items()
    for name, member in members:
        if name not in ("model", "solver", "_cls", "_ctype"):
            yield from _walk(member, f"{path}{name}.", foreign)


def _fits(old: wp.array, new: wp.array) -> bool:
    return all(a <= b for a, b in zip(old.shape, new.shape, strict=True))


def _without_tail(array: NDArray[Any]) -> NDArray[Any]:
    """Cut an array's run of equal last entries down to one. Most room for anchors is unused."""
    differs = (array != array[-1]).reshape(len(array), -1)
    return array[: np.flatnonzero(differs).max(initial=-1) // differs.shape[1] + 2]
