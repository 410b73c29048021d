"""A controller that is a CSV file of targets over time. It interpolates, and holds both ends."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from steelviz.formats.spreadsheet import read_time_table
from steelviz.sim.data.clock import INSTANT
from steelviz.sim.errors import InputError
from steelviz.sources.controllers.controller import Controller, Memory
from steelviz.sources.controllers.handle import RobotHandle
from steelviz.sources.controllers.joints import Input, JointTable
from steelviz_solver.option import suggest

_WITH_UNIT = re.compile(r"(.+?)\s*[(\[（]([^()\[\]]+)[)\]）]")
_AS_SIGNAL = re.compile(r"joint:(.+):(?:target|position)")  # as `--csv` writes it
_DEGREES = ("deg", "degrees", "°")
_ANGLES = {"rad": 1.0} | dict.fromkeys(_DEGREES, math.pi / 180.0)
_LENGTHS = {"m": 1.0, "cm": 0.01, "mm": 0.001}
_OTHERS = dict.fromkeys(("N", "Nm", "N·m", "N m", "m/s", "rad/s"), 1.0)
_LATEST_START = 3600.0  # s; a later one is a clock's time, and not a run's


def read_targets(path: Path) -> Controller:
    time, columns = read_time_table(path)
    if time[0] > _LATEST_START:
        raise InputError(f"{path.name}: its times begin at {time[0]:g} s; count them from 0")
    curves = {}
    for heading, values in columns.items():
        if not (given := ~np.isnan(values)).any():
            raise InputError(f"{path.name}: the column {heading!r} is empty")
        curves[heading] = time[given], values[given]

    @lru_cache(maxsize=4)
    def inputs(table: JointTable) -> list[tuple[Input, float]]:
        found = [_input(table, heading, path.name) for heading in curves]
        places = [each.dof if each.actuator is None else each.actuator for each, _ in found]
        for place, (each, _) in zip(places, found, strict=True):
            if places.count(place) > 1:
                raise InputError(f"{path.name}: two columns set {each.name!r}")
        return found

    def control(robot: RobotHandle, _: Memory) -> None:
        for (where, unit), curve in zip(inputs(robot.table), curves.values(), strict=True):
            robot.set_input(where, unit * float(np.interp(robot.time + INSTANT, *curve)))

    def check(table: JointTable) -> Sequence[str]:
        inputs(table)
        return ()

    return Controller(path, control, files=[path.absolute()], seconds=float(time[-1]), check=check)


def _input(table: JointTable, heading: str, file: str) -> tuple[Input, float]:
    """Return the input that a column sets, and the factor that takes its numbers to SI units."""
    known = [*table.named_actuators, *table.dofs]
    name, unit = heading, ""
    if name not in known and (split := _WITH_UNIT.fullmatch(name)):
        name, unit = split[1], split[2].strip()
    signal = None if name in known else _AS_SIGNAL.fullmatch(name)
    if signal:
        name, known = signal[1], list(table.dofs)
    alike = {each for each in known if each.casefold() == name.casefold()}
    if name not in known and len(alike) == 1:
        name = alike.pop()
    if name not in known:
        raise InputError(f"{file}: there is no actuator or joint {name!r}{suggest(name, known)}")
    where = table.target_of(table.dofs[name]) if signal else table.inputs(name)[0]
    units = _OTHERS if where.dof is None else _LENGTHS if where.dof.slides else _ANGLES
    unit = next((known for known in units if known.casefold() == unit.casefold()), unit)
    if unit and unit not in units:
        raise InputError(f"{file}: {name!r} takes {' or '.join(list(units)[:3])}, and not {unit!r}")
    return where, units.get(unit, 1.0)
