"""Describes the MuJoCo engine for one scene. An MJCF's options are the defaults of its runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from steelviz.sim.data.geometry import Geometry
from steelviz.sim.engines.engine import Approximation, Engine, EngineKind
from steelviz.sim.engines.mujoco.approximations import approximations
from steelviz.sim.engines.mujoco.engine import MujocoEngine
from steelviz.sim.engines.mujoco.options import OPTIONS, options_with, values_in
from steelviz.sim.engines.mujoco.remedies import REMEDIES
from steelviz.sim.engines.mujoco.templates import Templates, saved_options, saved_templates
from steelviz.sim.model.mjcf_file import MjcfFile
from steelviz.sim.settings.options import Settings
from steelviz.sim.state.host_mirror import HostMirror
from steelviz_scenes import Scene
from steelviz_solver import OPTIONS as STEEL_OPTIONS
from steelviz_solver import Value

# A model for Steel counts on drives and springs that are stable at any stiffness.
_FOR_CONVERTED = {"integrator": "discrete"}
_OWN_CONTACTS = "MuJoCo finds its own contacts"
_AS_STEEL: dict[str, Value] = {
    **dict.fromkeys(
        ("enable_joint_limits", "enable_joint_friction", "enable_angular_friction"), True
    ),
    "drive_mode": "rows",  # the whole of a drive's force is within its limit
}
_IMPLIED = (
    *_AS_STEEL,
    *("articulation_constraint_max", "free_body_constraint_max", "warn_constraint_overflow"),
    *("friction_combine", "restitution_velocity_threshold", "enable_bilateral_preelimination"),
)


@dataclass(frozen=True, kw_only=True)
class MujocoKind(EngineKind):
    scene: Scene | None = None

    @classmethod
    def new(cls) -> "MujocoKind":
        return cls(
            name="mujoco",
            options=OPTIONS,
            takes_steel_options=False,
            implied=frozenset(_IMPLIED),
            has_residuals=False,
            remedies=REMEDIES,
            unavailable={
                "rigid_contact_max": _OWN_CONTACTS,
                "contact_matching": _OWN_CONTACTS,
                "step_in_place": "MuJoCo has one state",
            },
            ignores={
                "shape_gap": "MuJoCo's contacts begin where two shapes touch",
                "shape_material_restitution": "MuJoCo has none; lower the damping ratio instead",
                "steel.cone_angle": "steelviz does not pass an edit of a ball joint's limit on",
                "joint_velocity_limit": "MuJoCo has no velocity limits",
            },
        )

    def for_scene(self, scene: Scene) -> "MujocoKind":
        defaults: dict[str, Value] = {**_FOR_CONVERTED}
        if isinstance(scene.file_model, MjcfFile):
            defaults = values_in(scene.file_model.model.opt)
        elif saved := saved_options(scene):
            defaults = saved
        elif scene.settings.get("friction_combine") == "min":
            defaults["fricmix"] = "min"
        return replace(self, scene=scene, options=options_with(defaults))

    def new_engine(
        self, mirror: HostMirror, geometry: Geometry, settings: Settings, observables: Sequence[str]
    ) -> Engine:
        assert self.scene is not None
        return MujocoEngine(mirror, geometry, settings, Templates(self.scene, mirror, geometry))

    def in_steel_terms(self, settings: Settings) -> Settings:
        defaults = {name: option.default for name, option in STEEL_OPTIONS.items()}
        springs = {"implicit_springs": settings["integrator"] == "discrete"}
        return {**defaults, **_AS_STEEL, **springs, **settings}

    def approximations(self, settings: Settings) -> Sequence[Approximation]:
        return approximations(settings)

    def saved_data(self, geometry: Geometry) -> Mapping[str, Any]:
        defaults = {name: option.default for name, option in self.options.items()}
        return saved_templates(geometry, defaults)
