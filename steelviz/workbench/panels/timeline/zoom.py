"""Which steps the timeline shows."""

from steelviz.workbench.observable import Observable

FEWEST_STEPS = 12  # in view
_RATE = 0.7  # of the steps in view, for each notch of the wheel


class TimelineZoom(Observable):
    """Each method takes `span`, the count of all steps, since that grows in play."""

    def __init__(self) -> None:
        # The first step and the count. They have fractions, so that small moves add up.
        self.part: tuple[float, float] | None = None

    def view(self, span: int) -> range:
        start, count = self._within(span)
        first = min(round(start), span - round(count))
        return range(first, first + round(count))

    def show(self, start: float, count: float, span: int) -> None:
        wider = max(count, FEWEST_STEPS)
        start -= (wider - count) / 2
        self.part = None if wider >= span else (min(max(start, 0.0), span - wider), wider)

    def show_all(self) -> None:
        self.part = None

    def zoom(self, notches: float, about: float, span: int) -> None:
        """Zoom in, for positive notches. The step `about` stays where it is."""
        start, count = self._within(span)
        wanted = max(count * _RATE**notches, FEWEST_STEPS)
        self.show(about - (about - start) * wanted / count, wanted, span)

    def pan(self, share: float, span: int) -> None:
        """Move on by a share of the view's width."""
        start, count = self._within(span)
        self.show(start + share * count, count, span)

    def reveal(self, step: int, span: int, place: float = 0.5) -> None:
        """If a step is out of view, bring it to this share of the view's width."""
        if self.part and step not in self.view(span):
            self.show(step - place * self.part[1], self.part[1], span)

    def _within(self, span: int) -> tuple[float, float]:
        if self.part is None or self.part[1] >= span:
            return 0.0, span
        return min(self.part[0], span - self.part[1]), self.part[1]
