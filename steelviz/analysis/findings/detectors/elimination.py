"""Pre-elimination that was asked for, where Newton's solver turns it off."""

from collections.abc import Iterator
from functools import partial

from steelviz.analysis.findings.detection import Detection, Detector, place_of_row
from steelviz.analysis.findings.finding import Figure, Severity
from steelviz.analysis.findings.model_facts import ModelFacts
from steelviz.analysis.findings.remedies import defaults_of
from steelviz.analysis.findings.segment import Segment
from steelviz.sim.run import Run
from steelviz.sim.stepping.probe import Probe
from steelviz_solver.kinds import EQUALITIES

_REFUSAL = "Newton would not pre-eliminate: "


def refusal_detector(run: Run, _facts: ModelFacts) -> Detector:
    return partial(_refused_elimination, run.engine, run.probe())


def _refused_elimination(engine: str, model: Probe, segment: Segment) -> Iterator[Detection]:
    if not (segment.is_new_model and segment.settings["enable_bilateral_preelimination"]):
        return
    ties = segment.rows.of_kind(*EQUALITIES)
    if not len(ties):
        return
    on_newton = engine == "newton"
    for sentence in model.newton_differences(segment.settings):
        if sentence.startswith(_REFUSAL):
            outcome = "turns it off" if on_newton else "would turn it off, though ours keeps it"
            yield Detection(
                code="preelimination-off",
                severity=Severity.WARNING if on_newton else Severity.INFO,
                score=0.0,
                figure=Figure("rows that Newton leaves to the sweep", len(ties) // segment.count),
                text=f"Pre-elimination is asked for, and Newton's solver {outcome}: "
                + sentence.removeprefix(_REFUSAL),
                onset=0,
                remedies=[
                    *defaults_of(segment, "velocity_iterations"),
                    {"bilateral_preelimination_include_mimics": False},
                ],
                **place_of_row(segment, segment.rows, int(ties[0])),
            )
