"""Checks the arguments of the Python API against their annotations, and raises `InputError`."""

import inspect
import math
import os
import reprlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache, wraps
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, NamedTuple, TextIO, TypeVar, Union, cast, get_args, get_origin

import numpy as np
from numpy.typing import ArrayLike

from steelviz.sim.errors import InputError
from steelviz_solver import Value

Checked = TypeVar("Checked", bound=Callable[..., Any])


class _Rule(NamedTuple):
    words: str
    fits: Callable[[Any], bool]


def checked(target: Checked) -> Checked:
    """Have a function, or a class's constructor and public methods, refuse the wrong types."""
    if isinstance(target, type):
        for name, member in list(vars(target).items()):
            if inspect.isfunction(member) and (name == "__init__" or not name.startswith("_")):
                setattr(target, name, checked(member))
        return cast(Checked, target)

    names = list(inspect.signature(target).parameters)
    rules = {name: _rule(hint) for name, hint in target.__annotations__.items()}

    @wraps(target)
    def call(*arguments: Any, **keywords: Any) -> Any:
        for name, value in (*zip(names, arguments, strict=False), *keywords.items()):
            if name in rules and not rules[name].fits(value):
                raise InputError(f"{name} must be {rules[name].words}, not {reprlib.repr(value)}")
        return target(*arguments, **keywords)

    return cast(Checked, call)


def _are_numbers(value: Any) -> bool:
    try:
        return np.asarray(value).dtype.kind in "biuf"
    except ValueError:  # its rows differ in length
        return False


_ANYTHING = _Rule("anything", lambda _: True)
_PLAIN: Mapping[Any, _Rule] = {
    NoneType: _Rule("None", lambda value: value is None),
    bool: _Rule("true or false", lambda value: isinstance(value, Integral | np.bool_)),
    int: _Rule("a whole number", lambda value: isinstance(value, Integral)),
    float: _Rule("a number", lambda value: isinstance(value, Real) and not math.isnan(value)),
    str: _Rule("a text", lambda value: isinstance(value, str)),
    os.PathLike: _Rule("a path", lambda value: isinstance(value, os.PathLike)),
    Callable: _Rule("a function", callable),
    TextIO: _Rule("a stream of text", lambda value: hasattr(value, "write")),
    ArrayLike: _Rule("numbers", _are_numbers),
}


@cache
def _rule(hint: Any) -> _Rule:
    """Turn an annotation into a rule. One that is not understood accepts anything."""
    if isinstance(hint, str) and hint.isidentifier():  # a class that is imported only for mypy
        return _Rule(f"a {hint}", lambda value: hint in (c.__name__ for c in type(value).__mro__))
    origin, parts = get_origin(hint) or hint, get_args(hint)
    if rule := _PLAIN.get(hint) or _PLAIN.get(origin):
        return rule
    if hint == Value:  # its option can say best what is wrong with it
        return _ANYTHING
    if origin in (Union, UnionType):
        rules = [_rule(part) for part in parts]
        words = " or ".join(dict.fromkeys(rule.words for rule in rules))
        return _Rule(words, lambda value: any(rule.fits(value) for rule in rules))
    if origin is Mapping and get_origin(parts[1]) is Sequence:
        return _Rule(
            "a dict of lists",
            lambda value: _has_names(value) and all(_lists(v, _ANYTHING) for v in value.values()),
        )
    if origin is Mapping:  # whoever reads the values can say best what is wrong with one
        return _Rule("a dict with texts as keys", _has_names)
    if origin in (Sequence, Iterable):
        item = _rule(parts[0])
        return _Rule(f"a list, with each item {item.words}", lambda value: _lists(value, item))
    if isinstance(origin, type) and origin is not Any and not getattr(origin, "_is_protocol", 0):
        return _Rule(f"a {origin.__name__}", lambda value: isinstance(value, origin))
    return _ANYTHING


def _has_names(value: Any) -> bool:
    return isinstance(value, Mapping) and all(isinstance(name, str) for name in value)


def _lists(value: Any, item: _Rule) -> bool:
    """Whether `value` is an iterable whose items fit the rule.

    The items of an iterator are not checked, as that would use them up.
    """
    if isinstance(value, str | bytes | Mapping) or not np.iterable(value):
        return False
    return not isinstance(value, Collection) or all(map(item.fits, value))
