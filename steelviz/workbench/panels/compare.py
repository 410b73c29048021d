"""The comparison of the focused variant with another: what with, the result, and Apply."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from steelviz.analysis.compare.results import (
    LEAST_SHARE,
    Changes,
    Comparison,
    Curve,
    as_flags,
    length_text,
)
from steelviz.protocol.commands.compare import CompareFile, CompareRuns
from steelviz.protocol.commands.playback import ForkRun, PlayUpTo
from steelviz.protocol.state import VariantState
from steelviz.render.palette import to_hex, variant_color
from steelviz.sim.engines.registry import ENGINES
from steelviz.sim.errors import InputError
from steelviz.workbench.panels.background_task import BackgroundTask
from steelviz.workbench.panels.plots import chart
from steelviz.workbench.workbench import Workbench

_GREY = "#748094"
_MOST_POINTS = 2000


class Rival(NamedTuple):
    """What the focused variant can be compared with: another, or an engine that is not yet open."""

    title: str
    key: int | None = None
    engine: str | None = None  # if it is another than the focused variant's


class CauseLine(NamedTuple):
    """A line of the table."""

    text: str
    distance: float
    settings: Changes
    curve: Curve | None = None
    is_cause: bool = True


class CompareTask(BackgroundTask[Comparison]):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.refusal = ""  # why what was typed cannot be asked for
        self.applied: Changes | None = None  # the last settings that the user has applied
        self._keys: tuple[int | None, int | None] = (None, None)  # a file has none

    @property
    def rivals(self) -> list[Rival]:
        """Its own parent and forks come first, the newest first."""
        bench, variants = self.bench, self.bench.snapshot.variants
        if (focused := bench.variant) is None:
            return []
        family = [variants[index] for index in reversed(bench.ghosts)]
        kin = [v for v in family if v.fork or focused.fork]
        others = [v for v in dict.fromkeys([*kin, *variants]) if v is not focused]
        shown = {focused.engine, *(v.engine for v in kin)}
        engines = [
            Rival(f"{entry.title}, as a new ghost", engine=name)
            for name, entry in reversed(ENGINES.items())
            if name not in shown
        ]
        rivals = [_rival(v, focused) for v in others if v.capabilities.has_model]
        near = sum(v is not focused for v in kin)
        return [*rivals[:near], *engines, *rivals[near:]]

    def start(self, rival: Rival, seconds: str, names: str) -> None:
        """`seconds` and `names` are texts as typed."""
        if (focused := self.bench.variant) is None or (asked := self._read(seconds, names)) is None:
            return
        key = focused.key

        def begin(_: None = None) -> None:
            variants = self.bench.snapshot.variants
            other = variants[-1].key if rival.key is None else rival.key
            first, second = sorted((key, other), key=lambda k: self.bench.snapshot.index_of(k) or 0)
            self._keys = first, second
            self._begin(CompareRuns(first, second, *asked))

        if rival.key is None:
            start = 0 if focused.capabilities.has_code else focused.frame.timeline.first
            self.bench.send(ForkRun(key, start, {}, rival.engine)).then(begin)
        else:
            begin()

    def start_with_file(self, path: str, seconds: str, names: str) -> None:
        """The file is the first side, so that the open variant gets the settings of a cause."""
        if (asked := self._read(seconds, names)) is not None:
            controller = self.bench.request.controller if self.bench.request else None
            self._keys = None, self.bench.key
            self._begin(CompareFile(self.bench.key, path, controller, *asked))

    def can_apply(self, settings: Changes) -> bool:
        sides = zip(self._indices, settings, strict=True)
        return any(settings) and all(index is not None for index, own in sides if own)

    def has(self, settings: Changes) -> bool:
        """Whether the sides have these settings now."""
        sides = zip(self._indices, settings, strict=True)
        return self.can_apply(settings) and all(
            own.items() <= self.bench.snapshot.variants[index].frame.settings.items()
            for index, own in sides
            if index is not None
        )

    def apply(self, settings: Changes, then: Callable[[], object]) -> None:
        """Run each side again from its start with these settings. Undo takes them back.

        `then` is called once they are in, with the focus on the last side that they change.
        """
        if not self.can_apply(settings):
            return
        is_new, reply = not self.has(settings), None
        for index, own in zip(self._indices, settings, strict=True):
            if index is not None and own:
                self.bench.set_focus(index)
                reply = self.bench.editor.use_trial(index, own) if is_new else None
        self.applied = settings
        if reply is None:
            then()
        else:
            reply.then(lambda _: then())

    def go_to_parting(self) -> None:
        """Stand on the step at which the two part, with the body selected."""
        parting, bench = self.result and self.result.parting, self.bench
        side = next((side for side in (0, 1) if self._indices[side] is not None), None)
        if parting and side is not None and (index := self._indices[side]) is not None:
            variant = bench.snapshot.variants[index]
            labels = variant.frame.geometry.bodies.label
            bench.send(PlayUpTo(variant.key, parting.steps[side] + 1))
            body = labels.index(parting.body) if parting.body in labels else None
            bench.go_to(parting.steps[side], index, body)

    @property
    def _indices(self) -> list[int | None]:
        return [self.bench.snapshot.index_of(key) for key in self._keys]

    def _read(self, seconds: str, names: str) -> tuple[float | None, Mapping[str, str]] | None:
        try:
            asked = _seconds(seconds), _names(names)
        except InputError as error:
            self.refusal = str(error)
            return None
        self.refusal, self.applied = "", None
        return asked


def lines_of(result: Comparison) -> list[CauseLine]:
    """Return the causes, all of them together where that does more, and what was ruled out.

    They come first together if none of them does half as much alone.
    """
    causes, others = (
        [CauseLine(c.message, c.distance_without, c.settings, c.curve, is_cause) for c in own]
        for own, is_cause in ((result.causes, True), (result.ruled_out, False))
    )
    if any(result.together) and all(line.settings != result.together for line in causes):
        text = f"Together: {result.needed}."
        line = CauseLine(text, result.unexplained, result.together, result.together_curve)
        alone = max((result.share_gone(each.distance) for each in causes), default=0.0)
        causes.insert(0 if alone < 0.5 * result.share_gone(line.distance) else len(causes), line)
    return causes + others


def flags_of(settings: Changes) -> str:
    """Return the flags for a command line. Those of two sides that differ get a line each."""
    return "\n".join(dict.fromkeys(as_flags(own) for own in settings if own))


def summary(result: Comparison) -> str:
    apart, noise = length_text(result.judged_distance), length_text(result.noise_floor)
    if result.judged < len(result.time):
        until = result.time[result.judged - 1]
        return f"{result.motion[0]} {apart} apart by {until:.3g} s; then noise."
    return f"{result.motion[0]} Up to {apart} apart; noise {noise}."


def report(result: Comparison) -> list[str]:
    """Return all that was found, as paragraphs."""
    lines = [" ".join([result.introduction, *result.motion])]
    for number, cause in enumerate(result.causes, start=1):
        sides = zip(result.labels, cause.settings, strict=True)
        flags = "".join(f"\nOn {label}: {as_flags(own)}" for label, own in sides if own)
        lines.append(f"{number}. {cause.message} {result.effect(cause)}{flags}")
    return [*lines, *result.remainder, *result.notes]


def cells_of(result: Comparison, line: CauseLine) -> tuple[str, str, str]:
    share = result.share_gone(line.distance)
    return line.text, length_text(line.distance), f"{share:.0%}" if share > LEAST_SHARE else "none"


def explanation(result: Comparison, line: CauseLine) -> str:
    """Return a line's whole sentence, with what taking it out did."""
    tried = (*result.causes, *result.ruled_out)
    if cause := next((each for each in tried if each.message == line.text), None):
        return f"{line.text} {result.effect(cause)}"
    return f"{line.text} Without these they are {length_text(line.distance)} apart."


def distance_chart(result: Comparison, line: CauseLine | None) -> chart.Chart:
    """It ends at twice the judged span, which a long run would squeeze out of sight."""

    def curve(name: str, color: str, values: Curve, stroke: chart.Stroke) -> chart.Curve:
        values = values[: 2 * result.judged]
        shown = np.flatnonzero(np.isfinite(values))[:: len(values) // _MOST_POINTS + 1]
        return chart.Curve(name, color, result.time[shown], 1e3 * values[shown], stroke)

    curves = [curve("as it is", to_hex(variant_color(0)), result.distance, chart.Stroke.SOLID)]
    if line is not None and line.curve is not None:
        curves.append(curve("without", to_hex(variant_color(1)), line.curve, chart.Stroke.SOLID))
    curves.append(curve("noise", _GREY, result.noise, chart.Stroke.DASHED))
    return chart.Chart("Apart", "mm", curves)


def _rival(variant: VariantState, focused: VariantState) -> Rival:
    if variant.engine == focused.engine:
        return Rival(variant.title, variant.key)
    return Rival(f"{ENGINES[variant.engine].title}: {variant.title}", variant.key, variant.engine)


def _seconds(text: str) -> float | None:
    try:
        return float(text.replace(",", ".")) if text.strip() else None
    except ValueError:
        raise InputError(f"the seconds must be a number, not {text!r}") from None


def _names(text: str) -> dict[str, str]:
    pairs = [word.split("=") for word in re.split(r"[,;]", text) if word.strip()]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError(f"the labels must be FIRST=SECOND, with commas between, not {text!r}")
    return {first.strip(): second.strip() for first, second in pairs}
