"""A run's settings as Python, for the user's own script."""

import math
from collections.abc import Iterator
from typing import Any

from steelviz.analysis.outcomes import Snippet
from steelviz.analysis.presetting import portable_settings
from steelviz.sim.data.checks import checked
from steelviz.sim.data.world_labels import copies_of
from steelviz.sim.engines.registry import ENGINES
from steelviz.sim.errors import printable
from steelviz.sim.run import Run
from steelviz.sim.settings.overrides import exactness, is_edit
from steelviz.sources.robots.robot import RobotScene
from steelviz.sources.sandbox.arrangement import Arranged
from steelviz_solver import OPTIONS
from steelviz_solver.differences import OUR_KEYWORDS

_EDIT = """
def edit(array, indices, values):
    host = array.numpy().copy()
    host[indices] = values
    array.assign(host)

"""


@checked
def as_python(run: Run) -> Snippet:
    settings = portable_settings(run)
    options = {
        name: settings[name]
        for name, option in OPTIONS.items()
        if settings[name] != option.default and name not in run.unavailable
    }
    names = sorted(filter(is_edit, run.settings), key=exactness)
    edits = [line for name in names for line in _edit_lines(run, name)]
    warnings = tuple(_warnings(run, options, names))

    imports = ["import newton", *["import warp as wp"] * ("deterministic" in options)]
    blocks = [
        # Ahead of the comments: in a file's first two lines, a label could name its encoding.
        [*imports, f"from {ENGINES[run.engine].solver_package} import SolverSteel"],
        [f"# {printable(warning)}" for warning in warnings],
        [_EDIT, *edits] if edits else [],
        [
            f"dt = {_step_length(run.dt)}",
            *_call("pipeline = newton.CollisionPipeline", _pipeline_keywords(run)),
            *_call("solver = SolverSteel", options),
        ],
    ]
    return Snippet("\n\n".join("\n".join(block) for block in blocks if block) + "\n", warnings)


def _warnings(run: Run, options: dict[str, Any], edits: list[str]) -> Iterator[str]:
    yield from run.newton_differences()
    if ours := [name for name in OUR_KEYWORDS if name in options]:
        yield f"Newton's constructor refuses the keyword {', '.join(ours)}."
    for name, value in portable_settings(run).items():
        if name in run.unavailable and value != run.settings[name]:
            yield f"{name} is {value} on this device only: {run.unavailable[name]}."
    if isinstance(run.spec.variant, Arranged):
        yield "Bodies were added, changed or copied in the sandbox. Do the same in your builder."
    if edits and isinstance(run.scene, RobotScene):
        yield "Edits are by index in steelviz's import of this file. Check them against your own."
    if edits and (copies := copies_of(run.geometry)) > 1:
        yield f"Edits are by index in a model that holds {copies} copies of the scene."
    if any(edit.array.startswith("steel.") for name in edits for edit in run.array_edits(name)):
        yield "Call SolverSteel.register_custom_attributes(builder) ahead of finalize()."
    for name in edits:
        if not run.array_edits(name):
            yield f"{name}={run.settings[name]} is not copied: filter that pair in the builder."


def _pipeline_keywords(run: Run) -> dict[str, Any]:
    settings = run.settings
    matching = settings["contact_matching"]
    if matching == "disabled":
        matching = "latest" if settings["contact_warmstart"] else None
    keywords = {"rigid_contact_max": settings["rigid_contact_max"], "contact_matching": matching}
    given = {name: value for name, value in keywords.items() if value is not None}
    return given | {"include_static_kinematic_pairs": False}


def _edit_lines(run: Run, name: str) -> Iterator[str]:
    """Yield the code of one edit.

    It runs before the solver is made, so it needs no notification.
    """
    edits = run.array_edits(name)
    if edits:
        yield f"# {printable(name)}"
    for edit in edits:
        values = edit.values[0] if (edit.values == edit.values[0]).all() else edit.values
        if values.dtype.kind == "f":  # with no more digits than the model holds
            values = values.astype("float32").astype(str).astype(float)
        yield f"edit(model.{edit.array}, {edit.indices.tolist()}, {_literal(values.tolist())})"


def _call(start: str, keywords: dict[str, Any]) -> list[str]:
    texts = {name: _literal(value) for name, value in keywords.items()}
    if "deterministic" in texts:
        texts["deterministic"] = f"wp.DeterministicMode.{keywords['deterministic']}"
    if len(texts) <= 1:
        return [f"{start}({', '.join(['model', *map('='.join, texts.items())])})"]
    return [f"{start}(", "    model,", *(f"    {n}={text}," for n, text in texts.items()), ")"]


def _literal(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    return repr(value)


def _step_length(dt: float) -> str:
    return f"1 / {round(1.0 / dt)}" if 1 / round(1.0 / dt) == dt else repr(dt)
