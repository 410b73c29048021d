"""The part of `Run` that moves bodies by hand. History records each call, for forks to repeat."""

import numpy as np
from numpy.typing import ArrayLike

from steelviz.sim.data.checks import checked
from steelviz.sim.history.cursor import HistoryCursor


@checked
class RunDrags:
    _cursor: HistoryCursor

    @property
    def held(self) -> frozenset[int]:
        return self._cursor.simulation.dragger.held

    def hold(self, body: int, pose: ArrayLike) -> None:
        """Move a kinematic body to (x, y, z, qx, qy, qz, qw), pushing what is in its way."""
        self._cursor.apply_command("hold", body, np.array(pose))

    def release(self, body: int) -> None:
        """Let a held body travel back to its controller, or rest if it has none."""
        if body in self.held:
            self._cursor.apply_command("release", body)

    def pull(self, body: int, local_point: ArrayLike, target: ArrayLike) -> None:
        """Tie a point of a dynamic body to a point of the world with a spring, until `let_go`."""
        self._cursor.apply_command("pull", body, np.array(local_point), np.array(target))

    def turn(self, body: int, target_quaternion: ArrayLike) -> None:
        """Turn a dynamic body towards (qx, qy, qz, qw) with a spring, until `let_go`."""
        self._cursor.apply_command("turn", body, np.array(target_quaternion))

    def place(self, joint: int, dof: int, position: float) -> None:
        """Put one slide or hinge of a joint at a position, at rest. No step is needed to see it."""
        self._cursor.apply_command("place", joint, dof, position)

    def let_go(self) -> None:
        if self._cursor.simulation.dragger.pulled is not None:
            self._cursor.apply_command("let_go")

    def put(self, body: int, pose: ArrayLike) -> None:
        """Put a body at a pose at once, at rest. No step is needed to see it."""
        self._cursor.apply_command("put", body, np.array(pose))
