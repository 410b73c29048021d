"""A run: one variant of a scene, with its own model, solver and settings."""

from collections.abc import Mapping

from numpy.typing import ArrayLike

from steelviz.sim.device import find_device
from steelviz.sim.episode import Episode
from steelviz.sim.errors import InputError
from steelviz.sim.frame import Frame, Stop
from steelviz.sim.geometry import Geometry
from steelviz.sim.recorder import Extremes
from steelviz.sim.settings import Settings, changed, options_of
from steelviz_scenes.scene import Scene, Variant
from steelviz_solver import Effect, Value


class Run:
    """Steps on request, and hands out frames. One thread at a time may call it.

    `settings` override the variant's. Whatever is refused raises `InputError`, and changes nothing.
    """

    def __init__(
        self,
        scene: Scene,
        variant: int = 0,
        settings: Settings | None = None,
        device: str | None = None,
    ) -> None:
        self.scene = scene
        self.options = options_of(scene)
        self._variant = variant_of(scene, variant)
        defaults = {name: option.default for name, option in self.options.items()}
        given = {**scene.settings, **self._variant.settings, **(settings or {})}
        self._settings = self.initial_settings = changed(self.options, defaults, given)
        self._device = find_device(device)
        self._episode = Episode(scene, self._variant, self._settings, self._device)

    @property
    def label(self) -> str:
        return self._variant.label

    @property
    def seconds(self) -> float:
        """How long the scene means this variant to run."""
        return self.scene.seconds if self._variant.seconds is None else self._variant.seconds

    @property
    def settings(self) -> Settings:
        return self._settings

    @property
    def geometry(self) -> Geometry:
        return self._episode.geometry

    @property
    def step_count(self) -> int:
        return self._episode.clock.step

    @property
    def time(self) -> float:
        return self._episode.clock.time

    @property
    def dt(self) -> float:
        return self._episode.clock.dt

    @property
    def stopped(self) -> Stop | None:
        return self._episode.stopped

    @property
    def overflow(self) -> bool:
        """Whether any step since the start has dropped rows or contacts."""
        return self._episode.engine.overflow

    @property
    def held(self) -> frozenset[int]:
        return self._episode.hand.held

    def set(self, name: str, value: Value) -> None:
        """Change a setting and keep the state. A control that shapes the model starts over."""
        settings = changed(self.options, self._settings, {name: value})
        if settings == self._settings:
            return
        if self.options[name].effect is Effect.RESTART:
            self._start(settings)
        else:
            self._episode.change(settings)
        self._settings = settings

    def advance(self, steps: int = 1, trace: bool = False) -> None:
        """Take so many steps, or fewer if the run stops. With `trace`, the last one is traced."""
        for left in reversed(range(steps)):
            if self.stopped is not None:
                return
            self._episode.step(trace and left == 0)

    def reset(self) -> None:
        """Go back to step 0, with the present settings."""
        self._start(self._settings)

    def frame(self) -> Frame:
        episode = self._episode
        read = episode.store.read
        return Frame(
            label=self.label,
            geometry=episode.geometry,
            step=self.step_count,
            time=self.time,
            settings=self._settings,
            poses=read("body_q"),
            velocities=read("body_qd"),
            mass=read("body_mass"),
            centre_of_mass=read("body_com"),
            joint_q=read("joint_q"),
            joint_qd=read("joint_qd"),
            joint_enabled=read("joint_enabled"),
            report=episode.engine.report(),
            overflow=self.overflow,
            samples=episode.recorder.samples(),
            stopped=self.stopped,
            device=self._device.name,
        )

    def extremes(self) -> Mapping[str, Extremes]:
        """Each metric's first, last, least and greatest value, from t = 0 to now."""
        return self._episode.extremes()

    def hold(self, body: int, pose: ArrayLike) -> None:
        """Carry a kinematic body to (x, y, z, qx, qy, qz, qw), pushing what is in its way."""
        self._episode.hand.hold(body, pose)

    def release(self, body: int) -> None:
        """Let a held body travel back to its controller, or rest if it has none."""
        self._episode.hand.release(body)

    def pull(self, body: int, local_point: ArrayLike, target: ArrayLike) -> None:
        """Tie a point of a dynamic body to a point of the world with a spring, until `let_go`."""
        self._episode.hand.pull(body, local_point, target)

    def turn(self, body: int, target_quaternion: ArrayLike) -> None:
        """Turn a dynamic body towards (qx, qy, qz, qw) with a spring, until `let_go`."""
        self._episode.hand.turn(body, target_quaternion)

    def let_go(self) -> None:
        self._episode.hand.let_go()

    def _start(self, settings: Settings) -> None:
        self._episode = Episode(self.scene, self._variant, settings, self._device, self._episode)


def variant_of(scene: Scene, index: int) -> Variant:
    if not 0 <= index < len(scene.variants):
        last = len(scene.variants) - 1
        raise InputError(f"{scene.id!r} has no variant {index}; its variants are 0 to {last}")
    return scene.variants[index]
