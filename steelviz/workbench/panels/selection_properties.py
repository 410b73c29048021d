"""The numbers of the selected joint, tendon and body that can be edited, as the model has them."""

from steelviz.protocol.answers import Property
from steelviz.protocol.commands.questions import ReadProperties
from steelviz.workbench.query import Query
from steelviz.workbench.workbench import Workbench

Part = tuple[str, int]  # "joint", "tendon" or "body", and its index


class Properties(Query[list[Property]]):
    @property
    def shown(self) -> list[Property]:
        return self.answer or []

    def refresh(self) -> None:
        if (variant := self._bench.variant) is None:
            return
        frame, selection = variant.frame, self._bench.selection
        parts: list[Part] = []
        joint, body = selection.find_joint(variant), selection.find_body(variant)
        joints = frame.geometry.joints
        if joint is not None and joints.kind[joint] != "free" and not joints.closes_loop[joint]:
            parts.append(("joint", joint))
        if (tendon := selection.find_tendon(variant)) is not None:
            parts.append(("tendon", tendon))
        if body is not None:
            parts.append(("body", body))
        question = ReadProperties(variant.key, tuple(parts)) if parts else None
        self.follow((variant.key, frame.geometry, parts), model_state(self._bench), question)


def model_state(bench: Workbench) -> object:
    """It changes when the model may have: in play each second, for a controller's edits."""
    frame = bench.variant.frame if bench.variant else None
    return frame and (int(frame.time) if bench.snapshot.playing else frame.time, frame.settings)
