import csv
import dataclasses
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from steelviz.analysis.rows import KIND_NAMES, row_label, row_units, write_csv
from steelviz.sim.data.row_keys import row_keys
from steelviz.sim.run import Run
from steelviz_scenes import SCENES, new_builder
from toys import add_cube, at, toy


def traced(scene, steps=1):
    run = Run(scene)
    run.advance(steps, trace=True)
    return run.frame()


def picked(rows, index):
    return type(rows)(*(getattr(rows, field.name)[index] for field in dataclasses.fields(rows)))


def cubes_on_the_ground(*labels):
    def build(_values):
        builder = new_builder()
        builder.add_ground_plane()
        for k, label in enumerate(labels):
            add_cube(builder, label, at(k, 0.0, 0.05))
        return builder

    return toy(build, metrics=[])


@pytest.fixture(scope="module")
def four_cubes():
    return traced(cubes_on_the_ground(*"abcd")).report.rows


def test_kinds_have_the_names_that_commands_promise():
    assert " ".join(KIND_NAMES[:10]) == (
        "closure mimic limit velocity_limit drive joint_friction contact friction spin rolling"
    )


def test_a_closure_is_named_by_its_joint_and_has_linear_and_angular_rows():
    frame = traced(SCENES["loop-closure"])
    rows, joints = frame.report.rows, frame.geometry.joints
    assert row_label(frame.geometry, rows, 0).startswith(joints.label[joints.closes_loop.argmax()])
    assert [row_units(rows, i)[0] for i in range(5)] == ["m", "m", "m", "rad", "rad"]


@given(st.sets(st.integers(0, 3)))
def test_keys_are_distinct_and_outlast_other_bodies_rows(four_cubes, gone):
    keys = row_keys(four_cubes)
    assert len(set(keys)) == len(four_cubes) >= 16
    kept = ~np.isin(four_cubes.bodies.max(axis=1), list(gone))
    fewer = dataclasses.replace(picked(four_cubes, kept), contact=np.arange(kept.sum()))
    assert np.array_equal(row_keys(fewer), keys[kept])


@pytest.mark.parametrize("label", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", 'a,"b"\n<b>é'])
def test_a_label_stays_text_in_csv(label):
    frame = traced(cubes_on_the_ground(label))
    rows = frame.report.rows
    rows = dataclasses.replace(rows, bodies=np.sort(rows.bodies)[:, ::-1])  # the label comes first
    stream = io.StringIO()
    write_csv(stream, frame.geometry, rows, picked(frame.report.dropped, slice(0)))
    first = next(csv.DictReader(io.StringIO(stream.getvalue())))
    guard = "" if label[0] == "a" else "'"
    assert first["label"] == f"{guard}{label} / world"
    assert np.float32(first["impulse"]) == rows.impulse[0]
    assert np.float32(first["residual_12"]) == rows.residuals[0, -1]
