"""Listing, reading and exporting signals."""

from collections.abc import Mapping
from dataclasses import dataclass

from steelviz.protocol.commands.base import Command, Question
from steelviz.protocol.commands.exports import Export
from steelviz.sim.data.signal_patch import SignalPatch
from steelviz.sim.data.signals import SignalNode


@dataclass(frozen=True)
class ReadSignalTree(Question[SignalNode]):
    what = "Listing the signals"
    run: int
    world: int


@dataclass(frozen=True)
class ListPartSignals(Command[list[SignalNode]]):
    """The answer has a group of signals for the joint, the body and each of the body's contacts."""

    what = "Listing the signals"
    run: int
    body: int
    joint: int  # -1 for none
    touching: tuple[int, ...]  # the bodies that it touches; -1 for the static shapes


@dataclass(frozen=True, eq=False)
class SignalNews:
    signals: Mapping[int, Mapping[str, SignalPatch | str]]  # by run and name; a text is a refusal
    seconds: float  # that the answer took


@dataclass(frozen=True)
class ReadSignals(Question[SignalNews]):
    """Follow just these signals from now on. The answer has what is new since the last one."""

    what = "Reading the signals"
    runs: Mapping[int, int]  # by key, the first step that is wanted of each
    names: tuple[str, ...]
    most_steps: int  # of the past to work out, for the first run that needs it
    afresh: bool  # the window has none of the earlier answers
    world: int | None = None  # in a run of many, the one to show over their median and spread


@dataclass(frozen=True)
class ExportSignals(Export):
    """Write signals at every step, as CSV or MCAP. A run that lacks one goes without it."""

    runs: tuple[int, ...]
    names: tuple[str, ...]
