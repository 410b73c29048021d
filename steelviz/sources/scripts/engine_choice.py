"""Finds what a script that imports Newton's solver needs of ours."""

import ast
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import newton
import warp as wp

from steelviz.sim.engines.stepper import SteelKind
from steelviz.sim.settings.overrides import is_edit
from steelviz.sim.state.transfer import host_view
from steelviz_solver import OPTIONS, Value
from steelviz_solver.attributes import BY_NAME

_EDITS = {"adhesion": "steel.adhesion", "gravity": "steel.disable_gravity"}  # by their last word


def missing_from(
    kind: SteelKind,
    model: newton.Model,
    settings: Mapping[str, Value],
    observed: Iterable[str],
    files: Iterable[Path],
) -> list[str]:
    """Return the names of what the script asks of Newton's solver, and only ours has."""
    arrays = {name for name in kind.lacks if _is_set(model, name)}
    arrays.update(kind.lacks.keys() & _attributes_in(files))  # it may set them at a later step
    arrays.update(_EDITS.get(name.rpartition(":")[2], "") for name in settings if is_edit(name))
    options = (
        name
        for name, value in settings.items()
        if name in kind.missing_options and value != OPTIONS[name].default
    )
    return [
        *sorted(name.removeprefix("steel.") for name in arrays & kind.lacks.keys()),
        *options,
        *(name for name in observed if name not in kind.observables),
    ]


def _is_set(model: newton.Model, name: str) -> bool:
    attribute = BY_NAME[name.removeprefix("steel.")]
    array = getattr(model.steel, attribute.name, None)
    return isinstance(array, wp.array) and bool((host_view(array) != attribute.default).any())


def _attributes_in(files: Iterable[Path]) -> set[str]:
    """Return each `x.a.b` in the code of these files, as "a.b"."""
    return {
        f"{node.value.attr}.{node.attr}"
        for node in _nodes(files)
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Attribute)
    }


def _nodes(files: Iterable[Path]) -> Iterator[ast.AST]:
    for file in files:
        try:
            yield from ast.walk(ast.parse(file.read_bytes()))
        except (OSError, SyntaxError, ValueError):  # a compiled module, or one that is gone
            continue
