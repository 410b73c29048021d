"""Cuts some worlds out of a model, with all that belongs to no world."""

from collections.abc import Sequence

import numpy as np

from steelviz.sim.model.build import AUTHORED
from steelviz.sim.model.materials import materials_of, serialized_materials
from steelviz.sim.model.serialized import (
    EQUALITIES,
    INDICES,
    SerializedModel,
    described_sources,
    kept_arrays,
    model_labels,
)
from steelviz.sim.model.world_layout import WorldLayout, places
from steelviz.sim.state.host_mirror import Arrays
from steelviz_solver.tendons.attributes import PER_TENDON


def some_worlds(layout: WorldLayout, worlds: Sequence[int], values: Arrays) -> SerializedModel:
    """Serialize these worlds, given in rising order, as worlds 0, 1 and so on.

    `values` are of those worlds alone, and replace the model's.
    """
    model = layout.model
    members = {owner: layout.members(owner, worlds) for owner in layout.worlds}
    arrays = {
        name: values[name] if name in values else array.numpy()[members[layout.columns[name].owner]]
        for name, array in kept_arrays(model).items()
        if name in layout.columns
    }
    for name, array in arrays.items():
        if name in INDICES:
            arrays[name] = places(array, members[INDICES[name]])
        elif name.endswith("_world"):
            arrays[name] = places(array, np.array(worlds))
    pairs = places(model.shape_contact_pairs.numpy().reshape(-1, 2), members["shape"])
    arrays["shape_contact_pairs"] = pairs[(pairs >= 0).all(axis=1)]
    arrays |= {f"authored_{n}": values.get(f"authored_{n}", arrays[n]) for n in AUTHORED}
    if len(own := np.asarray(arrays.get(f"{EQUALITIES}world", ()))):
        counts = np.bincount(own[own >= 0], minlength=len(worlds))
        starts = np.cumsum([np.argmax(own >= 0), *counts])
        arrays[f"{EQUALITIES}world_start"] = np.append(starts, len(own)).astype(np.int32)

    sources, shape_source = described_sources([model.shape_source[i] for i in members["shape"]])
    members["tendon"] = members[PER_TENDON]
    return SerializedModel(
        up_axis=int(model.up_axis),
        world_count=len(worlds),
        labels={
            owner: [own[i] for i in members[owner]] for owner, own in model_labels(model).items()
        },
        arrays=arrays,
        sources=sources,
        shape_source=shape_source,
        looks=serialized_materials(map(materials_of(model).__getitem__, members["shape"].tolist())),
    )
