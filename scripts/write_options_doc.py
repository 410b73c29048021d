"""Writes docs/reference/options.md from the solver's own tables. A test keeps it current."""

from itertools import groupby
from pathlib import Path

import newton

from steelviz_solver import OPTIONS, Effect, Option
from steelviz_solver.attributes import ATTRIBUTES, Attribute
from steelviz_solver.softness import RIGID

PAGE = Path(__file__).resolve().parents[1] / "docs" / "reference" / "options.md"

OPENING = """\
# Options

<!-- Written by scripts/write_options_doc.py. -->

`SolverSteel` takes all 55 of Newton's options, with their defaults, and adds `friction_combine`,
`restitution_combine` and `enable_angular_friction`. Each is a keyword, an attribute, a `--set`
name and a field of the Options panel, and changes between any two steps.

| status | meaning |
|---|---|
| live | A captured graph obeys a change. |
| resizes | A change may alter `capture_key`; then capture the graph again. |
| ignored | It only picks among Newton's code paths. |
"""

STATUS = {Effect.LIVE: "live", Effect.RECAPTURE: "resizes", Effect.IGNORED: "ignored"}

_PER_DOF = newton.Model.AttributeFrequency.JOINT_DOF


def describe(option: Option) -> str:
    status = STATUS[option.effect]
    default = f"`{option.default!r}`" + (f" ({option.none_means})" if option.none_means else "")
    values = option.describe_values() + (f" ({option.unit})" if option.unit else "")
    return f"| `{option.name}` | {status} | {default} | {values} | {option.help} |"


def owner_of(attribute: Attribute) -> str:
    return attribute.owner + (" DOF" if attribute.frequency == _PER_DOF else "")


def page() -> str:
    lines = [OPENING]
    for group, options in groupby(OPTIONS.values(), key=lambda option: option.group):
        lines += [f"## {group}\n", "| option | status | default | values | meaning |"]
        lines += ["|---|---|---|---|---|", *map(describe, options), ""]
    lines += [
        "## Attributes of the model\n",
        "`SolverSteel.register_custom_attributes(builder)` adds these. They are",
        "read on every step. `builder.add_custom_values` adds a pair, and",
        "[`add_tendon`](../solver.md#tendons) a tendon with its guides.\n",
        "A [`Softness`](../solver.md#soft-rows) has these fields, which `softness.py` explains:",
        ", ".join(f"`{name}`" for name in RIGID._fields) + ".",
    ]
    for owner in dict.fromkeys(map(owner_of, ATTRIBUTES)):
        lines += [f"\n### For each {owner}\n", "| attribute | default | meaning |", "|---|---|---|"]
        for attribute in ATTRIBUTES:
            if owner_of(attribute) == owner:
                default = "rigid" if attribute.default == RIGID else f"`{attribute.default}`"
                lines.append(f"| `steel:{attribute.name}` | {default} | {attribute.help} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
