"""Which plots there are, and what they show."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from psygnal import Signal

from steelviz.formats.replay.ghost import Ghost
from steelviz.protocol.commands.signals import ListPartSignals
from steelviz.protocol.sources import EMPTY_WORLD
from steelviz.sim.data.signals import LOW, SignalNode
from steelviz.workbench.files.plot_layout import MOST_PLOTS, MOST_SIGNALS, Layout, Plot, PlotMode
from steelviz.workbench.files.preferences import Preferences
from steelviz.workbench.observable import Observable
from steelviz.workbench.panels.plots.built_in import (
    RESIDUAL,
    ChartMaker,
    chart_makers,
    over_the_worlds,
)
from steelviz.workbench.panels.plots.chart import Chart, Span
from steelviz.workbench.panels.plots.feed import SignalFeed
from steelviz.workbench.panels.plots.figures import PlotFigure, make_figure
from steelviz.workbench.panels.plots.overlay import signal_chart
from steelviz.workbench.panels.plots.time_axis import TimeAxis
from steelviz.workbench.selection import Selection
from steelviz.workbench.workbench import Workbench

_AS_SIGNALS = {RESIDUAL: "residual", "Energy": "energy", "Penetration": "penetration"}
_OF_THE_JOINT = {"Joint position": "position", "Joint speed": "velocity"}


class PlotsModel(Observable):
    """The selected joint's plots come first. One that the user changes joins the layout."""

    added = Signal(Plot)  # the user has asked for this plot, and wants to see it

    def __init__(self, bench: Workbench, preferences: Preferences) -> None:
        self.makers: dict[str, ChartMaker] = {}  # of the built-in charts, by title
        self.layout: Layout = ()
        self.axis, self.feed = TimeAxis(), SignalFeed(bench)
        self._bench, self._preferences = bench, preferences
        self._listed: tuple[int, tuple[Ghost, ...]] = 0, ()  # the opening, and its ghosts
        self._selected: Layout = ()
        self._closed: set[Plot] = set()  # of the selected joint's
        bench.changed.connect(self._follow_bench)
        self.axis.changed.connect(self.notify)
        self.feed.changed.connect(self.notify)

    # What is shown

    @property
    def plots(self) -> Layout:
        own = [p for p in self._selected if p not in self._closed and p not in self.layout]
        return *own, *self.layout

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for plot in self.plots for name in plot.signals))

    @property
    def signals(self) -> list[str]:
        """What is plotted, by the names of its signals. The step time is none."""
        return list(dict.fromkeys(filter(None, map(self.signal_name, self.names))))

    @property
    def cursor(self) -> float | None:
        """The time that is shown, unless that is the end of a run in play."""
        variant, playing = self._bench.variant, self._bench.snapshot.playing
        if variant is None or (playing and variant.frame.step >= variant.reach):
            return None
        return variant.frame.time

    def signal_name(self, name: str) -> str | None:
        """Return what a breakpoint or an export calls a plotted signal or a built-in chart."""
        variant = self._bench.variant
        if variant is None or self._bench.snapshot.is_replay:
            return None
        if name not in self.makers or name in variant.frame.samples.units:
            return name
        joint = self._bench.selection.find_joint(variant, in_tree=True)
        if name in _OF_THE_JOINT and joint is not None:
            return f"joint:{variant.frame.geometry.joints.label[joint]}:{_OF_THE_JOINT[name]}"
        return _AS_SIGNALS.get(name)

    def read(self) -> bool:
        """Ask for new samples. Returns whether an answer is about to bring them."""
        bench, snapshot = self._bench, self._bench.snapshot
        names = list(dict.fromkeys(filter(None, map(self._fed_name, self.names))))
        variants = [snapshot.variants[index] for index in bench.ghosts]
        variants.sort(key=lambda each: each.key != bench.key)  # the past is filled in run by run
        return self.feed.follow(variants, names)

    def figures(self) -> tuple[Span, dict[Plot, PlotFigure]]:
        """Return the span of time that all plots show, and each plot."""
        variant = self._bench.snapshot.variants[self._bench.focus]
        charts = {name: self._chart(name) for name in self.names}
        ends = [float(c.x[-1]) for chart in charts.values() for c in chart.curves if len(c.x)]
        time = variant.frame.time
        span = self.axis.span(time, max([time, *ends]))
        return span, {
            plot: make_figure([charts[name] for name in plot.signals], plot.mode, span, time)
            for plot in self.plots
        }

    def list_signals(self, picked: Selection, offer: Callable[[list[SignalNode]], object]) -> None:
        """Call `offer` with the signals of a body or a row's, its joint and its contacts."""
        variant = self._bench.variant
        if variant is None or self._bench.snapshot.is_replay:
            return
        body, joint = picked.find_body(variant), picked.find_joint(variant)
        if place := picked.find_row(variant):
            pair = place.rows.bodies[place.index].tolist()
            body = body if body in pair else pair[0] if pair[0] >= 0 else pair[1]
        if body is None or body < 0:
            return
        rows = variant.frame.report.rows
        pairs = rows.bodies[(rows.contact >= 0) & (rows.bodies == body).any(axis=1)]
        touching = tuple(sorted(set(pairs.ravel().tolist()) - {body}))
        command = ListPartSignals(variant.key, body, -1 if joint is None else joint, touching)
        self._bench.send(command).then(lambda parts: parts and offer(parts))

    # What the user does

    def add(self, names: Sequence[str], after: Plot | None = None) -> None:
        """Give signals a plot of their own, by default the last."""
        plot, plots = Plot(tuple(names)[:MOST_SIGNALS]), list(self.layout)
        if plot not in self.plots:
            place = plots.index(after) + 1 if after in plots else 0 if after else len(plots)
            self._keep([*plots[:place], plot, *plots[place:]])
        self.added.emit(plot)

    def toggle(self, name: str) -> None:
        """Close a signal's own plot, or else give it one."""
        if (plot := Plot((name,))) in self.layout:
            self.close(plot)
        else:
            self.add([name])

    def join(self, plot: Plot, names: Sequence[str]) -> None:
        signals = tuple(dict.fromkeys([*plot.signals, *names]))
        if len(signals) > MOST_SIGNALS:
            self._bench.tell(f"A plot holds {MOST_SIGNALS} signals at most.")
        self._swap(plot, replace(plot, signals=signals[:MOST_SIGNALS]))

    def remove(self, plot: Plot, name: str) -> None:
        rest = tuple(other for other in plot.signals if other != name)
        self._swap(plot, *([replace(plot, signals=rest)] if rest else []))

    def close(self, plot: Plot) -> None:
        self._swap(plot)

    def pin(self, plot: Plot) -> None:
        """Keep a plot of the selected joint when the selection changes."""
        self._swap(plot, plot)

    def set_mode(self, plot: Plot, mode: PlotMode) -> None:
        self._swap(plot, replace(plot, mode=mode))

    def swap_axes(self, plot: Plot) -> None:
        self._swap(plot, replace(plot, signals=(*plot.signals[1:], plot.signals[0])))

    def split(self, plot: Plot) -> None:
        self._swap(plot, *(Plot((name,)) for name in self.parts(plot)))

    def parts(self, plot: Plot) -> Sequence[str]:
        """Return what a plot splits into: its signals, or the components of its only one."""
        series = self.feed.find(self._bench.key, plot.signals[0])
        if len(plot.signals) > 1 or series is None or isinstance(series, str):
            return plot.signals
        own = [c for c, world in zip(series.components, series.worlds, strict=True) if world > LOW]
        return own if 0 < len(own) <= MOST_SIGNALS else plot.signals

    def reset(self) -> None:
        """Go back to the plots that a source has at first."""
        self._preferences.keep_plots(self._source(), None)
        self.layout = self._first_layout()

    def _swap(self, old: Plot, *new: Plot) -> None:
        plots = list(self.layout)
        place = plots.index(old) if old in plots else 0
        plots[place : place + (old in plots)] = new
        self._closed.add(old)
        self._keep(plots)
        self.notify()

    def _keep(self, plots: Sequence[Plot]) -> None:
        if len(layout := tuple(dict.fromkeys(plots))) > MOST_PLOTS:
            self._bench.tell(f"There is room for {MOST_PLOTS} plots. Close one first.")
        elif layout != self.layout:
            self._preferences.keep_plots(self._source(), layout)
            self.layout = layout

    def _fed_name(self, name: str) -> str | None:
        """Return the signal to ask for. A frame has what a built-in chart shows of one world."""
        variant = self._bench.variant
        has_many = variant is not None and variant.frame.worlds is not None
        is_fed = name not in self.makers or (has_many and name != "Energy")
        return self.signal_name(name) if is_fed else None

    def _chart(self, name: str) -> Chart:
        bench, variants = self._bench, self._bench.snapshot.variants
        if (signal := self._fed_name(name)) is None:
            if name in self.makers:
                return self.makers[name](variants, bench.focus, bench.selection)
            return Chart(name, "", [], hint="This replay has no such metric.")
        found = {index: self.feed.find(variants[index].key, signal) for index in bench.ghosts}
        chart = signal_chart(signal, variants, found, bench.focus)
        if name not in self.makers or name in _OF_THE_JOINT:
            return chart
        whole = self.makers[name](variants, bench.focus, bench.selection)
        return over_the_worlds(whole, chart, bench.world is not None)

    def _follow_bench(self) -> None:
        snapshot = self._bench.snapshot
        if (selected := self._plots_of_the_selection()) != self._selected:
            self._selected, self._closed = selected, set()
        if (snapshot.opening, snapshot.ghosts) != self._listed:
            self._listed = snapshot.opening, snapshot.ghosts
            with self.batch():
                self.makers = chart_makers(snapshot.variants, snapshot.ghosts)
                self.layout = self._preferences.now.plots.get(self._source(), self._first_layout())
                self.axis.held = None

    def _first_layout(self) -> Layout:
        titles = list(self.makers)
        has_residuals = all(v.frame.timeline.has_residuals for v in self._bench.snapshot.variants)
        second = RESIDUAL if has_residuals else "Penetration"
        first = titles[:2] if self._bench.snapshot.is_replay else [*titles[:1], second]
        return tuple(Plot((title,)) for title in dict.fromkeys(first))

    def _plots_of_the_selection(self) -> Layout:
        variant, selection = self._bench.variant, self._bench.selection
        if variant is None or self._bench.snapshot.is_replay:
            return ()
        if selection.row is not None and selection.body is None and selection.joint is None:
            place = selection.find_row(variant)
            if place is None:  # the row has gone for this step
                return self._selected
            if (tendon := selection.find_tendon(variant)) is not None:
                stem = f"tendon:{variant.frame.geometry.tendons.label[tendon]}"
                return Plot((f"{stem}:length", f"{stem}:target")), Plot((f"{stem}:tension",))
            if place.rows.joint[place.index] < 0:
                return ()
        joint, joints = selection.find_joint(variant), variant.frame.geometry.joints
        if joint is None or joints.closes_loop[joint] or joints.kind[joint] in ("free", "fixed"):
            return ()
        stem = f"joint:{joints.label[joint]}"
        return Plot((f"{stem}:position", f"{stem}:target")), Plot((f"{stem}:force",))

    def _source(self) -> str:
        """Return the name under which the open source's layout is kept."""
        source = self._bench.request.source if self._bench.request else ""
        is_built_in = source in ("", EMPTY_WORLD, *(scene.id for scene in self._bench.gallery))
        return source if is_built_in else str(self._bench.absolute(source))
