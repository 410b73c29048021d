"""Which variant has the focus when the variants change."""

from collections.abc import Sequence

from steelviz.protocol.state import SessionState, VariantState
from steelviz_solver import OPTIONS


def plainest(snapshot: SessionState) -> int:
    """The first variant that leaves the solver's options as the scene has them, else the first."""
    common = snapshot.scene.settings if snapshot.scene else {}
    for index, variant in enumerate(snapshot.variants):
        if all(variant.authored.get(n) == common.get(n, o.default) for n, o in OPTIONS.items()):
            return index
    return 0


def carried_over(focus: int, before: Sequence[VariantState], now: Sequence[VariantState]) -> int:
    """A run that is added takes the focus, and a closed fork hands it to its parent."""
    is_added = now[-1].fork or len(now) > len(before)
    if is_added and all(now[-1].key != variant.key for variant in before):
        return len(now) - 1
    places = {variant.key: index for index, variant in enumerate(now)}
    while (old := before[focus]).fork and old.key not in places:
        focus = old.fork.parent
    return places.get(old.key, focus)
