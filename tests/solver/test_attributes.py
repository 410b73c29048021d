"""The table of the model's attributes, and what follows from it."""

import newton
import pytest
from newton.solvers import SolverSteel as NewtonSteel

from rigs import add_bob, add_box, add_slider, at, new_builder
from steelviz.sim.engines.newton.abilities import ignored_parts
from steelviz.sim.model.serialized import INDICES
from steelviz_solver import newton_differences
from steelviz_solver.attributes import ATTRIBUTES, BY_NAME, parts_with
from steelviz_solver.data.inputs import Attributes
from steelviz_solver.data.records import field_types


def test_the_table_agrees_with_the_kernels_fields_and_with_newton():
    assert BY_NAME.keys() >= field_types(Attributes).keys()
    builder = newton.ModelBuilder()
    NewtonSteel.register_custom_attributes(builder)
    newtons = {key for key in builder.custom_attributes if key.startswith("steel:")}
    assert {f"steel:{each.name}" for each in ATTRIBUTES if each.in_newton} == newtons


def test_the_parts_that_leave_a_default_are_named():
    builder = new_builder()
    add_box(builder, at(), label="plain")
    add_box(builder, at(1), label="top", custom_attributes={"steel:rigid_body_angular_damping": 0})
    builder.add_articulation([builder.add_joint_fixed(-1, add_bob(builder))])
    load = {"steel:joint_friction_load_coefficient": 0.1}
    add_slider(builder, label="rail", custom_attributes=load)
    model = builder.finalize()
    assert {each.name: parts for each in ATTRIBUTES if (parts := parts_with(model, each))} == {
        "rigid_body_angular_damping": "'top'",
        "joint_friction_load_coefficient": "'rail'",
    }


@pytest.mark.parametrize("name", ["adhesion", "friction_priority"])
def test_an_attribute_that_newton_lacks_is_told(name):
    builder = new_builder()
    builder.add_shape_sphere(-1, label="pad", custom_attributes={f"steel:{name}": 2})
    model = builder.finalize()
    assert newton_differences(model, {}) == [f"Newton has no steel:{name}, which is set on 'pad'."]
    assert list(ignored_parts(model)) == ["steel:adhesion"] * (name == "adhesion")


def test_an_index_follows_its_part_into_each_world():
    world, builder = new_builder(), new_builder()
    add_box(world, at())
    add_box(world, at(1))
    world.add_custom_values(**{"steel:pair_shape1": 0, "steel:pair_shape2": 1})
    builder.replicate(world, 2)
    assert builder.finalize().steel.pair_shape2.numpy().tolist() == [1, 3]
    assert INDICES["steel.pair_shape2"] == "shape"
