"""A policy's ONNX network."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from steelviz.formats.files import check_readable
from steelviz.sim.errors import InputError

Tensors = Mapping[str, NDArray[np.float32]]

_STATE_IN, _STATE_OUT = "_in", "_out"  # as in h_in and h_out, which a recurrent network has


class Network:
    def __init__(self, path: Path) -> None:
        import onnxruntime  # only a policy needs it, and it takes a while to import

        check_readable(path)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1  # the same bits every time
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(
                str(path), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # its errors have no common base
            cause = " ".join(str(error).rpartition(" : ")[2].split())
            raise InputError(f"{path.name} is no ONNX network that can be run: {cause}") from error
        self.path = path
        self.metadata: Mapping[str, str] = self._session.get_modelmeta().custom_metadata_map
        # An axis with no fixed length is the batch.
        self._shapes = {
            each.name: [size if isinstance(size, int) else 1 for size in each.shape]
            for each in (*self._session.get_outputs(), *self._session.get_inputs())
        }
        outputs = [each.name for each in self._session.get_outputs()]
        inputs = [each.name for each in self._session.get_inputs()]
        twins = {name: name.removesuffix(_STATE_IN) + _STATE_OUT for name in inputs}
        self._states = {name: twin for name, twin in twins.items() if twin in outputs[1:]}
        self._outputs = [outputs[0], *self._states.values()]
        self.input_sizes = {
            name: math.prod(self._shapes[name]) for name in inputs if name not in self._states
        }
        self.action_size = math.prod(self._shapes[outputs[0]])

    def run(self, observations: Tensors, state: Tensors) -> tuple[NDArray[np.float32], Tensors]:
        """Return the action and the next state. An empty state is that of the start."""
        feeds = {name: np.zeros(self._shapes[name], np.float32) for name in self._states}
        feeds |= {name: array.reshape(self._shapes[name]) for name, array in observations.items()}
        action, *after = self._session.run(self._outputs, feeds | dict(state))
        return action.ravel(), dict(zip(self._states, after, strict=True))
