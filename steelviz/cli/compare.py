"""Say where two engines or two files part, and rank the causes, each of which is tried."""

from __future__ import annotations

import argparse
import math
from typing import TYPE_CHECKING, Any, TextIO

from steelviz.cli.arguments import Parser, add_json, add_seconds, add_source, assignment, nearest
from steelviz.cli.loading import loading
from steelviz.cli.output import ExitStatus, print_json, print_table, warn
from steelviz.sim.engines.registry import ENGINES
from steelviz.sim.errors import InputError, printable

if TYPE_CHECKING:
    from steelviz.analysis.compare.results import Cause, Changes, Comparison
    from steelviz.analysis.compare.sides import Side
    from steelviz.sim.run import Run

_MOST_LINES = 40  # of the models' table; --json has them all
_MOST_POINTS = 200  # of the distance over time, in JSON


def add_arguments(parser: Parser) -> None:
    add_source(parser, default_variants="the first; give it twice to compare two variants")
    parser.add_argument("other", metavar="OTHER", nargs="?", help="a second source")
    parser.add_argument(
        "--engines", metavar="A,B", type=_engines, help=f"two of {', '.join(ENGINES)}"
    )
    for side in ("first", "second"):
        parser.add_argument(
            f"--set-{side}",
            metavar="NAME=VALUE",
            type=assignment,
            action="append",
            default=[],
            help=f"as --set, for the {side} side alone",
        )
    parser.add_argument(
        "--map",
        metavar="FIRST=SECOND",
        type=assignment,
        action="append",
        default=[],
        help="the labels of one body or joint in the two models; repeatable",
    )
    parser.add_argument(
        "--no-causes", action="store_true", help="compare the models and the motion only"
    )
    add_seconds(parser)
    add_json(parser)


def execute(arguments: argparse.Namespace, out: TextIO) -> int:
    with loading():
        from tqdm import tqdm

        from steelviz.analysis.compare.comparing import compare

    first, second = _open_sides(arguments)
    bar_format = "{l_bar}{bar}| {elapsed}"
    with tqdm(desc="Loading kernels", bar_format=bar_format, disable=None, leave=False) as bar:

        def show(what: str, done: int, total: int) -> None:
            bar.desc, bar.total = printable(what), total
            bar.update(done - bar.n)

        names, causes = dict(arguments.map), not arguments.no_causes
        result = compare(first, second, arguments.seconds, names, causes=causes, progress=show)
    if arguments.json:
        print_json(out, _document(result))
    else:
        _print(out, result)
    for note in result.notes:
        warn(note)
    return ExitStatus.STOPPED if result.stopped else ExitStatus.OK


def _engines(text: str) -> tuple[str, str]:
    names = [name.strip() for name in text.split(",")]
    if len(names) != 2:
        raise argparse.ArgumentTypeError(f"must be two engines, as A,B, not {text!r}")
    for name in names:
        if name not in ENGINES:
            hint = nearest(name.lower(), ENGINES, 0.6) or f"; there are {', '.join(ENGINES)}"
            raise argparse.ArgumentTypeError(f"there is no engine {name!r}{hint}")
    return names[0], names[1]


def _open_sides(arguments: argparse.Namespace) -> tuple[Side, Side]:
    """One source is opened once, so that a script runs once."""
    from steelviz.analysis.compare.sides import Side
    from steelviz.cli import stepping
    from steelviz.sim.settings.options import parse_settings
    from steelviz.sources.opening import check_source
    from steelviz.sources.replays import refuse_replay

    if ":=" in (arguments.other or ""):  # it is a xacro's argument
        arguments.script_arguments.insert(0, arguments.other)
        arguments.other = None
    variants, alone = arguments.variants or [0], (arguments.set_first, arguments.set_second)
    if arguments.engines and arguments.engine:
        raise InputError("--engine is for both sides, so it cannot go with --engines")
    if len(variants) > 2:
        raise InputError("compare takes two variants at most")
    if not (arguments.other or arguments.engines or variants[1:] or any(alone)):
        raise InputError("compare needs a second source, or --engines A,B")
    sources = arguments.source, arguments.other or arguments.source
    engines = arguments.engines or (arguments.engine,) * 2
    for source in sources:
        refuse_replay(source, "compare")
        check_source(source, None, {}, arguments.device, controller=arguments.controller)
    shared, own = _split(dict(arguments.settings), engines, arguments.device)
    runs: list[Run] = []
    for source, variant, engine in zip(sources, (variants * 2)[:2], engines, strict=True):
        changes = {"source": source, "variants": [variant], "engine": engine}
        one = argparse.Namespace(**vars(arguments) | changes | {"settings": shared.items()})
        is_again = runs and not (arguments.other or variants[1:])
        runs.append(runs[0] if is_again else stepping.open_runs(one, None)[0])
    first, second = (
        Side(
            run,
            parse_settings(run.spec.on(engine or run.engine).options, {**ours, **dict(more)}),
            engine,
        )
        for run, engine, ours, more in zip(runs, engines, own, alone, strict=True)
    )
    return first, second


def _split(
    settings: dict[str, str], engines: tuple[str | None, str | None], device: str | None
) -> tuple[dict[str, str], list[dict[str, str]]]:
    """Return the settings for both sides, and for each the options that its engine has."""
    from steelviz.sim.engines.device import find_device
    from steelviz.sim.engines.engine import engine_kind

    known = [engine_kind(name, find_device(device)).options if name else {} for name in engines]
    own = [{name: text for name, text in settings.items() if name in options} for options in known]
    return {name: text for name, text in settings.items() if name not in own[0] | own[1]}, own


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _document(result: Comparison) -> dict[str, Any]:
    parting, error = result.parting, result.step_error
    count = len(result.time)
    shown = [*range(0, count - 1, math.ceil(count / _MOST_POINTS)), count - 1]
    return {
        "sides": list(result.labels),
        "distance": {"max": float(result.distance.max()), "last": float(result.distance[-1])},
        "noise_floor": result.noise_floor,
        "parting": parting and {"step": parting.step, "time": parting.time, "body": parting.body},
        "judged": {
            "time": float(result.time[result.judged - 1]),
            "distance": result.judged_distance,
        },
        "step_error": error and error._asdict(),
        "causes": list(map(_cause, result.causes)),
        "ruled_out": list(map(_cause, result.ruled_out)),
        "unexplained": {
            "distance": result.unexplained,
            "settings": list(map(dict, result.together)),
            "untried": list(result.untried),
        },
        "model_differences": [
            line._asdict() | {"values": list(map(_finite, line.values))}
            for line in result.model_differences
        ],
        "over_time": {
            name: getattr(result, name)[shown].tolist() for name in ("time", "distance", "noise")
        },
        "notes": list(result.notes),
    }


def _cause(cause: Cause) -> dict[str, Any]:
    return {
        "code": cause.code,
        "message": cause.message,
        "distance_without": _finite(cause.distance_without),
        "needed": cause.is_needed,
        "step_error_without": cause.step_error_without,
        "settings": list(map(dict, cause.settings)),
    }


def _print(out: TextIO, result: Comparison) -> None:
    from steelviz.analysis.compare.results import length_text

    print(f"{result.introduction}\n", file=out)
    if differences := result.model_differences:
        print("The models differ:", file=out)
        lines = [(line.name, line.field, *line.texts) for line in differences[:_MOST_LINES]]
        print_table(out, [("name", "field", "first", "second"), *lines], "<<<<")
        if more := differences[_MOST_LINES:]:
            print(f"  and {len(more):,} more, which --json lists", file=out)
    else:
        print("The models are the same.", file=out)
    print("", *result.motion, sep="\n", file=out)
    if not result.is_ranked:
        return
    print("\nCauses, each tried by itself:" if result.causes else "", file=out)
    for number, cause in enumerate(result.causes, start=1):
        print(f"{number:3}. {cause.code}: {cause.message}", file=out)
        print(f"     {result.effect(cause)}", file=out)
        _print_settings(out, cause.settings)
    if result.ruled_out:
        print("\nTried, and no cause:", file=out)
        tried = [(length_text(each.distance_without), each.message) for each in result.ruled_out]
        print_table(out, tried, "><")
    left, *untried = result.remainder
    print(f"\n{left}", file=out)
    if not result.causes or result.together != result.causes[0].settings:
        _print_settings(out, result.together)
    for line in untried:
        print(line, file=out)


def _print_settings(out: TextIO, changes: Changes) -> None:
    from steelviz.analysis.compare.results import as_flags

    for side, settings in zip(("first", "second"), changes, strict=True):
        if settings:
            print(f"     on the {side}: {as_flags(settings)}", file=out)
