"""Picks among the variants that a file holds."""

from collections.abc import Sequence
from typing import TypeVar

from steelviz.sim.errors import InputError

Held = TypeVar("Held")


def chosen(source: str, held: Sequence[Held], variants: Sequence[int] | None) -> list[Held]:
    """Return the variants with these numbers, or all of them."""
    for index in variants or ():
        if not 0 <= index < len(held):
            last = len(held) - 1
            raise InputError(f"{source!r} has no variant {index}; its variants are 0 to {last}")
    return list(held) if variants is None else [held[index] for index in variants]
