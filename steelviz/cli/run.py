"""Run a source with no window, and print its metrics."""

from __future__ import annotations

import argparse
import math
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from steelviz.cli.arguments import Parser, add_json, add_seconds, add_source
from steelviz.cli.exporting import add_steps, refuse_for_replay, steps_by
from steelviz.cli.loading import loading
from steelviz.cli.output import figure, print_json, print_table, warn
from steelviz.cli.outputs import check_outputs
from steelviz.formats.numbers import finite_or_none
from steelviz.sim.errors import InputError

if TYPE_CHECKING:
    from steelviz.analysis.breakpoints import Breakpoint
    from steelviz.cli.asked_signals import AskedSignals
    from steelviz.sim.data.frame import Frame, Stop
    from steelviz.sim.run import Run
    from steelviz.sim.stepping.samples import Extremes


def add_arguments(parser: Parser) -> None:
    add_source(parser, default_variants="all")
    add_seconds(parser)
    parser.add_argument("--record", metavar="OUT.json", help="also write a replay")
    add_steps(parser, of="the replay, the CSV or the export")
    parser.add_argument(
        "--signal",
        metavar="NAME",
        dest="signals",
        action="append",
        default=[],
        help="show this among the metrics, such as joint:knee:force; `steelviz signals` lists the "
        "names; repeatable",
    )
    parser.add_argument(
        "--export",
        metavar="OUT.csv|OUT.mcap",
        help="also write each --signal at every step; with none, the metrics",
    )
    parser.add_argument(
        "--save", metavar="OUT.steelviz", help="also save the runs, with their models and history"
    )
    parser.add_argument(
        "--break",
        metavar="EXPR",
        dest="breakpoints",
        action="append",
        default=[],
        help="stop, with exit status 1, at the step on which this holds: 'residual > 0.1', "
        "'overflow', 'penetration > 2 mm', 'speed(BODY) > 3', 'contact(BODY, BODY)' or "
        "'SIGNAL > 80'; repeatable",
    )
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--csv", action="store_true", help="print each sample of the metrics")
    add_json(formats)


def execute(arguments: argparse.Namespace, out: TextIO) -> int:
    with loading():
        from steelviz.analysis.tables import write_metrics_csv
        from steelviz.cli import asked_signals, stepping
        from steelviz.formats.replay import write_replay
        from steelviz.sources.robots.report import as_lines, as_records

    outputs = {"--save": arguments.save, "--record": arguments.record, "--export": arguments.export}
    check_outputs(arguments, outputs, out)
    _check(arguments)
    runs = stepping.open_runs(arguments, default_variants=None, history=arguments.save is not None)
    check_outputs(arguments, outputs, out, runs)
    names = asked_signals.follow(arguments.signals, runs)
    stops = [
        stepping.advance(run, steps_by(run, arguments.seconds), breakpoints=breakpoints)
        for run, breakpoints in zip(runs, _breakpoints(arguments.breakpoints, runs), strict=True)
    ]
    if arguments.save is not None:
        _save(arguments, runs)
    asked = asked_signals.read(names, runs, is_complete=not any(stops))
    if arguments.export is not None:
        asked_signals.export(arguments.export, asked, arguments.steps)
    if arguments.record is not None:
        write_replay(arguments.record, _frames(runs, asked), runs[0].scene, steps=arguments.steps)
    if arguments.json:
        variants = list(map(_summary, runs, stops, asked))
        report = as_records(stepping.import_report(runs[0]))
        print_json(out, {"scene": runs[0].scene.id, "variants": variants, "import_report": report})
    elif arguments.csv:
        write_metrics_csv(out, _frames(runs, asked), arguments.steps)
    else:
        print(runs[0].scene.title, file=out)
        for line in as_lines(stepping.import_report(runs[0])):
            print(f"  {line}", file=out)
        for run, signals in zip(runs, asked, strict=True):
            _print_summary(out, run, signals)
    return stepping.conclude(runs, stops)


def _check(arguments: argparse.Namespace) -> None:
    """Refuse the flags that can be seen to be wrong before the run."""
    from steelviz.formats.saved import SUFFIX
    from steelviz.formats.signal_files import check_suffix

    if arguments.save is not None and Path(arguments.save).suffix.lower() != SUFFIX:
        raise InputError(f"cannot write {arguments.save!r}: its name must end in {SUFFIX}")
    if arguments.export is not None:
        check_suffix(arguments.export)
    if arguments.steps and arguments.record is arguments.export is None and not arguments.csv:
        raise InputError(
            "--steps picks what --record, --export or --csv holds; --seconds shortens the run"
        )
    refuse_for_replay(
        arguments.source,
        {
            "--save": arguments.save,
            "--break": arguments.breakpoints,
            "--engine": arguments.engine,
            "--signal": arguments.signals,
            "--export": arguments.export,
        },
    )


def _save(arguments: argparse.Namespace, runs: list[Run]) -> None:
    """Save the runs. In the file that they came from, its other variants and work are kept."""
    from steelviz.formats.outputs import is_same_file
    from steelviz.formats.saved import save_snapshots, snapshot
    from steelviz.formats.saved.merging import runs_with_more_work, with_unopened

    shots = [snapshot(run) for run in runs]
    source, variants, device = arguments.source, arguments.variants, arguments.device
    kept = []
    if is_same_file(arguments.save, source):
        if any(run.origin is not None for run in runs):
            kept = runs_with_more_work(source, variants, shots, device)
        if variants:
            shots = with_unopened(source, variants, shots, device)
    save_snapshots(arguments.save, shots + kept)
    for variant in range(len(shots), len(shots) + len(kept)):
        warn(f"the run from before is kept as variant {variant}, since the new one lacks its work")


def _breakpoints(texts: list[str], runs: list[Run]) -> list[list[Breakpoint]]:
    """Parse the breakpoints for each run. Variants differ, so a breakpoint may fit only some."""
    from steelviz.analysis.breakpoints import parse_breakpoint

    breakpoints: list[list[Breakpoint]] = [[] for _ in runs]
    for text in texts:
        refusals = []
        for run, own in zip(runs, breakpoints, strict=True):
            try:
                own.append(parse_breakpoint(text, run))
            except InputError as error:
                refusals.append((run, error))
        if len(refusals) == len(runs):
            raise refusals[0][1]
        for run, refusal in refusals:
            warn(f"{run.label!r} {refusal}")
    return breakpoints


def _frames(runs: list[Run], asked: list[AskedSignals]) -> list[Frame]:
    """The runs' frames, with the samples up to where --seconds or --break has stopped each."""
    from steelviz.formats.replay.joining import samples_by_model, with_every_body
    from steelviz.formats.replay.recording import ReplayFrame

    frames = [run.frame() for run in runs]
    for index, (run, frame) in enumerate(zip(runs, frames, strict=True)):
        if isinstance(frame, ReplayFrame):
            frames[index] = replace(frame, recording=frame.recording.between(0.0, frame.time))
            continue
        among = asked[index].among
        so_far = replace(frame, samples=among(run.simulation.recorder.until(run.time).samples()))
        models = [m._replace(samples=among(m.samples)) for m in samples_by_model(run, run.time)]
        frames[index] = with_every_body(so_far, models)
        if start := next(iter(frame.samples.time), 0.0):
            warn(
                f"{frame.label!r} outgrew the memory for samples: its replay starts at {start:g} s"
            )
    return frames


def _extremes(run: Run, signals: AskedSignals) -> Mapping[str, Extremes]:
    """Return the extremes up to the run's present step. A saved run may have steps beyond it."""
    own = run.simulation.extremes(so_far=True) if run.capabilities.has_model else run.extremes()
    return {**own, **signals.extremes()}


def _summary(run: Run, stop: Stop | None, signals: AskedSignals) -> dict[str, Any]:
    from steelviz.cli import stepping
    from steelviz.sources.replays import ReplayRun

    metrics = {
        name: {
            key: value if key.endswith("_world") else finite_or_none(value)
            for key, value in asdict(extremes).items()
            if value is not None
        }
        for name, extremes in _extremes(run, signals).items()
    }
    frame, helpers = run.frame(), stepping.helper_bodies(run)
    labels, is_replay = frame.geometry.bodies.label, not run.capabilities.has_model
    if isinstance(run, ReplayRun):
        labels = run.replay_steps.recording.body_labels  # without its particles
    return {
        "label": frame.label,
        "engine": None if is_replay else run.engine,
        "steps": frame.step,
        "time": frame.time,
        "total_mass": None if is_replay else finite_or_none(frame.mass.sum(dtype=float)),
        "overflow": frame.overflow,
        "metrics": metrics,
        "bodies": {
            label: [finite_or_none(number) for number in frame.poses[body]]
            for body, label in enumerate(labels)
            if body not in helpers
        },
        "notes": list(run.notes),
        "stopped": stepping.stop_record(stop),
    }


def _print_summary(out: TextIO, run: Run, signals: AskedSignals) -> None:
    print(f"\n{run.label}  ({run.step_count} steps, {run.time:.4g} s)", file=out)
    units = {**run.frame().samples.units, **signals.units}
    lines = [
        (
            name,
            *(_cell(each.first), _cell(each.last)),
            *(_cell(each.min, each.min_world), _cell(each.max, each.max_world)),
            units[name],
        )
        for name, each in _extremes(run, signals).items()
    ]
    if lines:
        print_table(out, [("metric", "first", "last", "min", "max", "unit"), *lines], "<>>>><")


def _cell(value: float, world: int | None = None) -> str:
    if math.isnan(value):  # it was not measured
        return "-"
    return figure(value) if world is None else f"{figure(value)} in world {world}"
