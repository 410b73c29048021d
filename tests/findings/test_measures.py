"""The kernels that measure a check's steps, and the ways in which steps are handed to them."""

import subprocess
import sys

import numpy as np
import pytest
import warp as wp

from planted import PLANTED, lesson
from steelviz.analysis.findings.carried import Latest, Tally
from steelviz.analysis.findings.detection import Streaks
from steelviz.analysis.findings.inspection import Inspection
from steelviz.analysis.findings.levers import axis_inertias
from steelviz.analysis.findings.mass_matrix import mass_matrix
from steelviz.analysis.findings.model_facts import ModelFacts
from steelviz.analysis.findings.row_store import NO_ROWS, RowStore, joined
from steelviz.analysis.findings.segment import Segment
from steelviz.analysis.findings.steps import InspectedSteps
from steelviz.sim.measures.data import States
from steelviz.sim.measures.launching import pack
from steelviz.sim.measures.running import count_streaks


def test_an_array_is_described_as_warp_describes_it():
    forms = {"joint_q": (), "joint_qd": (), "body_q": (7,), "body_qd": (6,)}
    arrays = {name: np.zeros((5, 3, *entry), np.float32) for name, entry in forms.items()}
    states = States()
    for name, array in arrays.items():
        dtype = States.vars[name].type.dtype
        setattr(states, name, wp.array(array, dtype=dtype, device="cpu", copy=False))
    assert pack(States, **arrays).content == bytes(states.__ctype__())


def test_a_kernel_refuses_an_array_of_another_type():
    with pytest.raises(TypeError, match="needs int64"):
        count_streaks(np.ones((2, 2), bool), np.zeros(2, np.int64), np.zeros((2, 2), np.int32))


def test_running_figures_go_on_from_one_segment_to_the_next():
    changes = np.random.default_rng(0).normal(size=(30, 4))
    streaks, tally, latest = Streaks(), Tally(), Latest(0.0)
    streak, total, last = np.zeros((3, 4))
    for part in np.split(changes, [1, 12, 13]):
        tables = streaks(part > 0.0), tally(part), latest(part, part > 0.0)[1]
        for change, *found in zip(part, *tables, strict=True):
            streak, total = (streak + 1) * (change > 0.0), np.maximum(total + change, 0.0)
            last = np.where(change > 0.0, change, last)
            np.testing.assert_allclose(found, [streak, total, last], atol=1e-12)


@pytest.mark.parametrize("scene", ["joint-types", "floating-base"])
def test_the_inertias_of_the_axes_are_the_diagonal_of_the_mass_matrix(scene):
    run = lesson(scene, 0.0).open(budget=0)
    run.advance(30)
    facts = ModelFacts(run.geometry, run.probe().read("shape_flags"))
    segment, diagonal = Segment(facts, [InspectedSteps.of(run.probe())], None), {}
    for tree in np.unique(facts.tree[:-1]):
        dofs, matrix = mass_matrix(segment, tree)
        diagonal |= dict(zip(dofs, matrix.diagonal(), strict=True))
    assert axis_inertias(segment) == pytest.approx([diagonal[dof] for dof in facts.axes], rel=1e-4)


@pytest.mark.parametrize("code", ["not-converged", "creep", "grasp-slip"])
def test_segments_that_wait_for_others_are_judged_as_they_would_be_at_once(code):
    def judged(enough):
        run = PLANTED[code].faulty.open(budget=0)
        inspection = Inspection(run, run.steps_until(5.2))
        inspection.proceed("", None, enough)
        return repr(inspection.findings()), inspection.collector.figures()

    in_groups = judged(None)
    assert code in in_groups[0]
    assert in_groups == judged(lambda: False)


def test_a_store_reuses_its_memory_only_when_no_rows_are_in_use():
    rows, store = np.zeros(9, NO_ROWS.dtype), RowStore(6)
    rows["part"] = range(9)
    pieces = [store.keep(piece) for piece in np.split(rows, 3)]  # the last has no room
    assert np.shares_memory(joined(pieces[:2]), pieces[0])
    store.clear()
    address = store.keep(rows[::-1][:6].copy()).ctypes.data
    assert joined(pieces)["part"].tolist() == list(range(9))
    store.clear()
    assert store.keep(rows[:1]).ctypes.data == address


def test_only_a_check_loads_the_kernels():
    code = """
import steelviz.session.server
from steelviz.sim.measures.launching import MODULE
from steelviz.sources.opening import open_source
open_source("loop-closure", [0])[0].advance(2)
assert not MODULE.execs
"""
    subprocess.run([sys.executable, "-c", code], check=True)
