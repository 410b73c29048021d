"""The device tells how arrays have changed. NumPy, with copies of its own, is the oracle."""

import numpy as np
import pytest
import warp as wp

from like_a_gpu import copy_as_on_a_gpu
from steelviz.sim.recording.array_watch import ArrayWatch

KINDS = [(3000, wp.float32), (0, wp.float32), (700, wp.vec3), (2500, wp.bool), (1100, wp.float64)]


@pytest.mark.parametrize("like_a_gpu", [False, True])
def test_the_changes_are_those_that_were_made(monkeypatch, like_a_gpu):
    if like_a_gpu:
        copy_as_on_a_gpu(monkeypatch)
    dice, kinds = np.random.default_rng(0), [*KINDS, *KINDS, (90_000, wp.int32)]
    arrays = [wp.zeros(length, dtype=dtype) for length, dtype in kinds]
    watch = ArrayWatch({str(i): each for i, each in enumerate(arrays)}, wp.get_device())
    for _ in range(20):
        made = {}
        for i in sorted(dice.choice(len(arrays), 3, replace=False)):
            values = arrays[i].numpy().copy()
            if not values.size:
                continue
            flat, where = values.reshape(-1), np.unique(dice.integers(values.size, size=4))
            flat[where] = ~flat[where] if flat.dtype.kind == "b" else flat[where] + 1
            made[str(i)] = where.tolist(), flat[where].tolist()
            how = dice.integers(3)
            if how == 0:
                arrays[i].assign(values)
            else:  # another array, which may have gaps
                arrays[i] = wp.array(values.repeat(how, axis=0), dtype=kinds[i][1])[:: int(how)]
        found = watch.changes(arrays)
        assert {c.array: (c.where.tolist(), c.values.tolist()) for c in found} == made
        assert watch.changes(arrays) == []


def test_an_array_of_another_shape_is_refused():
    watch = ArrayWatch({"mass": wp.zeros(3)}, wp.get_device())
    with pytest.raises(ValueError, match="mass must keep its shape"):
        watch.changes([wp.zeros(2)])
