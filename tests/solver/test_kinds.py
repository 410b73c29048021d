"""The table of the kinds of row."""

import re
from importlib import import_module

import numpy as np
import pytest

from steelviz_solver.kinds import EQUALITIES, RowKind


def test_the_numbers_have_no_gap_and_those_that_files_hold_stay():
    assert sorted(RowKind) == list(range(len(RowKind)))
    assert " ".join(RowKind(number).label for number in range(10)) == (
        "closure mimic limit velocity_limit drive joint_friction contact friction spin rolling"
    )


@pytest.mark.parametrize("kind", RowKind, ids=lambda kind: kind.label)
def test_a_kind_has_a_module_a_sentence_and_a_colour_of_its_own(kind):
    package = "forces" if kind.info.of_forces else "rows"
    module = import_module(f"steelviz_solver.{package}.{kind.info.module}")
    lister = "list_tendon_rows" if kind.info.of_tendon else "add_rows"
    is_listed_elsewhere = kind.info.of_contact or kind.info.of_forces
    assert is_listed_elsewhere or {"most_rows", lister} <= vars(module).keys()
    assert re.fullmatch(r"[A-Z].*\.", kind.info.description)
    assert re.fullmatch("#[0-9a-f]{6}", kind.info.color)
    assert [other.info.color for other in RowKind].count(kind.info.color) == 1


def test_a_set_of_kinds_picks_its_rows():
    kinds = np.array([RowKind.CONTACT, RowKind.MIMIC, RowKind.DRIVE, RowKind.CLOSURE], np.int32)
    assert EQUALITIES.mask(kinds).tolist() == [False, True, False, True]
