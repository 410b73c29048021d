"""An MJCF as MuJoCo compiled it. Its scene keeps it, for an engine that can run the file itself."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import mujoco

# It is given the file's spec, just compiled, with that model.
Change = Callable[[mujoco.MjSpec, mujoco.MjModel], None]


@dataclass(frozen=True, eq=False)
class MjcfFile:
    model: mujoco.MjModel
    # Compiles it again with a change, or raises `InputError` if the file is no longer as read.
    compile_changed: Callable[[Change], mujoco.MjModel]
    keyframes: Mapping[str, int] = field(default_factory=dict)  # by the control `keyframe`'s value
    # For each state of an actuator that Steel works out: its entry, its slot, its place in `act`.
    activations: Sequence[tuple[int, int, int]] = ()


@contextmanager
def taking_warnings(take: Callable[[str], object]) -> Iterator[None]:
    """Hand MuJoCo's warnings to `take`. It would print them, and write a log into the folder."""
    handler = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda text: take(" ".join(text.split())))
    try:
        yield
    finally:
        mujoco.set_mju_user_warning(handler)
