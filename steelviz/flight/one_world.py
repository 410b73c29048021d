"""Cuts one world out of a model, with all that belongs to no world."""

import numpy as np

from steelviz.flight.layout import WorldLayout, places
from steelviz.sim.model.build import AUTHORED
from steelviz.sim.model.serialized import (
    EQUALITIES,
    INDICES,
    OWNERS,
    SerializedModel,
    described_sources,
    kept_arrays,
)
from steelviz.sim.state.host_mirror import Arrays


def one_world(layout: WorldLayout, world: int, values: Arrays) -> SerializedModel:
    """Serialize one world as world 0. `values` are of that world alone, and replace the model's."""
    model = layout.model
    members = {owner: layout.members(owner, world) for owner in layout.worlds}
    arrays = {
        name: values[name] if name in values else array.numpy()[members[layout.columns[name].owner]]
        for name, array in kept_arrays(model).items()
        if name in layout.columns
    }
    for name, array in arrays.items():
        if name in INDICES:
            arrays[name] = places(array, members[INDICES[name]])
        elif name.endswith("_world"):
            arrays[name] = np.minimum(array, 0)
    pairs = places(model.shape_contact_pairs.numpy().reshape(-1, 2), members["shape"])
    arrays["shape_contact_pairs"] = pairs[(pairs >= 0).all(axis=1)]
    arrays |= {f"authored_{name}": arrays[name] for name in AUTHORED}
    if len(worlds := arrays.get(f"{EQUALITIES}world", ())):
        first, own = int(np.argmax(worlds == 0)), int(np.sum(worlds == 0))
        arrays[f"{EQUALITIES}world_start"] = np.array([first, first + own, len(worlds)], np.int32)

    sources, shape_source = described_sources([model.shape_source[i] for i in members["shape"]])
    labels = {owner: getattr(model, f"{owner}_label") for owner in OWNERS}
    return SerializedModel(
        up_axis=int(model.up_axis),
        world_count=1,
        labels={owner: [labels[owner][i] for i in members[owner]] for owner in OWNERS},
        arrays=arrays,
        sources=sources,
        shape_source=shape_source,
    )
