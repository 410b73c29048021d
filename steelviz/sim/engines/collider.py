"""Wraps Newton's collision pipeline, its contact buffer and its contact matching state."""

from collections.abc import Callable

import numpy as np
import warp as wp

from steelviz.sim.engines.convex_kernel import is_cached, module_of, without_inlining
from steelviz.sim.engines.warmup import compile_for_later
from steelviz.sim.model.collision_filters import Pairs
from steelviz.sim.state.contact_table import ContactPacker
from steelviz.sim.state.graphs import captured
from steelviz.sim.state.host_mirror import Arrays, HostMirror
from steelviz.sim.state.transfer import host_view
from steelviz_solver import CollisionPipeline

# Newton has no public way to the last step's contacts, against which it matches the next.
_MATCHER = "_contact_matcher"
_MEMORY = ("_prev_", "_reset_world_mask")

_FEW_PAIRS = 1000  # of shapes; with more, a slower kernel soon costs more than it saves
_LONG_RUN = 2000  # batches of steps, which take about as long as Newton's kernel does to compile


class Collider:
    def __init__(
        self, mirror: HostMirror, capacity: int | None, matching: str, pairs: Pairs | None
    ) -> None:
        self._mirror, model = mirror, mirror.model
        self._pipeline = CollisionPipeline(
            model,
            rigid_contact_max=capacity,
            contact_matching=matching,
            shape_pairs_filtered=(
                None if pairs is None else wp.array(pairs, dtype=wp.vec2i, device=model.device)
            ),
            # A CPU finds contacts in an order that repeats; a GPU has to sort them.
            deterministic=wp.DeterministicMode.RUN_TO_RUN if model.device.is_cuda else None,
            include_static_kinematic_pairs=False,  # neither side responds, so they get no rows
            verify_buffers=False,  # it prints to standard output on every step
            publish_capacity=False,  # or None would mean the last capacity from then on
        )
        self.contacts = self._pipeline.contacts()
        self.packer = ContactPacker(self.contacts)
        self.remembers = matching != "disabled"
        self._graph: Callable[[], object] | None = None
        self._put_off: wp.Kernel | None = None  # Newton's for convex pairs
        self._uses = 0

    def modules(self) -> tuple[list[wp.Module], list[wp.Module]]:
        """Return the CPU's module for convex pairs, and those that may be compiled meanwhile.

        It takes several times as long as they do. Without it, `ready` may as well compile them.
        """
        if (convex := self._choose_convex_kernel()) is None:
            return [], []
        primitive = module_of(self._pipeline.narrow_phase.primitive_kernel)
        boxes = self._pipeline._compute_shape_aabbs.module
        return [convex], [primitive, boxes, wp.get_module(ContactPacker.__module__)]

    def ready(self) -> Callable[[], object]:
        """Capture the graph, so that `collide` takes only its own time, and return it."""
        self._uses += 1
        if self._uses == _LONG_RUN and self._put_off is not None:
            compile_for_later(module_of(self._put_off))
        if self._graph is None:
            self._choose_convex_kernel()
            model, state = self._mirror.model, self._mirror.state

            def collide() -> None:
                self._pipeline.collide(state, self.contacts)
                self.packer.pack(model.shape_body, state.body_q)

            self._graph = captured(model.device, collide)
        return self._graph

    def collide(self) -> None:
        self.ready()()

    def forget(self, world_mask: wp.array | None) -> None:
        self._pipeline.reset_contact_matching(world_mask)

    def checkpoint(self) -> Arrays:
        """Copy the contact matching state. Arrays by contact are cut to the live contacts."""
        arrays = {name: host_view(array) for name, array in self._memory().items()}
        live, room = int(arrays.get("_prev_count", [0])[0]), self.contacts.rigid_contact_max
        return {
            name: np.array(array[:live] if len(array) == room > _few(self._mirror) else array)
            for name, array in arrays.items()
        }

    def restore(self, arrays: Arrays) -> None:
        for name, array in self._memory().items():
            if len(arrays[name]):
                array[: len(arrays[name])].assign(arrays[name])

    def _choose_convex_kernel(self) -> wp.Module | None:
        """Take the one that compiles sooner if the model is small. Return the CPU's module."""
        narrow, device = self._pipeline.narrow_phase, self._mirror.model.device
        if not (narrow.has_generic_convex_pairs and device.is_cpu):
            return None
        is_small, kernel = self._pipeline.shape_pairs_max <= _FEW_PAIRS, narrow.narrow_phase_kernel
        if self._put_off is None and is_small and not is_cached(kernel, device):
            self._put_off, narrow.narrow_phase_kernel = kernel, without_inlining(kernel)
        return module_of(narrow.narrow_phase_kernel)

    def _memory(self) -> dict[str, wp.array]:
        held = vars(getattr(self._pipeline, _MATCHER)) if self.remembers else {}
        return {"generation": self.contacts.contact_generation} | {
            name: array
            for name, array in held.items()
            if name.startswith(_MEMORY) and isinstance(array, wp.array)
        }


def check_memory(arrays: Arrays) -> None:
    """Raise if a file's checkpoint would send the matcher past the end of its arrays."""
    if "_prev_count" in arrays:
        [count] = arrays["_prev_count"].tolist()
        if not 0 <= count <= len(arrays["_prev_sorted_keys"]):
            raise ValueError("the pipeline remembers contacts that it has not")


def _few(mirror: HostMirror) -> int:
    """The length of the longest array that the matcher keeps for anything but contacts."""
    return max(int(mirror.model.world_count) + 1, 2)
