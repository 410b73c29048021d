"""What the engine itself warns of, and its reset after a bad number."""

from collections.abc import Iterator

from steelviz.analysis.findings.detection import Detection
from steelviz.analysis.findings.finding import Figure, Severity
from steelviz.analysis.findings.remedies import shorter_step
from steelviz.analysis.findings.segment import Segment


def engine_warnings(segment: Segment) -> Iterator[Detection]:
    facts = segment.facts
    for resets in (True, False):
        own = [
            (batch.index - segment.first, warning)
            for batch in segment.batches
            for warning in batch.warnings
            if warning.resets == resets
        ]
        if not own:
            continue
        at, first = own[0]
        joint = first.joint if first.joint >= 0 else None
        where = "" if joint is None else f" It was at {facts.joint_name(joint)}."
        yield Detection(
            code="engine-reset" if resets else "engine-warning",
            severity=Severity.ERROR if resets else Severity.WARNING,
            score=0.0,
            figure=Figure("resets" if resets else "warnings", 1),
            text=f"{first.text}.{where}",
            at=at,
            onset=at,
            joint=joint,
            body=None if joint is None else int(facts.joints.child[joint]),
            worlds={warning.world for _, warning in own},
            remedies=[shorter_step(segment, 1 / parts) for parts in (2, 4, 16) if resets],
        )
