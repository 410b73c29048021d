"""A snapshot of a run at one step. It never changes, so any thread may keep it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.data.geometry import Flags, Floats, Geometry, Ints
from steelviz.sim.data.tendons import NO_PIECES, TendonPieces
from steelviz.sim.data.timeline import NO_STEPS, Timeline
from steelviz_solver import Rows, StepReport, Value

Series = NDArray[np.float64]

_INTS, _FLOATS, _FLAGS = np.empty(0, np.int32), np.empty(0, np.float32), np.empty(0, np.bool_)
_NO_ROWS = Rows(
    kind=_INTS,
    world=_INTS,
    bodies=_INTS.reshape(0, 2),
    joint=_INTS,
    contact=_INTS,
    part=_INTS,
    angular=_FLAGS,
    point=_FLOATS.reshape(0, 3),
    direction=_FLOATS.reshape(0, 3),
    error=_FLOATS,
    impulse=_FLOATS,
    residual=_FLOATS,
    impulses=_FLOATS.reshape(0, 0),
    residuals=_FLOATS.reshape(0, 0),
)
NO_REPORT = StepReport(_NO_ROWS, _NO_ROWS, ())


@dataclass(frozen=True)
class Stop:
    """Why a run cannot go on."""

    step: int
    reason: str  # one line; it names the body, where there is one
    body: int | None = None
    traceback: str = ""  # where a user's controller has raised


@dataclass(frozen=True, eq=False)
class Samples:
    """What a run has recorded: one entry for each tick of the scene's frame rate, from t = 0."""

    fps: int
    time: Series  # s
    poses: Floats  # (n, bodies, 7)
    joint_q: Floats  # (n, coordinates)
    joint_qd: Floats  # (n, DOFs)
    awake: Flags  # (n, bodies)
    metrics: Mapping[str, Series]
    units: Mapping[str, str]  # of the metrics
    residual: Series  # m/s or rad/s, the worst of any row in the last step
    penetration: Series  # m, the deepest
    energy: Series  # J
    step_time: Series  # s of the clock for one collision pass and step


@dataclass(frozen=True, eq=False)
class WorldGrid:
    """Where each world is drawn."""

    offsets: Floats  # (worlds, 3) m from its place in the simulation; zero where they lie apart
    width: float  # m, of one world


@dataclass(frozen=True, eq=False)
class Frame:
    label: str
    geometry: Geometry  # the same object until the run's model is built again
    step: int  # the steps taken so far; `report` is of step - 1
    time: float  # s
    settings: Mapping[str, Value]  # the value of every option, run setting and control
    poses: Floats  # (bodies, 7): x, y, z, qx, qy, qz, qw
    velocities: Floats  # (bodies, 6): v of the centre of mass, ω
    mass: Floats  # (bodies,) kg
    centre_of_mass: Floats  # (bodies, 3) in the body's frame
    joint_q: Floats
    joint_qd: Floats
    joint_enabled: Flags
    report: StepReport  # no rows before the first step
    overflow: bool  # some step since the start has dropped rows or contacts
    samples: Samples  # of the whole branch, wherever on it the run stands
    stopped: Stop | None
    device: str = "cpu"  # the name of the hardware that steps it
    timeline: Timeline = NO_STEPS
    inertia: Floats = field(default_factory=lambda: np.zeros((0, 3, 3), np.float32))  # of each body
    joint_limits: Floats = field(default_factory=lambda: np.zeros((0, 2), np.float32))  # by DOF
    # By joint: the axis of a ball's cone (x, y, z, -x, -y, -z, from 0), and its half angles
    # towards the next two, which are infinite with no bound. It is empty where no joint has a cone.
    joint_cones: Floats = field(default_factory=lambda: np.zeros((0, 3), np.float32))
    tendon_pieces: TendonPieces = NO_PIECES
    ghosts: tuple["Frame", ...] = ()  # of the replays that are laid over it, at its time
    poses_before: Floats | None = None  # those that went into a step that lost bodies, or stopped
    worlds: Ints | None = None  # those that it shows, if it is narrowed; see `world_frames`
    grid: WorldGrid | None = None  # of a narrowed frame, which has too little to work it out
    rows_left_out: int = 0  # of a narrowed frame
