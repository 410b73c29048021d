"""`SolverSteel`: Newton's interface around the stages of `step`."""

import math
import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import wraps
from typing import Any, Literal, ParamSpec

import newton
import warp as wp
from newton import ModelFlags
from newton._src.sim.collide import _estimate_rigid_contact_max
from newton.solvers import SolverBase
from numpy.typing import NDArray

from steelviz_solver import attributes, checkpoint, inspection, observe, readback
from steelviz_solver.buffers import Buffers
from steelviz_solver.clear import CarryPart, clear
from steelviz_solver.coupling import Coupling
from steelviz_solver.data import cache, inputs, tuning
from steelviz_solver.data.binding import ArrayBinder, arrays_of
from steelviz_solver.data.planning import make_plan
from steelviz_solver.data.records import field_types
from steelviz_solver.data.tendons import TendonArrays
from steelviz_solver.detail import read_detail
from steelviz_solver.differences import why_newton_would_not_eliminate
from steelviz_solver.forces.planning import listed_joints, plan_forces
from steelviz_solver.forces.stages import BoundForces, Forces
from steelviz_solver.option import Value, suggest
from steelviz_solver.options import OPTIONS
from steelviz_solver.report import RowDetail, StepReport, Usage
from steelviz_solver.row_log import RowLog
from steelviz_solver.rows.sizing import Sizer
from steelviz_solver.step import Step
from steelviz_solver.stopwatch import Stopwatch
from steelviz_solver.tendons.planning import plan_tendons, with_arrays

_CHANGES_RESPONSE = (
    ModelFlags.BODY_PROPERTIES
    | ModelFlags.BODY_INERTIAL_PROPERTIES
    | ModelFlags.JOINT_DOF_PROPERTIES
    | ModelFlags.JOINT_DOF_INERTIAL_PROPERTIES
    | ModelFlags.SHAPE_PROPERTIES
)
_CHANGES_MASS_MATRIX = (
    _CHANGES_RESPONSE & ~ModelFlags.SHAPE_PROPERTIES
    | ModelFlags.JOINT_PROPERTIES
    | ModelFlags.JOINT_DOF_FORCE_PROPERTIES
)
_CHANGES_GAINS = ModelFlags.JOINT_DOF_PROPERTIES | ModelFlags.JOINT_DOF_FORCE_PROPERTIES
_KEPT_STEPS = 8  # a loop swaps between a few states

_P = ParamSpec("_P")


def _suggesting_options(constructor: Callable[_P, None]) -> Callable[_P, None]:
    """Make the error for an unknown keyword offer the nearest option."""

    @wraps(constructor)
    def construct(*arguments: _P.args, **keywords: _P.kwargs) -> None:
        for name in keywords:
            if name not in OPTIONS and name != "model":
                raise TypeError(f"SolverSteel has no option {name!r}{suggest(name, OPTIONS)}")
        constructor(*arguments, **keywords)

    return construct


class SolverSteel(SolverBase, Coupling):  # type: ignore[misc]
    """Steel in reduced coordinates, in place of `newton.solvers.SolverSteel`.

    It takes the options in `OPTIONS` as keywords. Each is an attribute too, which can be set
    between any two steps. A captured graph obeys such a change unless `capture_key` changes.
    """

    class ObservableKind(SolverBase.ObservableKind):  # type: ignore[misc]
        BODY_AWAKE = "body_awake"

    @dataclass(eq=False)
    class Observables(SolverBase.Observables):  # type: ignore[misc]
        body_awake: Any = SolverBase.Observables.field(  # noqa: RUF009
            dtype=wp.bool, frequency=newton.Model.AttributeFrequency.BODY
        )

    SUPPORTED_OBSERVABLES = frozenset(
        {"body_awake", "body_parent_f", "body_qdd", "contact_f", "solver_residual"}
    )

    # Each option is named, since Isaac Lab passes only those that it finds in the signature.
    @_suggesting_options
    def __init__(
        self,
        model: newton.Model,
        *,
        iterations: int = 12,
        enable_bilateral_preelimination: bool = False,
        bilateral_preelimination_include_mimics: bool = True,
        baumgarte: float = 0.2,
        relaxation: float = 1.0,
        cfm: float = 1e-06,
        velocity_iterations: int = 0,
        nesterov_momentum: bool = False,
        contact_warmstart: bool = False,
        contact_warmstart_decay: float = 1.0,
        row_schedule: str = "interleaved",
        update_mass_matrix_interval: int = 1,
        enable_joint_limits: bool = False,
        joint_limit_activation_gap: float = math.inf,
        enable_joint_velocity_limits: bool = False,
        velocity_limit_activation_fraction: float = 0.0,
        fuse_joint_velocity_limits: bool = True,
        enable_joint_friction: bool = False,
        drive_mode: str = "augmented",
        velocity_drive_mode: str = "freeze",
        contact_regularization: float = 0.0,
        contact_speculative_scale: float = 1.0,
        contact_gap_gate: float | None = None,
        enable_restitution: bool = True,
        restitution_velocity_threshold: float = 0.5,
        restitution_combine: str = "average",
        contact_shared_anchor: bool = False,
        contact_compliance: bool = False,
        friction_anchor_beta: float | None = None,
        contact_friction_scale: float = 1.0,
        friction_combine: str = "average",
        enable_angular_friction: bool | None = None,
        contact_friction_gap_max: float | None = None,
        contact_friction_position_iterations: int = -1,
        contact_friction_shared_anchor: bool = False,
        friction_mode: str = "fixed_normal",
        articulation_constraint_max: int | None = None,
        free_body_constraint_max: int = 512,
        articulated_contact_response: Literal["immediate", "propagation"] = "immediate",
        propagation_constraint_max: int | None = None,
        warn_constraint_overflow: bool = True,
        enable_sleeping: bool = False,
        sleep_linear_threshold: float = 0.05,
        sleep_angular_threshold: float = 0.15,
        sleep_quiet_time: float = 0.5,
        sleep_skip_constraints: bool = True,
        solve_mode: Literal["serial", "colored"] = "serial",
        propagation_same_articulation_rows: bool = False,
        propagation_cached_response: bool = True,
        propagation_cached_response_body_max: int = 8,
        propagation_color_order: str = "contact",
        parallel_tree: bool = False,
        use_parallel_streams: bool = False,
        double_buffer: bool = False,
        reuse_kinematics: bool = False,
        contact_torsion_device: bool = False,
        row_watermark: bool = False,
        deterministic: wp.DeterministicMode | str | None = None,
    ) -> None:
        arguments = dict(locals())
        super().__init__(model)
        self._options = {name: _checked(name, arguments[name]) for name in OPTIONS}
        self._options |= inspection.new_spellings(self._options)
        inspection.warn_of_determinism(self._options)
        self._host_plan = make_plan(model)
        inspection.check_values(model, self.contact_friction_scale)
        inspection.warn_of_massless_links(model, self._host_plan)
        inspection.warn_of_unused_friction(model, self._options)
        inspection.warn_of_global_bodies(model, self._host_plan)
        self._ignored = ""
        self._warn_of_ignored_inputs(stacklevel=4)

        self._has_treeless_dofs = (self._host_plan.slots["dof"] >= 0).sum() < model.joint_dof_count
        self._host_tendons = tendons = plan_tendons(model, self._host_plan)
        self._listed = listed_joints(model)
        forces = plan_forces(model, self._host_plan, tendons)
        self._sizer = Sizer(model, self._host_plan, tendons, forces)
        self._forces = Forces(model, self._host_plan, forces) if forces else None
        worlds = len(self._host_plan.worlds)
        self._tendons = tendons.to_device(worlds, self.device) if tendons else None
        self._plan = self._host_plan.to_device(self.device)
        self._cache = cache.new_cache(model, self._plan)
        self._default_attributes = attributes.defaults(model)
        self._tuning = wp.zeros(1, dtype=tuning.Tuning, device=self.device)
        sizes = self._sizer.sizes(self._options, _contact_capacity(model))
        self._buffers = Buffers(self._plan, sizes, self.device)
        self._carry = self._buffers.carry
        self._tracing = False
        self._steps: dict[Hashable, Step] = {}
        self._stopwatch: Stopwatch | None = None
        self._last_contacts: newton.Contacts | None = None
        self._snapshot: wp.array | None = None
        self._snapshot_is_checked = False
        self._a_graph_sets_options = False
        self._last_warning: str | None = None
        self._apply_options(self._options, self._buffers.sizes.contacts)
        responds = self._cache.body_responds.numpy()
        inspection.warn_of_certain_overflow(
            model, self._host_plan, responds, self._options, sizes.capacity[0]
        )

    @classmethod
    def register_custom_attributes(cls, builder: newton.ModelBuilder) -> None:
        """Add Newton's `steel:` attributes, `steel:adhesion` and `steel:disable_gravity`."""
        attributes.register(builder)

    def __getattr__(self, name: str) -> Any:
        if name not in OPTIONS:
            raise AttributeError(f"SolverSteel has no attribute {name!r}{suggest(name, OPTIONS)}")
        if name == "articulation_constraint_max" and self._options[name] is None:
            return self._buffers.sizes.capacity[0]
        if name == "friction_anchor_beta":
            return tuning.resolve(self._options, self.device)[name]
        if name == "deterministic":
            mode = str(self._options[name] or wp.DeterministicMode(wp.config.deterministic).name)
            return wp.DeterministicMode[mode if mode in OPTIONS[name].choices else "RUN_TO_RUN"]
        return self._options[name]

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in OPTIONS:
            super().__setattr__(name, value)
        elif (checked := _checked(name, value)) != self._options[name]:
            self._apply_options({**self._options, name: checked}, self._buffers.sizes.contacts)
            if name == "drive_mode":
                self._clear(CarryPart.FACTORS)
            if name == "enable_sleeping":
                self._clear(CarryPart.SLEEP)

    @property
    def tracing(self) -> bool:
        """Whether a step keeps each row's impulse and residual after every sweep."""
        return self._tracing

    @tracing.setter
    def tracing(self, on: bool) -> None:
        if on:
            self._buffers.resize(self._buffers.sizes, _sweeps(self._options))
        self._tracing = bool(on)

    @property
    def velocity_limits_fused(self) -> bool:
        """Whether `fuse_joint_velocity_limits` has any effect under the other options."""
        applies = self.drive_mode == "rows" and self.velocity_limit_activation_fraction < math.inf
        return applies and self.enable_joint_velocity_limits and self.fuse_joint_velocity_limits

    @property
    def capture_key(self) -> Hashable:
        """A graph that captured `step` may be launched while this is what it was then."""
        return self._buffers.key(self._tracing)

    def reserve_contacts(self, capacity: int) -> None:
        """Make room for a larger contact buffer. Outside a capture, `step` does so by itself."""
        if capacity > self._buffers.sizes.contacts:
            self._apply_options(self._options, capacity)

    def step(
        self,
        state_in: newton.State,
        state_out: newton.State,
        control: newton.Control | None,
        contacts: newton.Contacts | None,
        dt: float,
        *,
        observables: SolverBase.Observables | None = None,
    ) -> newton.State:
        """Advance by `dt` seconds. The two states may be the same object."""
        self.validate_observables(observables, contacts)
        self._check_step(contacts, dt)
        if self._saves or self._rewinds:
            self._begin_coupled_step()
        if self._a_graph_sets_options and not self.device.is_capturing:
            self._send_options()  # the device has whatever that graph last left, if it has run
        reactions = getattr(observables, "body_parent_f", None) is not None
        step = self._bind(state_in, state_out, control, contacts, dt, self._tracing, reactions)
        if self._has_treeless_dofs and state_out is not state_in:
            wp.copy(state_out.joint_q, state_in.joint_q)
            wp.copy(state_out.joint_qd, state_in.joint_qd)
        replaced = contacts is not None and self._last_contacts not in (None, contacts)
        if replaced and not self.device.is_capturing:
            # The impulses are filed under another buffer's indices. No contacts have this number.
            self._carry.impulses_generation.fill_(-2)
        self._last_contacts = contacts or self._last_contacts
        step.advance()
        if observables is not None:
            step.observe(observables)
        return state_out

    def profile(
        self,
        state: newton.State,
        control: newton.Control | None,
        contacts: newton.Contacts | None,
        dt: float,
    ) -> dict[str, float]:
        """Time each stage of a plain step from `state`, in seconds. It changes nothing."""
        self._check_step(contacts, dt)
        step = self._bind(state, state, control, contacts, dt, tracing=False, reactions=False)
        if self._stopwatch is None or self._stopwatch.step is not step:
            self._stopwatch = Stopwatch(step)
        return self._stopwatch.read()

    def report(self) -> StepReport:
        """Read the last step's rows and capacities from the device. It cannot be captured."""
        last_step = self._buffers.of_last_step()
        return readback.read_report(self._host_plan, self._carry, self._buffers.sources, *last_step)

    def row_log(self) -> RowLog:
        """Return a log for the rows of several steps. A resizing of the buffers replaces it."""
        return self._buffers.row_log()

    def usage(self) -> tuple[Usage, ...]:
        """Return `report().usage`, without reading the rows."""
        work, _ = self._buffers.of_last_step()
        return readback.read_usage(self._carry, work)

    def explain(self, row: int) -> RowDetail:
        """Return all about one of `report().rows`, by its index there."""
        self._buffers.complete_outcomes()
        return read_detail(self._host_plan, *self._buffers.of_last_step(), row)

    def checkpoint(self) -> dict[str, NDArray[Any]]:
        """Return all that the solver carries and caches, as plain arrays for `restore`."""
        return checkpoint.save(self._carry, self._cache)

    def restore(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        """Go back to a `checkpoint` of the same model. The same inputs then give the same bits."""
        self._buffers.restore(self._cache, arrays)
        self._follow_listed_joints()
        self._last_contacts = None
        if not self.enable_sleeping:
            self._clear(CarryPart.SLEEP)

    def observables(self, kinds: Iterable[str], **keywords: Any) -> SolverBase.Observables:
        allocated = super().observables(kinds, **keywords)
        if allocated.body_awake is not None:
            arguments = [self._plan, self._carry, allocated.body_awake]
            wp.launch(observe.write_awake, self.model.body_count, arguments, device=self.device)
        return allocated

    def notify_model_changed(
        self, flags: ModelFlags | int, *, world_mask: wp.array | None = None
    ) -> None:
        """Read again what `flags` names. The chosen worlds wake, and may lose their warm start."""
        mask = self._normalize_reset_world_mask(world_mask)
        if not self.device.is_capturing:
            inspection.check_values(self.model, self.contact_friction_scale)
            if flags & _CHANGES_GAINS:
                self._warn_of_ignored_inputs(stacklevel=3)
            if flags & ModelFlags.JOINT_PROPERTIES:
                self._follow_listed_joints()
        cache.renew(self._cache, self.model, self._plan, flags)
        if flags & _CHANGES_MASS_MATRIX:
            self._clear(CarryPart.FACTORS)
        if flags:
            self._clear(
                CarryPart.SLEEP | CarryPart.IMPULSES * bool(flags & _CHANGES_RESPONSE), mask
            )

    def notify_state_changed(
        self, state: newton.State, *, world_mask: wp.array | None = None
    ) -> None:
        """Accepted as in Newton. Every step reads its state anew, so there is nothing to drop."""
        self._normalize_reset_world_mask(world_mask)

    def reset(
        self,
        state: newton.State,
        world_mask: wp.array | None = None,
        flags: newton.StateFlags | int | None = None,
    ) -> None:
        """Clear all that the solver carries for the chosen worlds. The state is left as it is."""
        self._buffers.complete_outcomes(mask := self._normalize_reset_world_mask(world_mask))
        self._clear(CarryPart.ALL, mask)
        self._rewinds = False
        if self._forces:
            self._forces.reset(self._carry, mask)
        if self._snapshot_is_checked and not self.device.is_capturing:
            self.snapshot_constraint_status()

    @property
    def constraint_overflow(self) -> wp.array:
        """For each world, and last for world -1: whether it has lost rows since its `reset`."""
        return self._carry.overflow

    def snapshot_constraint_status(self) -> None:
        """Copy the flags on the device, for `check_constraint_capacity(snapshot=True)`."""
        self._snapshot, self._snapshot_is_checked = wp.clone(self._carry.overflow), False

    def check_constraint_capacity(self, *, snapshot: bool = False) -> None:
        """Raise RuntimeError if a world has lost rows or contacts since its `reset`."""
        flags = self._snapshot if snapshot else self._carry.overflow
        if flags is None:
            raise RuntimeError("there is no snapshot; call snapshot_constraint_status() first")
        self._snapshot_is_checked |= snapshot
        inspection.check_tree_is_enabled(self.model)
        inspection.check_capacity(
            flags.numpy(), readback.read_usage(self._carry, self._buffers.work)
        )

    def constraint_row_watermarks(self) -> dict[str, int]:
        """Return the most rows and contacts of any step, under Newton's names."""
        return readback.read_watermarks(self._carry)

    def _non_graphable_model_flags(self) -> int:
        return 0

    def _observable_shape(self, kind: str, rows: int) -> tuple[int, ...]:
        return (len(self._carry.overflow) if kind == "solver_residual" else rows,)

    def _clear(self, parts: int, world_mask: wp.array | None = None) -> None:
        clear(self._plan, self._carry, parts, world_mask, self.device)

    def _warn_of_ignored_inputs(self, stacklevel: int) -> None:
        ignored = inspection.ignored_inputs(self.model, self._host_plan)
        if ignored and ignored != self._ignored:
            warnings.warn(f"Steel ignores {ignored}", newton.NewtonWarning, stacklevel=stacklevel)
        self._ignored = ignored

    def _follow_listed_joints(self) -> None:
        """Plan the forces again if other joints have passive forces or a cone now."""
        if (listed := listed_joints(self.model)) == self._listed:
            return
        self._sizer.forces = forces = plan_forces(self.model, self._host_plan, self._host_tendons)
        self._apply_options(self._options, self._buffers.sizes.contacts)
        self._forces = Forces(self.model, self._host_plan, forces) if forces else None
        self._listed = listed
        self._buffers.change_key()

    def _apply_options(self, options: dict[str, Value], contacts: int) -> None:
        sizes = self._sizer.sizes(options, contacts)
        if self._buffers.resize(sizes, _sweeps(options) if self._tracing else 0):
            # A graph from before keeps the old options, since the new ones overrun its buffers.
            self._tuning = wp.zeros_like(self._tuning)
            self._steps, self._stopwatch = {}, None
        self._options = options
        self._send_options()

        reason = why_newton_would_not_eliminate(self.model, self._host_plan, options)
        if reason and reason != self._last_warning:
            message = f"pre-elimination is on here, but Newton's solver would not use it: {reason}"
            warnings.warn(message, newton.NewtonWarning, stacklevel=3)
        self._last_warning = reason

    def _send_options(self) -> None:
        """Write the options with a fill, as a captured copy would read freed host memory."""
        self._tuning.fill_(tuning.encode(tuning.resolve(self._options, self.device)))
        self._a_graph_sets_options |= bool(self.device.is_capturing)

    def _check_step(self, contacts: newton.Contacts | None, dt: float) -> None:
        if not 0.0 < dt < math.inf:
            raise ValueError(f"dt must be a positive number of seconds, not {dt!r}")
        if contacts is None:
            return
        if self.contact_warmstart and contacts.rigid_contact_match_index is None:
            raise ValueError(
                'contact_warmstart needs a CollisionPipeline with contact_matching="latest"'
            )
        self.reserve_contacts(contacts.rigid_contact_max)

    def _bind(
        self,
        state: newton.State,
        out: newton.State,
        control: newton.Control | None,
        contacts: newton.Contacts | None,
        dt: float,
        tracing: bool,
        reactions: bool,
    ) -> Step:
        """Return a step that is bound to these arrays. Binding is slow, so recent ones are kept."""
        model, buffers = self.model, self._buffers
        arrays = {
            "state": arrays_of(inputs.State, state),
            "control": arrays_of(inputs.Control, control or model),
            "contacts": arrays_of(inputs.ContactArrays, contacts),
            "model": arrays_of(inputs.ModelArrays, model),
            "steel": arrays_of(
                inputs.Attributes, getattr(model, "steel", None), self._default_attributes
            ),
            "mujoco": arrays_of(inputs.Equalities, getattr(model, "mujoco", None)),
        }
        out_arrays = arrays_of(inputs.State, out)
        of_tendons = arrays_of(TendonArrays, model.steel) if self._tendons else ()
        optional = (of_tendons, self._forces and self._forces.arrays())
        key = (*arrays.values(), optional, out_arrays, float(dt), buffers.key(tracing), reactions)
        step = self._steps.pop(key, None)
        if step is None:
            binder, step_inputs = ArrayBinder(), inputs.Inputs()
            step_inputs.h, step_inputs.tuning = float(dt), self._tuning
            step_inputs.cache = self._cache
            for name, own in arrays.items():
                setattr(step_inputs, name, binder.bind(field_types(inputs.Inputs)[name], own))
            step = Step(
                self._plan,
                self._host_plan,
                step_inputs,
                self._carry,
                buffers.work,
                self._tendons and with_arrays(self._tendons, binder.bind(TendonArrays, of_tendons)),
                BoundForces(self._forces, binder) if self._forces else None,
                binder.bind(inputs.State, out_arrays, is_written=True),
                binder,
                buffers.trace if tracing else None,
                buffers.sizes,
                reactions or buffers.sizes.sleeps,  # a sleeper reports the wrench that it had
                self.device,
            )
        self._steps[key] = step
        if len(self._steps) > _KEPT_STEPS:
            del self._steps[next(iter(self._steps))]
        return step


def _contact_capacity(model: newton.Model) -> int:
    """Return the capacity of the model's pipeline, or of the one that it would get."""
    if model.rigid_contact_max is not None:
        return model.rigid_contact_max
    return _estimate_rigid_contact_max(model)  # as Newton's solvers do; it has no public name


def _sweeps(options: Mapping[str, Any]) -> int:
    passes = 2 if options["row_schedule"] == "contact_then_internal" else 1
    return passes * (options["iterations"] + options["velocity_iterations"])


def _checked(name: str, value: Any) -> Value:
    if name == "deterministic" and not isinstance(value, wp.DeterministicMode | str | None):
        raise TypeError(f"deterministic must be a wp.DeterministicMode or None, not {value!r}")
    return OPTIONS[name].check(value.name if isinstance(value, wp.DeterministicMode) else value)
