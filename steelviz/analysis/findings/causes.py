"""Links findings to their causes, and puts causes before effects."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from steelviz.analysis.findings.catalogue import KINDS
from steelviz.analysis.findings.finding import Finding, Severity


def with_causes(findings: Iterable[Finding], causes: Mapping[str, str | None]) -> list[Finding]:
    """Return the findings in order: each fault with no cause, and then all that it led to.

    Notes follow warnings. `causes` gives each code one of its suspects, or None. It takes the place
    of any earlier link.

    `causes` gives each code one of its suspects, or None. It takes the place of any earlier link.
    """
    found = {finding.code: _linked(finding, causes.get(finding.code)) for finding in findings}
    for code in filter(found.__contains__, reversed(list(KINDS))):
        effect = found[code]
        cause = found.get(effect.cause or "")
        if cause and cause.severity is Severity.INFO and effect.severity is not Severity.INFO:
            found[cause.code] = replace(cause, severity=Severity.WARNING)  # harmless no longer
    rank = {code: place for place, code in enumerate(KINDS)}
    ordered = sorted(
        found.values(),
        key=lambda f: (f.severity is Severity.INFO, f.step, rank.get(f.code, len(rank))),
    )

    def effects_of(cause: str | None) -> Iterator[Finding]:
        for finding in ordered:
            if finding.cause == cause:
                yield finding
                yield from effects_of(finding.code)

    return list(effects_of(None))


def _linked(finding: Finding, cause: str | None) -> Finding:
    blames: dict[str | None, str] = {code: f" {sentence}" for code, sentence in finding.suspects}
    blames[None] = ""
    return replace(
        finding,
        cause=cause,
        message=finding.message.removesuffix(blames[finding.cause]) + blames[cause],
        severity=Severity.INFO if finding.is_harmless_alone else finding.severity,
    )
