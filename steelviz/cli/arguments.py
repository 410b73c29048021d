"""The flags that commands share, and a parser whose errors are one line."""

import argparse
import difflib
import itertools
import math
import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn

from steelviz.formats.suffixes import ROBOTS, SAVED_RUN, XACRO
from steelviz.sim.engines.registry import ENGINES
from steelviz.sim.errors import InputError
from steelviz_solver.threads.count import MOST_THREADS, VARIABLE

_ROBOT_SWITCHES = {
    "free_base": "let a robot's fixed base move",
    "hold_pose": "drive a robot's joints to stay as they start",
}


class Parser(argparse.ArgumentParser):
    always_passes_on = False  # what follows "--", whatever was named before it

    def __init__(self, prog: str, description: str | None, epilog: str | None = None) -> None:
        super().__init__(
            prog=prog,
            description=description,
            epilog=epilog,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,  # or a new flag could change what a short form means
        )

    def error(self, message: str) -> NoReturn:
        raise InputError(" ".join(message.split()))

    def read(self, argv: Sequence[str]) -> argparse.Namespace:
        """Parse the arguments. Those after "--" are a script's own, if one was named before it.

        A xacro's are NAME:=VALUE, as in ROS, and need no "--".
        """
        own = list(itertools.takewhile("--".__ne__, argv))
        names_script = self.always_passes_on or any(w.lower().endswith((".py", XACRO)) for w in own)
        argv, rest = (own, list(argv[len(own) + 1 :])) if names_script else (argv, [])
        self.set_defaults(script_arguments=rest)
        try:
            arguments, unknown = self.parse_known_args(argv)
        except InputError:  # a required flag is missing where it is misspelt
            flags = (word.partition("=")[0] for word in own if word.startswith("--"))
            if not (unknown := [f for f in flags if f not in self._option_string_actions]):
                raise
        if of_xacro := [word for word in unknown if ":=" in word and not word.startswith("-")]:
            arguments.script_arguments = [*of_xacro, *rest]
            unknown = [word for word in unknown if word not in of_xacro]
        if unknown:
            hint = nearest(unknown[0].partition("=")[0], self._option_string_actions, cutoff=0.75)
            self.error(f"{unknown[0]!r} is not expected here{hint or f'; see {self.prog} --help'}")
        return arguments

    def _check_value(self, action: argparse.Action, value: Any) -> None:
        try:
            super()._check_value(action, value)
        except argparse.ArgumentError as error:
            hint = nearest(str(value).lower(), map(str, action.choices or ()), cutoff=0.6)
            self.error(f"{error}{hint}")


def nearest(word: str, known: Iterable[str], cutoff: float) -> str:
    """Return a suggestion of the nearest known word, to append to an error message, or ""."""
    return "".join(
        f"; did you mean {near!r}?" for near in difflib.get_close_matches(word, known, 1, cutoff)
    )


def is_folder_source(source: str) -> bool:
    """Whether a source is a folder of incidents. A scene's id, or a file's ending, comes first."""
    if not os.path.isdir(source) or source.lower().endswith((*ROBOTS, SAVED_RUN, ".py", ".json")):  # noqa: PTH112
        return False
    from steelviz.workbench.gallery import is_built_in

    return not is_built_in(source)


def add_source(parser: Parser, default_variants: str, optional: bool = False) -> None:
    parser.add_argument(
        "source",
        metavar="SOURCE",
        nargs="?" if optional else None,
        help="a scene's id, from `steelviz list`, or a .py, .urdf, .xacro, .xml, .usd*, .json or "
        ".steelviz file; a script's own arguments follow --, and a xacro's are NAME:=VALUE",
    )
    parser.add_argument(
        "--variant",
        metavar="N",
        dest="variants",
        type=whole_number(0),
        action="append",
        help=f"a variant, counted from 0 (default: {default_variants})",
    )
    parser.add_argument(
        "--set",
        metavar="NAME=VALUE",
        dest="settings",
        type=assignment,
        action="append",
        default=[],
        help="a solver option, dt, rigid_contact_max, contact_matching, a control of the scene, "
        "or an edit of the model such as joint:knee:armature; repeatable",
    )
    for control, text in _ROBOT_SWITCHES.items():
        parser.add_argument(
            f"--{control.replace('_', '-')}",
            dest="settings",
            action="append_const",
            const=(control, "true"),
            help=text,
        )
    parser.add_argument(
        "--controller",
        metavar="FILE",
        help="put a controller in the loop: a .py file, a policy's .yaml or .onnx, "
        "or a .csv of targets over time",
    )
    parser.add_argument(
        "--engine",
        choices=tuple(ENGINES),
        help="whose solver steps (default: a script's or a saved run's own, else steelviz)",
    )
    parser.add_argument(
        "--device",
        help="a Warp device, such as cpu or cuda:0 (default: a GPU for a script or many worlds)",
    )
    add_threads(parser)


def add_threads(parser: Parser) -> None:
    parser.add_argument(
        "--threads",
        metavar="N",
        type=whole_number(1, MOST_THREADS),
        help="the most cores to use for worlds and trials; results do not depend on it "
        f"(default: {VARIABLE}, or all that the process may use)",
    )


def add_seconds(parser: Parser) -> None:
    parser.add_argument(
        "--seconds", metavar="S", type=_seconds, help="the time to simulate (default: the scene's)"
    )


def add_rerun(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument(
        "--rerun",
        action="store_true",
        help="run a script again for each trial, in a new process, and once with no change",
    )


def add_json(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON document")


def whole_number(low: int, high: int = 2**31 - 1) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not (text.isascii() and text.isdigit() and low <= float(text) <= high):
            raise argparse.ArgumentTypeError(
                f"must be a whole number from {low} to {high}, not {text!r}"
            )
        return int(text)

    return read


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0.0 <= seconds <= 1e6:
        raise argparse.ArgumentTypeError(f"must be a number from 0 to 1000000, not {text!r}")
    return seconds


def assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.rpartition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"must be NAME=VALUE, not {text!r}")
    return name.strip(), value
