"""Records a quantity in each copy of a scene, and reads it back as a `Spread`."""

import numpy as np

from steelviz.sim.data.frame import Frame
from steelviz.sim.data.spread import RESIDUAL, Floats, Spread, quantities
from steelviz.sim.data.world_labels import copies_of, labels_of
from steelviz.sim.errors import InputError
from steelviz.sim.model.override_targets import edit_option_in
from steelviz.sim.run import Run
from steelviz.sim.settings.notations import Draw
from steelviz.sim.settings.overrides import RANDOM
from steelviz.sim.stepping import metrics
from steelviz_solver.option import suggest

_MOST_SAMPLES = 600  # of a body's quantity; a longer run is thinned


def spread_of(run: Run, quantity: str) -> Spread:
    frame, copies = run.frame(), copies_of(run.geometry)
    if copies == 1:
        raise InputError("there is one world: copy the scene first")
    if quantity not in (units := quantities(frame)):
        raise InputError(f"there is no quantity {quantity!r}{suggest(quantity, units)}")
    channels = [RESIDUAL, *frame.samples.units]
    table = metrics.table_in(run.simulation.stage.memory, len(channels) - 1, copies)
    table = table[slice(*table["time"].searchsorted([-np.inf, run.time], "right"))]
    if quantity in channels:
        time, values = table["time"], table["values"][:, channels.index(quantity)]
    elif not len(table):  # no frame has ended since the scene was copied
        time, values = np.zeros(0), np.zeros((0, copies))
    else:
        time, values = _of_a_body(frame, copies, *quantity.rsplit(":", 1))
        first = max(time.searchsorted(table["time"][0]) - 1, 0)
        time, values = time[first:], values[first:]  # from when the scene was copied
    drawn = {
        name.removeprefix(RANDOM): (
            edit_option_in(run.geometry, name).unit,
            Draw.of(text).values(name, copies),
        )
        for name, text in run.settings.items()
        if name.startswith(RANDOM)
    }
    return Spread(quantity, units[quantity], time, values, drawn)


def _of_a_body(frame: Frame, copies: int, label: str, name: str) -> tuple[Floats, Floats]:
    samples, labels = frame.samples, labels_of(frame.geometry)["body"]
    count = int(samples.time.searchsorted(frame.time, "right"))
    shown = np.arange(count - 1, -1, -(1 + count // _MOST_SAMPLES))[::-1]
    every = samples.poses[:, labels.index(label) :: len(labels)]
    time, poses = samples.time[shown], every[shown].astype(np.float64).reshape(-1, copies, 7)
    if name == "speed":  # the mean over the frame before
        earlier = np.maximum(shown - 1, 0)
        travel = np.linalg.norm(poses[..., :3] - every[earlier][..., :3], axis=-1)
        return time, travel / np.maximum(time - samples.time[earlier], 1e-9)[:, None]
    if name == "tilt":  # of the body's own z from the vertical
        x, y, z, w = np.moveaxis(poses[..., 3:], -1, 0)
        axis = 2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)
        return time, np.degrees(np.arccos(axis[frame.geometry.up_axis].clip(-1.0, 1.0)))
    return time, poses[..., "xyz".index(name)]
