"""Opens the robot files of public packages, and holds each start against the file's own tool.

    python benchmarks/survey.py [PACKAGE...] [--match TEXT] [--folder FOLDER] [--json FILE]

It installs the packages, without their dependencies, into a folder of its own. A file counts if its
own tool opens it. Both then run it for 0.1 s with no controls. The start is calm if our fastest
body is no faster than twice the tool's, plus the 1 m/s of a fall in that time.

Whatever the import report lists as not carried over is a loss of physics, unless
`survey_losses.py` knows it to be none.
"""

import argparse
import json
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass, field
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import platformdirs
from survey_losses import kind_of_loss
from survey_tools import SECONDS, start_in_own_tool

from steelviz.sim.errors import InputError
from steelviz.sources.opening import open_source
from steelviz.sources.robots.report import Kind

_FALL = 1.0  # m/s


@dataclass(frozen=True)
class Package:
    requirement: str  # empty for Newton, which is installed already
    folder: str
    patterns: tuple[str, ...]


PACKAGES = {
    "gymnasium": Package("gymnasium==1.4.0", "gymnasium/envs/mujoco/assets", ("*.xml",)),
    "gymnasium-robotics": Package(
        "gymnasium-robotics==1.4.2",
        "gymnasium_robotics/envs",
        ("assets/*/*.xml", "assets/kitchen_franka/*/*.xml", "multiagent_mujoco/assets/*.xml"),
    ),
    "dm_control": Package(
        "dm-control==1.0.54",
        "dm_control",
        ("suite/*.xml", "third_party/*/*.xml", "locomotion/*/assets/*.xml", "entities/**/*.xml"),
    ),
    "mjlab": Package("mjlab==1.6.1", "mjlab", ("**/*.xml",)),
    "myo-sim": Package("myo-sim==0.2.5", "myo_sim/models/legacy", ("*/*.xml",)),
    "pybullet": Package("pybullet==3.2.7", "pybullet_data", ("*.urdf", "*/*.urdf", "mjcf/*.xml")),
    "example-robot-data": Package(
        "example-robot-data==6.0.0", "cmeel.prefix/share/example-robot-data/robots", ("**/*.urdf",)
    ),
    "rtb-data": Package("rtb-data==2.0.0", "rtbdata/xacro", ("**/*.xacro", "**/*.urdf")),
    "newton": Package("", "examples/assets", ("*.xml", "*.urdf", "*.usd", "*.usda")),
}


@dataclass
class Outcome:
    package: str
    file: str
    tool: str
    own_speed: float  # m/s
    speed: float | None = None
    refusal: str = ""
    losses: list[str] = field(default_factory=list)

    @property
    def is_calm(self) -> bool:
        return self.speed is not None and self.speed <= 2.0 * self.own_speed + _FALL

    @property
    def keeps_physics(self) -> bool:
        return not self.refusal and all(map(kind_of_loss, self.losses))


def install(package: Package, folder: Path) -> Path:
    if not package.requirement:
        return Path(find_spec("newton").origin).parent / package.folder
    if not (folder / package.folder).is_dir():
        options = ["--quiet", "--no-deps", "--only-binary", ":all:", "--target", str(folder)]
        pip = [sys.executable, "-m", "pip", "install"]
        subprocess.run([*pip, *options, package.requirement], check=True)
    return folder / package.folder


def try_file(package: str, root: Path, path: Path, folder: Path) -> Outcome | None:
    sys.path.append(str(folder))  # for PyBullet
    if (own := start_in_own_tool(path, package)) is None:
        return None
    outcome = Outcome(package, str(path.relative_to(root)), *own)
    try:
        (run,) = open_source(str(path), device="cpu")
    except InputError as error:
        outcome.refusal = str(error)
        return outcome
    speeds = [0.0]
    for _ in range(max(round(SECONDS / run.dt), 1)):
        run.advance()
        frame = run.frame()
        speeds.extend(np.linalg.norm(frame.velocities[frame.mass > 0.0, :3], axis=1))
    if run.stopped is None and not run.overflow:
        outcome.speed = float(np.max(speeds))
    report = run.scene.robot.report(run.settings)
    outcome.losses = [note.text for note in report if note.kind is Kind.LOST]
    return outcome


def survey(names: list[str], match: str, folder: Path, jobs: int) -> Iterator[Outcome]:
    if names != ["newton"]:  # every other package may need PyBullet
        install(PACKAGES["pybullet"], folder)
    tasks = []
    for name in names:
        root = install(PACKAGES[name], folder)
        paths = sorted({path for pattern in PACKAGES[name].patterns for path in root.glob(pattern)})
        tasks += [(name, root, path, folder) for path in paths if match in str(path)]
    with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
        for task in [pool.submit(try_file, *arguments) for arguments in tasks]:
            if outcome := task.result():
                yield outcome


def print_table(outcomes: list[Outcome]) -> None:
    print(
        "\n| package | files | open here | start calmly | keep all physics | list something else |"
    )
    print("|---|--:|--:|--:|--:|--:|")
    for name in [*dict.fromkeys(outcome.package for outcome in outcomes), "all"]:
        chosen = [outcome for outcome in outcomes if name in (outcome.package, "all")]
        marks = [
            (1, not o.refusal, o.is_calm, o.keeps_physics, any(map(kind_of_loss, o.losses)))
            for o in chosen
        ]
        print(f"| {name} | {' | '.join(map(str, np.sum(marks, axis=0)))} |")
    print("\nNot carried over, with the number of files:")
    for text, count in Counter(text for each in outcomes for text in each.losses).most_common():
        print(f"{count:4} {kind_of_loss(text) or 'PHYSICS'}: {text}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("packages", metavar="PACKAGE", nargs="*", help=", ".join(PACKAGES))
    parser.add_argument("--match", default="", help="only the files with this in their path")
    cache = platformdirs.user_cache_path("steelviz") / "survey"
    parser.add_argument("--folder", type=Path, default=cache, help="where the packages go")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--json", type=Path, help="write each file's outcome there")
    arguments = parser.parse_args()
    names, outcomes = arguments.packages or list(PACKAGES), []
    for outcome in survey(names, arguments.match, arguments.folder, arguments.jobs):
        outcomes.append(outcome)
        ours = "stops or overflows" if outcome.speed is None else f"{outcome.speed:.2f} m/s"
        speeds = f"{ours}, and {outcome.own_speed:.2f} m/s in {outcome.tool}"
        mark = "" if outcome.is_calm and outcome.keeps_physics else "FAILS "
        print(f"{mark}{outcome.package} {outcome.file}: {outcome.refusal or speeds}", flush=True)
    print_table(outcomes)
    if arguments.json:
        arguments.json.write_text(json.dumps(list(map(asdict, outcomes)), indent=1))
    return int(not all(outcome.is_calm and outcome.keeps_physics for outcome in outcomes))


if __name__ == "__main__":
    sys.exit(main())
