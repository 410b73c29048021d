"""Copies a builder's shapes, with everything that the builder says of them."""

import itertools
from collections.abc import Mapping

import newton

from steelviz.sources.robots.skeleton import pair_values

_PAIR = "steel:pair"


def multiply_shapes(
    builder: newton.ModelBuilder, counts: Mapping[int, int]
) -> dict[int, list[int]]:
    """Make so many alike of each shape, and return their indices, the original's first.

    A copy has the original's label, material, filters and explicit pairs, and adds no mass.
    """
    if not counts:
        return {}
    columns = [
        column
        for name, column in vars(builder).items()
        if name.startswith("shape_") and name != "shape_world_start"
        if isinstance(column, list) and len(column) == builder.shape_count
    ]
    sparse = [
        attribute.values
        for attribute in builder.custom_attributes.values()
        if attribute.frequency == newton.Model.AttributeFrequency.SHAPE and attribute.values
    ]
    alike = {shape: [shape] for shape in counts}
    for shape, count in counts.items():
        for copy in range(builder.shape_count, builder.shape_count + count - 1):
            for column in columns:
                column.append(column[shape])
            for values in sparse:
                if shape in values:
                    values[copy] = values[shape]
            builder.body_shapes[builder.shape_body[shape]].append(copy)
            alike[shape].append(copy)
    for pair in list(builder.shape_collision_filter_pairs):
        for new in _new_pairs(alike, *pair):
            builder.add_shape_collision_filter_pair(*new)
    _copy_explicit_pairs(builder, alike)
    return alike


def _new_pairs(alike: Mapping[int, list[int]], first: int, second: int) -> list[tuple[int, int]]:
    return list(itertools.product(alike.get(first, [first]), alike.get(second, [second])))[1:]


def _copy_explicit_pairs(builder: newton.ModelBuilder, alike: Mapping[int, list[int]]) -> None:
    table = {
        key: list(attribute.values or ())
        for key, attribute in builder.custom_attributes.items()
        if attribute.frequency == _PAIR
    }
    ends = zip(pair_values(builder, "shape1"), pair_values(builder, "shape2"), strict=True)
    for index, pair in enumerate(ends):
        row = {key: values[index] for key, values in table.items() if index < len(values)}
        for first, second in _new_pairs(alike, *pair):
            builder.add_custom_values(**row | {f"{_PAIR}_shape1": first, f"{_PAIR}_shape2": second})
