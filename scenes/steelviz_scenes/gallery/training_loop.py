"""Sixteen worlds toss a cube onto a pad, and each starts a new episode when its own has ended."""

import newton
import numpy as np

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.control import integrate
from steelviz_scenes.parts.randomized import seed_option
from steelviz_scenes.parts.shapes import Material, Y, add_box, add_fixture, at, new_builder, turn
from steelviz_scenes.scene import Metric, Scene, Variant
from steelviz_scenes.stage import Floats, Stage, Values, View
from steelviz_solver import Option

SIDE = 4
CENTRES = 0.8 * (np.argwhere(np.ones((SIDE, SIDE))) - (SIDE - 1) / 2)  # (x, y) of each pad
REACH = 0.3  # m from a pad's centre, along x or y, beyond which a cube has left it


def build(_: Values) -> newton.ModelBuilder:
    builder = new_builder()
    builder.add_ground_plane()
    for world, (x, y) in enumerate(CENTRES):
        builder.begin_world()
        add_fixture(builder, f"pad {world}", at(x, y, 0.05, turn(Y, 0.15)), (0.25, 0.25, 0.02))
        add_box(builder, f"cube {world}", at(x, y, 0.25), 0.04, palette.AMBER, Material(mu=0.4))
        builder.end_world()
    return builder


def offsets(view: View) -> Floats:
    """Return how far each cube is from its pad's centre, along x or y."""
    farthest: Floats = np.abs(view.read("body_q")[:, :2] - CENTRES).max(axis=1)
    return farthest


def start_episode(stage: Stage, world: int) -> None:
    """Toss the cube. Each toss has a seed of its own, so no world depends on another."""
    number = round(integrate(stage, f"episodes of {world}", 1.0))
    stage.memory[f"start of {world}"] = stage.time
    random = np.random.default_rng([stage.values["seed"], world, number])
    most = stage.values["toss"] * np.array([1.5, 1.5, 2.0, 2.0, 2.0, 2.0])  # m/s, then rad/s
    stage.write("joint_qd", slice(6 * world, 6 * world + 6), random.uniform(-most, most))


def run_episodes(stage: Stage) -> None:
    worlds = range(len(CENTRES))
    starts = np.array([stage.memory.get(f"start of {world}", np.nan) for world in worlds])
    is_late = stage.time - starts >= stage.values["time_limit"] - stage.dt / 2
    is_done = is_late | (offsets(stage) > REACH)
    if is_done.any():
        stage.reset_worlds(np.flatnonzero(is_done).tolist())
    for world in np.flatnonzero(is_done | np.isnan(starts)).tolist():
        start_episode(stage, world)
    stage.log("episodes_ended", integrate(stage, "ended", float(is_done.sum())))


def count_moving(view: View) -> float:
    return float((np.linalg.norm(view.read("body_qd")[:, :3], axis=1) > 0.01).sum())


SCENE = Scene(
    id="training-loop",
    title="Episodes of a training",
    group=groups.WORLDS,
    rank=5,
    summary=(
        "Reinforcement learning steps many copies of a task, and resets each as soon as its "
        "episode ends. Here an episode ends when the cube leaves its pad, or after 3 s. That "
        "world is then put back at its start, the solver forgets its friction anchors, and the "
        "cube gets a new random toss. The other worlds go on undisturbed."
    ),
    look_at=[
        "`moving` counts the cubes that have not come to rest. It jumps at 3 s, when all those "
        "that stayed on their pads run out of time together.",
        "`farthest` never passes 0.3 m, since a cube that goes further is reset.",
        "The Worlds panel counts each world's resets, and the Signals panel has their total as "
        "the log episodes_ended.",
    ],
    try_this=[
        "Set `toss` to 2. More cubes miss, and the episodes soon fall out of step.",
        "Lower `time_limit` to 1 s. Less of the batch is then spent on cubes that lie still.",
        "Change `seed` and reset, for other tosses.",
    ],
    build=build,
    variants=[Variant("16 worlds")],
    controls=[
        seed_option(0),
        Option("toss", 1.0, "Scales the speeds of a toss.", high=3),
        Option("time_limit", 3.0, "The longest episode.", "s", low=0.1, high=60),
    ],
    metrics=[
        Metric("moving", "cubes", count_moving),
        Metric("farthest", "m", lambda view: float(offsets(view).max())),
    ],
    seconds=4.0,
    on_frame=run_episodes,
)
