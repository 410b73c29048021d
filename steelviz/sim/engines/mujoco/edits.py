"""Writes the edits of the run's model into a MuJoCo model.

Only an entry that differs from the model as it was built is written. All else keeps the template's
value in full precision, so an MJCF keeps its bits, and gets them back when an edit is undone.
"""

from collections.abc import Callable
from operator import attrgetter
from typing import Any

import mujoco
import numpy as np
from mujoco import mjtFricMix
from newton import BodyFlags
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from steelviz.sim.data.geometry import Geometry
from steelviz.sim.data.pair_rules import listed_entries
from steelviz.sim.engines.mujoco.places import BALL, FREE, Places, names_of
from steelviz.sim.engines.mujoco.templates import Template
from steelviz.sim.model.mjspec.bodies import limit_range, principal_axes
from steelviz.sim.model.mjspec.conversion import Indices, decimal, placed
from steelviz.sim.model.mjspec.shapes import MIXED, condim_of
from steelviz.sim.model.serialized import EQUALITIES
from steelviz.sim.settings.overrides import SOFTNESS
from steelviz.sim.state.host_mirror import HostMirror
from steelviz.sim.state.placement import Pose

_FRICTIONS = ("shape_material_mu", "shape_material_mu_torsional", "shape_material_mu_rolling")
_OF_DOFS = {
    "joint_armature": "dof_armature",
    "joint_damping": "dof_damping",
    "joint_friction": "dof_frictionloss",
}
_OF_TENDONS = {
    "steel.tendon_stiffness": "tendon_stiffness",
    "steel.tendon_damping": "tendon_damping",
    "steel.tendon_friction": "tendon_frictionloss",
    "steel.tendon_armature": "tendon_armature",
}
_SURFACES = ("shape_surface_velocity", "steel.surface_velocity")
ARRAYS = (
    *(*_OF_TENDONS, *_SURFACES, "steel.tendon_limit_lower", "steel.tendon_limit_upper"),
    *("steel.tendon_rest_lower", "steel.tendon_rest_upper"),
    *("gravity", "body_mass", "body_inertia", "body_com", "body_flags", "steel.disable_gravity"),
    *("joint_stiffness", "joint_rest_q", "joint_limit_lower", "joint_limit_upper", *_OF_DOFS),
    *("joint_axis", "joint_X_p", "joint_X_c", "joint_enabled", f"{EQUALITIES}enabled"),
    *("shape_material_friction_mode", "shape_margin", "steel.adhesion", *_FRICTIONS),
    "steel.pair_friction",
    *(f"{owner}_{key}" for owner in ("shape", "joint") for key in SOFTNESS),
)
_WRITTEN = (
    *(
        *_OF_TENDONS.values(),
        "tendon_range",
        "tendon_limited",
        "tendon_lengthspring",
        "geom_surfacevel",
    ),
    *("body_mass", "body_inertia", "body_iquat", "body_ipos", "body_gravcomp", "body_pos"),
    *("body_quat", "jnt_stiffness", "qpos_spring", "jnt_range", "jnt_limited", *_OF_DOFS.values()),
    *("eq_active0", "site_pos", "site_quat", "geom_friction", "geom_condim", "geom_margin"),
    *("geom_adhesion", "pair_friction", "pair_dim", "jnt_pos", "jnt_axis"),
    *(f"{owner}_{key}" for owner in ("geom", "pair", "jnt", "eq") for key in SOFTNESS),
)
_IMMOVABLE = 1e8  # times the model's mass: the armature that makes a joint kinematic


class ModelEdits:
    """Keeps one world's MuJoCo model in step with the run's."""

    def __init__(
        self,
        model: mujoco.MjModel,
        template: Template,
        mirror: HostMirror,
        geometry: Geometry,
        world: int,
    ) -> None:
        self._geometry = geometry
        self._model, self._template, self._mirror, self._world = model, template, mirror, world
        self._is_edited = False
        self._mixed = [
            pair
            for pair, name in enumerate(names_of(model, "pair", model.npair))
            if name.startswith(MIXED)
        ]
        self.kinematic: Indices = np.zeros(0, np.intp)  # the joints that a step must not move

    def apply(self, with_adhesion: bool) -> None:
        """`with_adhesion` is false where that array holds only what the file's actuators ask."""
        model, template = self._model, self._template.model
        was_edited, self._is_edited = self._is_edited, False
        for name in _WRITTEN if was_edited else ():
            getattr(model, name)[:] = getattr(template, name)
        self._edit_gravity()
        self._edit_bodies()
        self._edit_joints()
        self._edit_tendons()
        self._edit_axes()
        self._edit_anchors()
        self._edit_surfaces()
        self._edit_geoms(with_adhesion)
        self._edit_pairs()
        self._edit_softness()
        flags = self._mirror.read("body_flags")[self._template.own.body[model.jnt_bodyid]]
        self.kinematic = np.flatnonzero(flags & int(BodyFlags.KINEMATIC))
        self._is_edited |= len(self.kinematic) > 0
        if was_edited or self._is_edited:
            self._set_constants()

    def _set_constants(self) -> None:
        model, scratch = self._model, mujoco.MjData(self._model)
        mujoco.mj_setConst(model, scratch)
        if len(self.kinematic):
            scale = model.stat.meaninertia  # of the solver's tolerance
            heavy = _IMMOVABLE * max(float(model.body_mass.sum()), 1.0)
            model.dof_armature[np.isin(model.dof_jntid, self.kinematic)] = heavy
            mujoco.mj_setConst(model, scratch)
            model.stat.meaninertia = scale

    def _changed(
        self, array: str, at: Callable[[Places], Indices]
    ) -> tuple[Indices, NDArray[Any], NDArray[Any]]:
        """Return MuJoCo's parts whose entry was edited, with its value now and as it was built."""
        own, first = at(self._template.own), at(self._template.places)
        if not len(known := np.flatnonzero(own >= 0)):
            return known, np.zeros(0), np.zeros(0)
        now, built = self._mirror.read(array)[own[known]], self._mirror.built(array)[first[known]]
        differs = (now != built).any(axis=tuple(range(1, now.ndim)))
        self._is_edited |= bool(differs.any())
        widen = decimal if now.dtype.kind == "f" else np.asarray
        return known[differs], widen(now[differs]), widen(built[differs])

    def _edit_gravity(self) -> None:
        now, built = self._mirror.read("gravity")[self._world], self._mirror.built("gravity")
        is_a_copy = (self._template.own.body != self._template.places.body).any()
        same = now == built[0 if is_a_copy else self._world]
        self._model.opt.gravity = np.where(same, self._template.model.opt.gravity, decimal(now))

    def _edit_bodies(self) -> None:
        model = self._model
        for array, name in (("body_mass", "body_mass"), ("steel.disable_gravity", "body_gravcomp")):
            bodies, values, _ = self._changed(array, lambda places: places.body)
            getattr(model, name)[bodies] = values
        bodies, centres, built = self._changed("body_com", lambda places: places.body)
        for body, centre, before in zip(bodies, centres, built, strict=True):
            model.body_ipos[body] = np.where(centre == before, model.body_ipos[body], centre)
        bodies, inertias, _ = self._changed("body_inertia", lambda places: places.body)
        for body, inertia in zip(bodies, inertias, strict=True):
            axes = Rotation.from_quat(np.roll(model.body_iquat[body], -1)).as_matrix()
            moments = np.diag(own := axes.T @ inertia @ axes)
            if np.abs(own - np.diag(moments)).max() <= 1e-5 * moments.max():
                model.body_inertia[body] = moments
            else:
                model.body_inertia[body], model.body_iquat[body] = principal_axes(inertia)

    def _edit_joints(self) -> None:
        model, joint_of = self._model, self._model.dof_jntid
        within = np.arange(model.nv) - model.jnt_dofadr[joint_of]
        for array, name in _OF_DOFS.items():
            self._edit_own_share(array, name, lambda places: places.dof[joint_of] + within)

        def scalar(at: Indices) -> Indices:
            return np.where(model.jnt_type > BALL, at, -1)

        joints, values, _ = self._changed("joint_stiffness", lambda places: places.dof)
        model.jnt_stiffness[joints] = values
        joints, values, _ = self._changed("joint_rest_q", lambda places: scalar(places.coordinate))
        model.qpos_spring[model.jnt_qposadr[joints]] = values
        self._edit_limits("joint_limit", "jnt", lambda places: scalar(places.dof))
        for array, name in (("joint_enabled", "closure"), (f"{EQUALITIES}enabled", "coupling")):
            equalities, values, _ = self._changed(array, attrgetter(name))
            model.eq_active0[equalities] = values

    def _edit_tendons(self) -> None:
        for array, name in _OF_TENDONS.items():
            self._edit_own_share(array, name, lambda places: places.tendon)
        self._edit_limits("steel.tendon_limit", "tendon", lambda places: places.tendon)
        for side, end in enumerate(("lower", "upper")):
            tendons, values, _ = self._changed(f"steel.tendon_rest_{end}", lambda at: at.tendon)
            self._model.tendon_lengthspring[tendons, side] = values

    def _edit_own_share(self, array: str, name: str, at: Callable[[Places], Indices]) -> None:
        """Write a value to which the run's model has added what the file's actuators reflect."""
        parts, values, built = self._changed(array, at)
        own = getattr(self._model, name)[parts]
        reflected = np.where(np.isclose(built, own, 1e-6, 0.0), 0.0, built - own)
        getattr(self._model, name)[parts] = np.maximum(values - reflected, 0.0)

    def _edit_limits(self, stem: str, table: str, at: Callable[[Places], Indices]) -> None:
        ranges, limited = (getattr(self._model, f"{table}_{name}") for name in ("range", "limited"))
        edited: dict[int, list[float]] = {}
        for side, end in enumerate(("lower", "upper")):
            parts, values, _ = self._changed(f"{stem}_{end}", at)
            for part, value in zip(parts.tolist(), values.tolist(), strict=True):
                own = ranges[part] if limited[part] else (-np.inf, np.inf)
                edited.setdefault(part, list(own))[side] = value
        for part, (lower, upper) in edited.items():
            bounds = limit_range(lower, upper)
            limited[part], ranges[part] = bool(bounds), bounds or (0.0, 0.0)

    def _edit_surfaces(self) -> None:
        """Add the change of each surface's velocity. A mesh's geom has a frame of its own."""
        model, shapes = self._model, self._template.own.shape
        for array in _SURFACES:
            for geom, now, built in zip(*self._changed(array, lambda at: at.shape), strict=True):
                shape = Pose.of(self._geometry.shapes.pose[shapes[geom]])
                own = Pose.of([*model.geom_pos[geom], *np.roll(model.geom_quat[geom], -1)])
                linear, angular = shape.direction(
                    np.pad(now - built, (0, 6 - len(now))).reshape(2, 3)
                )
                linear += np.cross(angular, own.position - shape.position)
                model.geom_surfacevel[geom] += own.inverse().direction([linear, angular]).ravel()

    def _edit_axes(self) -> None:
        model = self._model
        joints, axes, _ = self._changed(
            "joint_axis", lambda places: np.where(model.jnt_type > BALL, places.dof, -1)
        )
        for joint, axis in zip(joints, axes, strict=True):
            anchor = self._mirror.built("joint_X_c")[self._template.places.joint[joint]]
            model.jnt_axis[joint] = Pose.of(anchor).direction(axis / np.linalg.norm(axis))

    def _edit_anchors(self) -> None:
        """Move the bodies, and the sites of loop joints, whose anchors were moved."""
        model, carriers = self._model, np.append(self._geometry.bodies.joint, -1)
        is_free = np.append(model.jnt_type == FREE, False)[model.body_jntadr]
        is_held = (model.body_mocapid < 0) & ~is_free

        def held(places: Places) -> Indices:
            first = np.append(places.joint, -1)[model.body_jntadr]
            return np.where(is_held, np.where(first >= 0, first, carriers[places.body]), -1)

        for body, now, built in zip(*self._changed("joint_X_p", held), strict=True):
            own = Pose.of([*model.body_pos[body], *np.roll(model.body_quat[body], -1)])
            moved = placed(Pose.of(now) * Pose.of(built).inverse() * own)
            model.body_pos[body], model.body_quat[body] = moved["pos"], moved["quat"]
        for body, now, built in zip(*self._changed("joint_X_c", held), strict=True):
            shift = Pose.of(now) * Pose.of(built).inverse()
            own = Pose.of([*model.body_pos[body], *np.roll(model.body_quat[body], -1)])
            moved = placed(own * shift.inverse())
            model.body_pos[body], model.body_quat[body] = moved["pos"], moved["quat"]
            for joint in np.flatnonzero(model.jnt_bodyid == body):
                model.jnt_pos[joint] = shift.point(model.jnt_pos[joint])
                model.jnt_axis[joint] = shift.direction(model.jnt_axis[joint])
        on_sites = (model.eq_objtype == mujoco.mjtObj.mjOBJ_SITE) & (not self._template.is_the_file)
        for array, sites in (("joint_X_c", model.eq_obj1id), ("joint_X_p", model.eq_obj2id)):
            changes = self._changed(array, lambda places: np.where(on_sites, places.closure, -1))
            for site, now, built in zip(sites[changes[0]], *changes[1:], strict=True):
                own = Pose.of([*model.site_pos[site], *np.roll(model.site_quat[site], -1)])
                moved = placed(Pose.of(now) * Pose.of(built).inverse() * own)
                model.site_pos[site], model.site_quat[site] = moved["pos"], moved["quat"]

    def _edit_geoms(self, with_adhesion: bool) -> None:
        model = self._model
        for column, array in enumerate(_FRICTIONS):
            geoms, values, _ = self._changed(array, lambda places: places.shape)
            model.geom_friction[geoms, column] = values
        geoms, modes, _ = self._changed("shape_material_friction_mode", lambda at: at.shape)
        model.geom_condim[geoms] = [condim_of(mode) for mode in modes.tolist()]
        geoms, values, _ = self._changed("shape_margin", lambda places: places.shape)
        model.geom_margin[geoms] = values
        if with_adhesion:
            geoms, values, _ = self._changed("steel.adhesion", lambda places: places.shape)
            model.geom_adhesion[geoms] = values
        for pair in self._mixed:
            geoms = np.array([model.pair_geom1[pair], model.pair_geom2[pair]])
            geoms = geoms[model.geom_priority[geoms] == model.geom_priority[geoms].max()]
            model.pair_friction[pair] = _mixed(model, model.geom_friction[geoms])[[0, 0, 1, 2, 2]]
            model.pair_dim[pair] = model.geom_condim[geoms].max()

    def _edit_pairs(self) -> None:
        """Write the friction of listed pairs. The second axis follows, unless it has its own."""
        model = self._model
        geoms = np.column_stack([model.pair_geom1, model.pair_geom2])
        pairs, frictions, _ = self._changed(
            "steel.pair_friction",
            lambda places: listed_entries(self._mirror.read, places.shape[geoms]),
        )
        for pair, friction in zip(pairs, frictions, strict=True):
            sliding = model.pair_friction[pair, :2]
            sliding[sliding == sliding[0]] = friction[0]

    def _edit_softness(self) -> None:
        """Write `solref` and `solimp`. An explicit pair with an edited geom mixes its two anew."""
        model, own = self._model, self._template.own
        followers = np.where(model.eq_type == mujoco.mjtEq.mjEQ_JOINT, model.eq_obj1id, -1)
        of_equalities = np.where(followers >= 0, np.append(own.joint, -1)[followers], own.closure)
        for key in SOFTNESS:
            for table, owner, at in (
                ("geom", "shape", own.shape),
                ("jnt", "joint", own.joint),
                ("eq", "joint", of_equalities),
            ):
                parts = np.flatnonzero(at >= 0)
                wanted = self._mirror.read(f"{owner}_{key}")[at[parts]]
                is_set = ~np.isnan(wanted[:, 0])
                parts, wanted = parts[is_set], decimal(wanted[is_set])
                held = getattr(model, f"{table}_{key}")
                held[parts] = np.where(np.isnan(wanted), held[parts], wanted)
                self._is_edited |= len(parts) > 0
                if table == "geom":
                    geoms = np.column_stack([model.pair_geom1, model.pair_geom2])
                    pairs = np.isin(geoms, parts).any(axis=1)
                    getattr(model, f"pair_{key}")[pairs] = held[geoms[pairs]].mean(axis=1)


def _mixed(model: mujoco.MjModel, frictions: NDArray[np.float64]) -> NDArray[np.float64]:
    """Mix the frictions of one geom or two as `fricmix` says."""
    if model.opt.fricmix == mjtFricMix.mjFRICMIX_GEOMETRIC:
        return np.asarray(frictions.prod(axis=0) ** (1.0 / len(frictions)))
    pick = np.min if model.opt.fricmix == mjtFricMix.mjFRICMIX_MIN else np.max
    return np.asarray(pick(frictions, axis=0))
