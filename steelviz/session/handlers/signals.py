"""Lists, reads and exports signals."""

import time
from dataclasses import replace

from steelviz.formats.signal_files import write_signals
from steelviz.protocol.answers import Written
from steelviz.protocol.commands.signals import (
    ExportSignals,
    ListPartSignals,
    ReadSignals,
    ReadSignalTree,
    SignalNews,
)
from steelviz.session.context import Context, handle
from steelviz.session.handlers.exports import export_work
from steelviz.session.plotted import Found, steps_left
from steelviz.sim.data.progress import Progress
from steelviz.sim.data.signals import SignalNode
from steelviz.sim.errors import InputError
from steelviz.sim.signals.labels import labels_in

_PORTION = 64  # steps of the past that an export works out at one go


@handle.register
def read_signal_tree(command: ReadSignalTree, context: Context) -> SignalNode:
    run = context.run(command.run)
    return run.signal_tree(min(command.world, run.geometry.world_count - 1))


@handle.register
def list_part_signals(command: ListPartSignals, context: Context) -> list[SignalNode]:
    run = context.run(command.run)
    bodies = [*labels_in(run.geometry, "body").names, "world"]
    joints = labels_in(run.geometry, "joint").names
    if max(command.body, *command.touching, 0) >= len(bodies) - 1 or command.joint >= len(joints):
        return []  # a body has been deleted since the window asked
    body = bodies[command.body]
    paths = {f"Joint {joints[j]}": ["joint", joints[j]] for j in [command.joint] if j >= 0}
    paths[f"Body {body}"] = ["body", body]
    paths |= {f"Contact with {bodies[b]}": ["contact", body, bodies[b]] for b in command.touching}
    paths["All its contacts"] = ["contact", body, "*"]
    tree = run.signal_tree(max(int(run.geometry.bodies.world[command.body]), 0))
    nodes = {title: _descend(tree, path) for title, path in paths.items()}
    return [replace(node, label=title) for title, node in nodes.items() if node]


@handle.register
def read_signals(command: ReadSignals, context: Context) -> SignalNews:
    began, members = time.monotonic(), context.player.session.members
    runs = {members[i].key: members[i].run for i in context.indices(command.runs)}
    news = context.services.plotted.news(runs, command)
    return SignalNews(news, time.monotonic() - began)


@handle.register
def export_signals(command: ExportSignals, context: Context) -> None:
    members = context.player.session.members
    titles = {key: context.member(key).state(members).title for key in command.runs}

    def read(key: int, most_steps: int) -> Found:
        return context.services.plotted.read(context.run(key), command.names, most_steps)

    found = {key: read(key, 0) for key in command.runs}

    def write(progress: Progress) -> None:
        for key in command.runs:
            total = steps_left(found[key])
            while left := steps_left(found[key]):
                progress("Working out", max(total - left, 0), total)
                found[key] = read(key, _PORTION)
        runs = [
            (titles[key], [series for series in own.values() if not isinstance(series, str)])
            for key, own in found.items()
        ]
        if not any(series for _, series in runs):
            raise InputError(f"{command.path} was not written: no plot shows a signal of this run")
        write_signals(command.path, runs)

    work = export_work(command, context, write, Written(f"Exported the signals to {command.path}"))
    if any(map(steps_left, found.values())):
        context.start_job(command.what, work)
    else:
        context.start_writing(work)


def _descend(node: SignalNode, labels: list[str]) -> SignalNode | None:
    if not labels:
        return node
    child = next((child for child in node.children if child.label == labels[0]), None)
    return child and _descend(child, labels[1:])
