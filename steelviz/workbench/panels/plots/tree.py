"""The tree of all that can be plotted, and a search in it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from steelviz.protocol.commands.signals import ReadSignalTree
from steelviz.sim.data.signals import SignalNode
from steelviz.workbench.observable import Observable
from steelviz.workbench.panels.plots.panel import PlotsModel
from steelviz.workbench.query import Query
from steelviz.workbench.text.search import matches
from steelviz.workbench.workbench import Workbench

MOST_FOUND = 200
_TITLES = {
    "joint": "Joints",
    "body": "Bodies",
    "contact": "Contacts",
    "sensor": "Sensors",
    "log": "Logs",
}


class SignalTreeModel(Observable):
    """It lists the signals of the chosen world, or else of the selected body's."""

    def __init__(self, bench: Workbench, plots: PlotsModel) -> None:
        self.search = ""
        self._bench, self._plots = bench, plots
        self._tree: Query[SignalNode] = Query(bench)
        self._tree.changed.connect(self.notify)

    @property
    def sources(self) -> tuple[object, ...]:
        """What `groups` is made from."""
        return self._tree.answer, self._plots.makers, self.search

    def read(self) -> None:
        snapshot, variant = self._bench.snapshot, self._bench.variant
        if variant is None:
            return
        frame, body = variant.frame, self._bench.selection.find_body(variant)
        world = 0 if body is None else max(int(frame.geometry.bodies.world[body]), 0)
        world = world if self._bench.world is None else self._bench.world
        # Contacts come and go in play, and a tree that did so could not be used.
        step = frame.step > 0 if snapshot.playing else frame.step
        question = None if snapshot.is_replay else ReadSignalTree(variant.key, world)
        self._tree.follow(snapshot.opening, (variant.key, frame.geometry, world, step), question)

    def groups(self) -> tuple[SignalNode, ...]:
        """Return the tree's top level, with only the first signals that match the search."""
        variant, tree = self._bench.variant, self._tree.answer or SignalNode("")
        units = variant.frame.samples.units if variant else {}
        built_in = tuple(SignalNode(name, name, units.get(name, "")) for name in self._plots.makers)
        groups = [SignalNode("Run", children=built_in)] if built_in else []
        groups += [replace(g, label=_TITLES[g.label]) for g in tree.children if g.label in _TITLES]
        whole = SignalNode("", children=tuple(groups))
        if not self.search.strip():
            return whole.children
        return _pruned(whole, set(islice(self._matching(whole), MOST_FOUND))).children

    def plot_the_search(self) -> None:
        """Plot the first match, or else what was typed, which may be a pattern."""
        typed = self.search.strip()
        names = [node.name for node in SignalNode("", children=self.groups()).signals()]
        if names and typed not in names and "*" not in typed:
            self._plots.add(names[:1])
        elif typed in names or ":" in typed or "@" in typed:
            self._plots.add([typed])

    def _matching(self, tree: SignalNode) -> Iterator[str]:
        search = self.search.replace("torque", "force").replace("*", " ")
        for node in tree.signals():
            if matches(self.search, node.name) or matches(search, node.name):
                yield node.name


def _pruned(node: SignalNode, names: set[str]) -> SignalNode:
    children = (child if child.name else _pruned(child, names) for child in node.children)
    kept = (child for child in children if (child.name in names if child.name else child.children))
    return replace(node, children=tuple(kept))
