"""Evaluates the expressions of a xacro so that they reach only numbers, texts and lists of them.

xacro hands them to `eval`, and refuses only the names that begin with "__" at the top level. Here
every attribute is looked up by `_attribute`, which knows what each type may give.
"""

import ast
import string
from collections.abc import Mapping, Sequence
from functools import cache, partial
from types import CodeType
from typing import Any

import xacro
from xacro import substitution_args

_LOOKUP = "attribute of"  # no expression can spell it
_PLAIN = (str, int, float, complex, list, tuple, set, frozenset, dict, range)
_REVEALING = ("vars", "type")  # they lead from a value to its class, and on to all of Python


def install() -> None:
    """Replace xacro's two ways to evaluate, for the rest of this process."""
    xacro.safe_eval = _evaluate
    substitution_args.eval = lambda text, _, names: _evaluate(text, {}, names)
    for name in _REVEALING:
        dict.pop(xacro._global_symbols["python"], name)
    for name in [name for name in substitution_args._eval_dict if name.startswith("_")]:
        del substitution_args._eval_dict[name]
    substitution_args._eval_dict.update({kind.__name__: kind for kind in _PLAIN})
    substitution_args._eval_dict[_LOOKUP] = _attribute


def _evaluate(text: str, symbols: dict[str, Any], names: Mapping[str, Any] | None = None) -> Any:
    dict.__setitem__(symbols, "__builtins__", {_LOOKUP: _attribute})
    return eval(_compiled(text.strip()), symbols, names)


@cache
def _compiled(text: str) -> CodeType:
    tree = _Guard().visit(ast.parse(text, "<expression>", "eval"))
    code: CodeType = compile(ast.fix_missing_locations(tree), "<expression>", "eval")
    return code


class _Guard(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id.startswith("__"):
            raise _refusal(node.id)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        lookup = ast.Name(_LOOKUP, ast.Load())
        return ast.Call(lookup, [self.visit(node.value), ast.Constant(node.attr)], [])


def _attribute(owner: Any, name: str) -> Any:
    is_table = isinstance(owner, xacro.Table | xacro.YamlDictWrapper)
    if is_table and name in owner and not name.startswith("__"):
        return owner[name]
    if isinstance(owner, xacro.Table):
        raise _refusal(name) if name in _REVEALING else NameError(f"name {name!r} is not defined")
    is_plain = isinstance(owner, _PLAIN) or any(owner is kind for kind in _PLAIN)
    if name.startswith("_") or not is_plain or name in ("format_map", "mro"):
        raise _refusal(name)
    if name == "format":
        return _Formatter().format if owner is str else partial(_Formatter().format, owner)
    return getattr(owner, name)


class _Formatter(string.Formatter):
    """As `str.format`, whose fields could otherwise name attributes."""

    def get_field(self, field_name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        if "." in field_name:
            raise _refusal(field_name)
        return super().get_field(field_name, args, kwargs)


def _refusal(name: str) -> PermissionError:
    return PermissionError(f"an expression may only compute, so it cannot use {name!r}")
