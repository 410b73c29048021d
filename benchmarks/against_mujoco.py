"""Runs MJCF files on Steel and on MuJoCo, from the same state and controls, and compares them.

    python benchmarks/against_mujoco.py FILE... [--set NAME=VALUE]... [--ablate]

Each line has the greatest distance between the two places of any body's origin, at several times.
`--ablate` adds runs of MuJoCo against a changed MuJoCo, which show where a difference comes from.
"""

import argparse
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import mujoco
import numpy as np
from numpy.typing import NDArray

from steelviz.sources.opening import open_source
from steelviz.sources.robots.mjcf.compiled import compile_file, name_of
from steelviz.sources.robots.mjcf.survey import MjcfSurvey
from steelviz.sources.robots.report import Notes

TIMES = (0.1, 0.5, 1.0, 2.0, 5.0)  # s
Places = NDArray[np.float64]  # (bodies, 3)


def as_written(model: mujoco.MjModel) -> None:
    pass


def stiffened(model: mujoco.MjModel) -> None:
    """As near to rigid as MuJoCo's constraints go, in ten steps for each of the file's."""
    model.opt.timestep /= 10.0
    model.opt.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    for solref, solimp in (
        (model.geom_solref, model.geom_solimp),
        (model.jnt_solref, model.jnt_solimp),
        (model.eq_solref, model.eq_solimp),
        (model.tendon_solref_lim, model.tendon_solimp_lim),
    ):
        own = solref[:, 0] > 0.0  # a negative one is a spring that is meant to bounce
        solref[own], solimp[own, :2] = (4.0 * model.opt.timestep, 1.0), 0.999


def stripped(model: mujoco.MjModel) -> None:
    """Stiffened, and without the fluid, which Steel lacks."""
    stiffened(model)
    model.opt.viscosity = model.opt.density = 0.0


def on_mujoco(
    path: Path, controls: Mapping[str, str], change: Callable[[mujoco.MjModel], None]
) -> Iterator[Places]:
    model = compile_file(path, MjcfSurvey(path), Notes())
    change(model)
    data = mujoco.MjData(model)
    if model.nkey:
        mujoco.mj_resetDataKeyframe(model, data, 0)
    for index in range(model.nactuator):
        if value := controls.get(name_of(model, "actuator", index)):
            data.ctrl[model.actuator_ctrladr[index]] = float(value)
    for steps in np.diff([round(time / model.opt.timestep) for time in (0.0, *TIMES)]):
        mujoco.mj_step(model, data, nstep=int(steps))
        mujoco.mj_kinematics(model, data)
        yield data.xpos[1:].copy()


def on_steel(path: Path, settings: Mapping[str, str]) -> Iterator[Places]:
    model = compile_file(path, MjcfSurvey(path), Notes())
    (run,) = open_source(str(path), settings=settings)
    labels = run.geometry.bodies.label
    bodies = [labels.index(name_of(model, "body", body)) for body in range(1, model.nbody)]
    for time in TIMES:
        run.advance(round(time / run.dt) - run.step_count)
        yield run.frame().poses[bodies, :3].astype(np.float64)


def print_line(label: str, ours: list[Places], theirs: list[Places]) -> None:
    apart = np.linalg.norm(np.subtract(ours, theirs), axis=-1).max(axis=-1)
    print(f"{label:<44}" + "".join(f"{1000.0 * distance:10.2f}" for distance in apart), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", metavar="FILE", type=Path, nargs="+")
    parser.add_argument("--set", metavar="NAME=VALUE", action="append", default=[])
    parser.add_argument("--ablate", action="store_true")
    arguments = parser.parse_args()
    settings = dict(text.split("=", 1) for text in arguments.set)
    print(f"{'mm apart, after':<44}" + "".join(f"{time:>8g} s" for time in TIMES))
    for path in arguments.files:
        ours, theirs = list(on_steel(path, settings)), list(on_mujoco(path, settings, as_written))
        print_line(f"{path.parent.name}/{path.name}", ours, theirs)
        if arguments.ablate:
            for change in (stiffened, stripped):
                changed = list(on_mujoco(path, settings, change))
                print_line(f"  Steel and MuJoCo {change.__name__}", ours, changed)
            print_line("  MuJoCo and MuJoCo stripped", theirs, changed)


if __name__ == "__main__":
    main()
