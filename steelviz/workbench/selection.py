"""What the user has picked. The viewport, the table and the plots share it."""

from dataclasses import dataclass

import numpy as np

from steelviz.protocol.state import VariantState
from steelviz_solver import Rows


@dataclass(frozen=True)
class RowPlace:
    """Where a row is in one step's report."""

    rows: Rows
    index: int
    dropped: bool


@dataclass(frozen=True)
class Selection:
    """It holds identities, so it lasts from step to step and from variant to variant."""

    body: str | None = None  # a label
    row: int | None = None  # a key
    joint: str | None = None  # a label, where the user has picked one of the body's joints
    shape: str | None = None  # likewise; a static shape has no body

    def find_body(self, variant: VariantState) -> int | None:
        labels = variant.frame.geometry.bodies.label
        return labels.index(self.body) if self.body is not None and self.body in labels else None

    def in_world(self, variant: VariantState, world: int) -> "Selection":
        """Return the selection with its body's twin in that world, if there is one."""
        if (body := self.find_body(variant)) is None:
            return Selection()
        bodies = variant.frame.geometry.bodies
        if bodies.world[body] == world:
            return self
        place = np.count_nonzero(bodies.world[:body] == bodies.world[body])
        twins = np.flatnonzero(bodies.world == world)[place:]
        return Selection(bodies.label[twins[0]] if len(twins) else None)

    def find_row(self, variant: VariantState) -> RowPlace | None:
        """None too where the step has no such row, as when a contact has opened."""
        if self.row is None or not len(found := np.flatnonzero(variant.row_keys == self.row)):
            return None
        return place_of(variant, int(found[0]))

    def find_tendon(self, variant: VariantState) -> int | None:
        """The tendon of the selected row, if it is a tendon's."""
        place = self.find_row(variant)
        return None if place is None or (at := int(place.rows.tendon[place.index])) < 0 else at

    def find_joint(self, variant: VariantState, in_tree: bool = False) -> int | None:
        """The picked joint, else the row's, else the body's carrier.

        `in_tree` passes over a row's joint that closes a loop, whose coordinates are not solved.
        """
        geometry = variant.frame.geometry
        if self.joint is not None and self.joint in geometry.joints.label:
            return geometry.joints.label.index(self.joint)
        body = self.find_body(variant)
        if place := self.find_row(variant):
            joint = int(place.rows.joint[place.index])
            if joint >= 0 and not (in_tree and geometry.joints.closes_loop[joint]):
                return joint
            if body is None and self.find_tendon(variant) is None:
                body = int(place.rows.bodies[place.index, 0])
        if body is None or body < 0 or geometry.bodies.joint[body] < 0:
            return None
        return int(geometry.bodies.joint[body])


def place_of(variant: VariantState, entry: int) -> RowPlace:
    """`entry` counts through the solved rows, then the dropped ones, as `row_keys` does."""
    report = variant.frame.report
    solved = len(report.rows)
    if entry < solved:
        return RowPlace(report.rows, entry, dropped=False)
    return RowPlace(report.dropped, entry - solved, dropped=True)
