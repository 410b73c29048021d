"""Repeats a run's bodies, joints and copies in a run of the same source that was read again."""

from dataclasses import dataclass, field, replace

from steelviz.sim.data.solids import solid_of
from steelviz.sim.data.world_labels import copies_of, labels_of, original
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sim.settings.options import Settings, differences
from steelviz.sources.sandbox import room
from steelviz.sources.sandbox.arrangement import Arrangement
from steelviz.sources.sandbox.handover import Rearrangement
from steelviz.sources.sandbox.mechanism import Mechanism
from steelviz.sources.sandbox.pieces import Piece


@dataclass(frozen=True)
class Additions:
    """The sandbox's changes to a scene. It holds nothing of the scene itself."""

    pieces: tuple[Piece, ...] = ()
    deleted: frozenset[str] = frozenset()
    copies: int | None = None  # None where there are as many as were opened
    mechanism: Mechanism | None = None  # likewise
    options: Settings = field(default_factory=dict, compare=False)  # those that joints switch on

    @classmethod
    def of(cls, run: Run) -> "Additions":
        now = Arrangement.of(run)
        copies = None if now.copies == now.opened_copies else now.copies
        mechanism = None if now.mechanism == now.opened_mechanism else now.mechanism
        names = room.OF_JOINTS if mechanism and mechanism.joints else ()
        options = {name: True for name in names if run.settings.get(name)}
        return cls(now.pieces[1:], now.deleted, copies, mechanism, options)


def add_again(run: Run, additions: Additions) -> list[str]:
    """Give a run those additions and no others. Return the names of any that do not fit."""
    if Additions.of(run) == additions:
        return []
    now = Arrangement.of(run)
    geometry = now.pieces[0].built(run.settings).geometry
    taken = {original(label, copies_of(geometry)) for label in geometry.bodies.label}
    fitting = [piece for piece in additions.pieces if taken.isdisjoint(_bodies(piece, run))]
    bodies = taken.union(*(_bodies(piece, run) for piece in fitting))
    mechanism = additions.mechanism or now.opened_mechanism
    fitted = mechanism.within(bodies - additions.deleted)
    solids = {piece.variant.label for piece in fitting if not piece.prefix}
    solids |= {n for body, n in enumerate(labels_of(geometry)["body"]) if solid_of(geometry, body)}
    fitted = replace(fitted, scales={n: s for n, s in fitted.scales.items() if n in solids})
    wanted = replace(
        now,
        pieces=(now.pieces[0], *fitting),
        deleted=additions.deleted & bodies,
        copies=additions.copies or now.opened_copies,
        mechanism=fitted,
    )
    try:
        settings = dict(run.settings)
        for piece in fitting:
            settings |= room.suiting(settings, piece.scene.settings) if piece.prefix else {}
            settings |= {control.name: control.default for control in piece.controls}
        settings |= additions.options
        text, changes = "took over the sandbox's bodies", differences(run.settings, settings)
        run.rebuild(Rearrangement(text, now, wanted, changes, grows=True))
    except InputError as error:
        return [f"the sandbox's bodies ({error})"]
    lost = [joint.label for joint in mechanism.joints if joint not in fitted.joints]
    return [_name(piece) for piece in additions.pieces if piece not in fitting] + lost


def _bodies(piece: Piece, run: Run) -> list[str]:
    return [piece.prefix + label for label in piece.built(run.settings).geometry.bodies.label]


def _name(piece: Piece) -> str:
    return piece.prefix[:-1] or piece.variant.label
