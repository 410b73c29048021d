"""Gives a run another model between two steps, as when bodies are added, deleted or copied."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import warp as wp
from numpy.typing import NDArray

from steelviz.sim.data.frame import Samples
from steelviz.sim.data.world_labels import copies_of
from steelviz.sim.engines.engine import ACTUATOR_STATES
from steelviz.sim.history.changed_joints import fit_changed_joints
from steelviz.sim.inputs.records import Checkpoint
from steelviz.sim.model.index_map import locate, owner_of
from steelviz.sim.settings.options import Settings, changed
from steelviz.sim.settings.overrides import is_edit
from steelviz.sim.state.host_mirror import STATE
from steelviz.sim.stepping.simulation import Simulation, SimulationSpec
from steelviz.sim.stepping.spec import RunSpec


class Rebuild(Protocol):
    """A user's command that replaces the model. A fork repeats it on its own state."""

    @property
    def text(self) -> str:
        """What was done, for the timeline."""
        ...

    @property
    def changes(self) -> Settings:
        """The settings that it changes, such as a finer step for a robot."""
        ...

    @property
    def size(self) -> int:
        """The bytes that it holds."""
        ...

    def build(self, spec: RunSpec, old: Simulation, kept: Settings) -> tuple[RunSpec, Simulation]:
        """Make a simulation that goes on from `old`. `kept` are the settings of a fork."""
        ...


@dataclass(frozen=True, eq=False)
class RecordedRebuild:
    """A rebuild in a saved run, which has the new model and its first state in place of code."""

    text: str
    spec: RunSpec
    built_from: SimulationSpec
    checkpoint: Checkpoint
    changes: Settings  # what the new model's settings have that the old one's lacked
    size: int = 0  # history counts the checkpoint

    def build(self, spec: RunSpec, old: Simulation, kept: Settings) -> tuple[RunSpec, Simulation]:
        spec, recorded = self.spec.on(spec.kind.name).fitted(self.checkpoint.settings, kept)
        wanted = {**recorded, **old.settings, **self.changes, **kept}
        spec, options = spec.fitted({n: v for n, v in wanted.items() if n in spec.options}, kept)
        controls = {c.name: self.built_from.settings[c.name] for c in spec.scene.controls}
        simulation = spec.simulation({**options, **controls}, self.built_from)
        settings = {**options, **{n: v for n, v in recorded.items() if n not in options}}
        simulation.restore(self.checkpoint._replace(settings=settings, carried=None, mutations=()))
        simulation.configure(changed(spec.options, options, fitting(simulation, spec, wanted)))

        start = simulation.checkpoint()
        entries, state = locate(simulation.geometry, old.geometry), {}
        for name in STATE:
            owner = str(owner_of(simulation.mirror.model, name) or "body")
            source = sources(entries[owner], copies_of(simulation.geometry))
            state[name] = start.arrays[name].copy()
            state[name][source >= 0] = old.mirror.read(name)[source[source >= 0]]
        moment = start.moment._replace(memory={**old.stage.memory, **start.moment.memory})
        go_on_from(old, simulation, start._replace(moment=moment, arrays={**start.arrays, **state}))
        return spec, simulation


def fitting(simulation: Simulation, spec: RunSpec, settings: Settings) -> Settings:
    """The settings that name an option of this run, or a part of this model."""
    return {
        name: value
        for name, value in settings.items()
        if name in spec.options or (is_edit(name) and simulation.editor.fits(name))
    }


def go_on_from(old: Simulation, new: Simulation, start: Checkpoint) -> None:
    """Restore `start` in the new simulation, with the old one's time and no warm start."""
    moment = start.moment._replace(
        clock=old.clock.reading(),
        state={name: start.arrays[name] for name in STATE},
        overflowed=old.overflowed,
    )
    dt = new.clock.dt
    arrays = {**start.arrays, **_actuator_states(old, new)}
    new.restore(start._replace(moment=moment, arrays=arrays, mutations=(), carried=None))
    new.clock.dt = dt
    fit_changed_joints(new.mirror, new.geometry, old.geometry)


def _actuator_states(old: Simulation, new: Simulation) -> dict[str, NDArray[Any]]:
    """Return the edit that starts the new solver's actuators where the old one's stand."""
    if not len(old.geometry.actuator_bodies) or not len(new.geometry.actuator_bodies):
        return {}
    values, states = old.engine.actuator_states(), new.read(ACTUATOR_STATES).copy()
    source = sources(locate(new.geometry, old.geometry)["actuator"], copies_of(new.geometry))
    states[source >= 0] = values[source[source >= 0]]
    return {ACTUATOR_STATES: states}


def sources(entries: NDArray[np.intp], copies: int) -> NDArray[np.intp]:
    """Return the old model's index for each entry of the new one.

    New copies use the first copy's.
    """
    wanted = np.arange(copies)
    return entries[np.where(wanted < len(entries), wanted, 0)].ravel()


def carried_samples(old: Simulation, new: Simulation) -> Samples:
    """Return the old samples, laid out for the new model, as many as there is room for.

    Bodies that are new stand still in them.
    """
    samples, entries = old.recorder.samples(), locate(new.geometry, old.geometry)
    read, copies = new.mirror.read, copies_of(new.geometry)
    count = int(samples.time.searchsorted(old.clock.time, "right"))
    span = slice(max(count - new.recorder.most, 0), count)

    def column(values: NDArray[Any], owner: str, now: NDArray[Any]) -> NDArray[Any]:
        source, table = sources(entries[owner], copies), np.repeat([now], len(values), axis=0)
        table[:, source >= 0] = values[:, source[source >= 0]]
        return table

    series = ("time", "residual", "penetration", "energy", "step_time")
    return replace(
        samples,
        poses=column(samples.poses[span], "body", read("body_q")),
        awake=column(samples.awake[span], "body", np.ones(len(read("body_q")), np.bool_)),
        joint_q=column(samples.joint_q[span], "coordinate", read("joint_q")),
        joint_qd=column(samples.joint_qd[span], "dof", read("joint_qd")),
        metrics={name: values[span] for name, values in samples.metrics.items()},
        **{name: getattr(samples, name)[span] for name in series},
    )


def model_size(simulation: Simulation) -> int:
    """Estimate the bytes that this model's geometry and saved form take on the host."""
    arrays = vars(simulation.mirror.model).values()
    return 2 * sum(array.capacity for array in arrays if isinstance(array, wp.array))
