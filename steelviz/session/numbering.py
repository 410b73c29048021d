"""Which variant an index means. Closing a fork shifts them, and the window learns that later."""

from collections.abc import Sequence
from concurrent.futures import CancelledError

from steelviz.session.variant import VariantRun


class Numbering:
    def __init__(self) -> None:
        self.present = 0  # changes when an index may have come to mean another run
        self._shown: dict[int, tuple[VariantRun, ...]] = {}  # that commands may still be meant for

    def start_over(self) -> None:
        """Another source is open, and no earlier index means anything."""
        self.present += 1
        self._shown.clear()

    def shift(self) -> None:
        self.present += 1

    def show(self, members: Sequence[VariantRun]) -> None:
        self._shown[self.present] = tuple(members)

    def forget_before(self, number: int) -> None:
        """No more commands will come under those, so their closed forks can be freed."""
        self._shown = {key: members for key, members in self._shown.items() if key >= number}

    def members(self, number: int) -> tuple[VariantRun, ...]:
        """Those that were shown under a number. A command for another source is dropped."""
        if not self._shown.get(number):
            raise CancelledError
        return self._shown[number]
