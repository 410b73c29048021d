"""Provides each world's MuJoCo model as it was built: the MJCF itself, or a conversion.

Most edits are then written into a copy of it. Collision filters need another compiled model, and so
does a centre of mass that leaves its body's origin.
"""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import mujoco
import numpy as np
from mujoco import mjtBias, mjtJoint, mjtTrn

from steelviz.sim.data import limits
from steelviz.sim.data.geometry import Geometry
from steelviz.sim.data.world_labels import copies_of, labels_of
from steelviz.sim.engines.mujoco import from_file
from steelviz.sim.engines.mujoco.options import OPTIONS
from steelviz.sim.engines.mujoco.places import SERVO, TENDON_SERVO, NameIndex, Places, names_of
from steelviz.sim.errors import InputError, one_line
from steelviz.sim.model.collision_filters import contact_pairs, filters_in
from steelviz.sim.model.mjcf_file import MjcfFile, taking_warnings
from steelviz.sim.model.mjspec.conversion import Indices, Names, names_in
from steelviz.sim.model.mjspec.convert import to_mjspec
from steelviz.sim.model.serialized import EQUALITIES
from steelviz.sim.settings.options import Settings
from steelviz.sim.settings.overrides import STRUCTURE
from steelviz.sim.state.host_mirror import HostMirror
from steelviz_scenes import Scene
from steelviz_solver import Value

_SAVED = "compiled_mjcf"  # the key in a saved run's data
_MOST_BYTES = 2**31 - 1  # of a compiled model; MuJoCo counts them in an int
_PLAIN = mujoco.MjSpec()
_THE_FILE = "MuJoCo runs the file itself. What the import changes or leaves out is only for Steel."
_CONVERTED = "This model is converted for MuJoCo"


class Template(NamedTuple):
    model: mujoco.MjModel  # it is never changed
    places: Places  # of the parts that it was made from
    own: Places  # of the parts of the world that it is for
    is_the_file: bool


@dataclass
class _Compiled:
    """The models that were compiled for one geometry. A run's forks share them."""

    models: dict[str, mujoco.MjModel] = field(default_factory=dict)
    is_the_file: bool | None = None  # None until that has been tried
    notes: dict[str, None] = field(default_factory=dict)
    packed: dict[str, Any] = field(default_factory=dict)  # the models, for a saved run


class _NotTheFileError(Exception):
    """The run's model is not that of its MJCF. The message says why."""


_COMPILED: WeakKeyDictionary[Geometry, _Compiled] = WeakKeyDictionary()


class Templates:
    def __init__(self, scene: Scene, mirror: HostMirror, geometry: Geometry) -> None:
        self._scene, self._mirror, self._geometry = scene, mirror, geometry
        self._compiled = _COMPILED.setdefault(geometry, _Compiled())
        self._copies = copies_of(geometry)
        self._places: dict[str, Places] = {}

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(self._compiled.notes)

    def activations(self, world: int) -> tuple[tuple[Indices, Indices], Indices]:
        """Return where a world's actuators keep their states: in Steel's table, and in `act`."""
        file = self._scene.file_model
        known = (
            file.activations if isinstance(file, MjcfFile) and self._compiled.is_the_file else ()
        )
        entries, slots, places = np.array(known, np.intp).reshape(-1, 3).T
        first = world * (len(self._geometry.actuator_bodies) // self._copies)
        return (first + entries, slots), places

    @staticmethod
    def key(settings: Settings) -> object:
        """All of the settings that `for_worlds` depends on, beside those that restart a run."""
        return filters_in(settings), _moves_a_centre(settings)

    def for_worlds(self, settings: Settings) -> list[Template]:
        compiled = self._compiled
        pairs = contact_pairs(self._mirror, self._geometry, settings).astype(np.intp)
        if compiled.is_the_file is None:
            compiled.is_the_file = self._scene.file_model is not None or (
                _SAVED in self._scene.saved_data
            )
            compiled.notes = {_THE_FILE: None} if compiled.is_the_file else {}
            try:
                return self._for_worlds(settings, pairs)
            except _NotTheFileError as why:
                compiled.is_the_file = False
                compiled.models.clear()
                compiled.notes = {f"{_CONVERTED}, and not run from its file: {why}.": None}
                self._places.clear()
            except InputError:
                compiled.is_the_file = None
                raise
        try:
            return self._for_worlds(settings, pairs)
        except _NotTheFileError as why:
            raise InputError(f"MuJoCo needs to compile the file again for this: {why}") from None

    def _for_worlds(self, settings: Settings, pairs: Indices) -> list[Template]:
        geometry, compiled, templates = self._geometry, self._compiled, []
        is_filtered, couplings = bool(filters_in(settings)), self._couplings
        index: NameIndex | None = None
        for world in range(geometry.world_count):
            first = 0 if self._copies > 1 else world
            key = f"{first} {compiled.is_the_file and _moves_a_centre(settings)}"
            own = self._pairs_of(pairs, world) if is_filtered else None
            key += "" if own is None else f" {zlib.crc32(own.tobytes())}"
            if key not in compiled.models:
                compiled.models[key] = self._compile(key, first, settings, own)
            model = compiled.models[key]
            if key not in self._places:
                index = index or NameIndex(geometry, self._names)
                self._places[key] = index.places(model)
                if compiled.is_the_file:
                    self._check_fit(self._places[key])
                what = f"bytes, for MuJoCo's models of {geometry.world_count:,} worlds,"
                limits.check_count(what, model.nbuffer * geometry.world_count, limits.MUJOCO_BYTES)
            places = self._places[key]
            copy = world if self._copies > 1 else 0
            shifted = places.in_copy(geometry, copy, self._copies, couplings)
            templates.append(Template(model, places, shifted, bool(compiled.is_the_file)))
        return templates

    @cached_property
    def _couplings(self) -> int:
        return len(self._mirror.built(f"{EQUALITIES}type"))

    @property
    def _names(self) -> Names:
        if not self._compiled.is_the_file:
            return names_in(self._geometry)
        return Names(**labels_of(self._geometry))

    def _pairs_of(self, pairs: Indices, world: int) -> Indices:
        """A world's pairs, in order. Those of a copy are given as the first copy's shapes."""
        own = pairs[np.isin(self._mirror.read("shape_world")[pairs], (world, -1)).all(axis=1)]
        shift = world * (len(self._geometry.shapes.label) // self._copies) * (self._copies > 1)
        return np.unique(np.sort(own - shift), axis=0)

    def _compile(
        self, key: str, world: int, settings: Settings, pairs: Indices | None
    ) -> mujoco.MjModel:
        notes, file = self._compiled.notes, self._scene.file_model
        if self._compiled.is_the_file:
            if isinstance(file, MjcfFile):
                return self._from_file(file, settings, pairs)
            return _unpacked(self._scene.saved_data[_SAVED], key)
        try:
            with taking_warnings(lambda text: notes.setdefault(f"MuJoCo warns: {text}")):
                return self._converted(world, pairs)
        except (ValueError, mujoco.FatalError) as error:
            if isinstance(error, InputError):
                raise
            raise InputError(f"MuJoCo refuses this model: {one_line(error)}") from error

    def _converted(self, world: int, pairs: Indices | None) -> mujoco.MjModel:
        notes = self._compiled.notes
        mirror, geometry = self._mirror, self._geometry
        spec, left_out = to_mjspec(
            mirror, geometry, world, pairs=pairs, read=mirror.built, for_a_file=False
        )
        if world == 0:
            lost = "; ".join(f"{what} ({parts})" for what, parts in left_out.items())
            notes[f"{_CONVERTED}, which leaves out: {lost}." if lost else f"{_CONVERTED}."] = None
        _prepare(spec, any_centre=True)
        return spec.compile()

    def _from_file(
        self, file: MjcfFile, settings: Settings, pairs: Indices | None
    ) -> mujoco.MjModel:
        names, geometry = self._names, self._geometry

        def change(spec: mujoco.MjSpec, model: mujoco.MjModel) -> None:
            from_file.name_all(spec, model)
            from_file.drop_pictures(spec)
            from_file.follow_switches(spec, self._mirror, geometry, names)
            if pairs is not None:
                built = self._pairs_of(contact_pairs(self._mirror, geometry, {}).astype(np.intp), 0)
                old, new = ({(a, b) for a, b in each.tolist()} for each in (built, pairs))
                from_file.follow_filters(spec, geometry, names, old - new, new - old)
            from_file.keep_one_key(spec)
            _prepare(spec, _moves_a_centre(settings))

        if not set(names_of(file.model, "body", file.model.nbody)[1:]) <= set(names.body):
            raise _NotTheFileError("bodies were deleted")
        try:
            model = file.compile_changed(change)
        except InputError as error:
            raise _NotTheFileError(str(error)) from error
        from_file.set_start(model, file, str(settings.get("keyframe")))
        if model.opt.enableflags & int(mujoco.mjtEnableBit.mjENBL_SLEEP):
            model.opt.enableflags &= ~int(mujoco.mjtEnableBit.mjENBL_SLEEP)
            text = "The file's flag `sleep` is off here, as MuJoCo cannot restore who sleeps."
            self._compiled.notes[text] = None
        return model

    def _check_fit(self, places: Places) -> None:
        """Raise unless each body and joint has its twin, but for links and joints of the import."""
        geometry = self._geometry
        if (places.body[1:] < 0).any() or (places.joint < 0).any():
            raise _NotTheFileError("bodies were deleted")
        bodies = np.arange(len(geometry.bodies.label) // self._copies)
        shapes = geometry.shapes.body[: len(geometry.shapes.label) // self._copies]
        others = np.setdiff1d(bodies, places.body)
        is_static_added = (shapes < 0) & geometry.shapes.collides[: len(shapes)]
        is_static_added[places.shape[places.shape >= 0]] = False
        if np.isin(shapes, others).any() or is_static_added.any():
            raise _NotTheFileError("bodies were added")


def _moves_a_centre(settings: Settings) -> bool:
    """Whether an edit may give a body's mass matrix terms that MuJoCo has compiled away."""
    return any(name.rpartition(":")[2].startswith(("com_", *STRUCTURE)) for name in settings)


def _prepare(spec: mujoco.MjSpec, any_centre: bool) -> None:
    """Give each slide, hinge and tendon an idle actuator, for when the run drives it."""
    for joint in list(spec.joints):
        if joint.type in (mjtJoint.mjJNT_SLIDE, mjtJoint.mjJNT_HINGE):
            _add_servo(spec, SERVO + joint.name, joint.name, mjtTrn.mjTRN_JOINT)
    for tendon in list(spec.tendons):
        _add_servo(spec, TENDON_SERVO + tendon.name, tendon.name, mjtTrn.mjTRN_TENDON)
    for body in spec.bodies if any_centre else ():
        body.simple = 0  # or MuJoCo counts on a diagonal mass matrix


def _add_servo(spec: mujoco.MjSpec, name: str, target: str, on: mjtTrn) -> None:
    """Add an actuator whose force is its control, whatever defaults the file has for actuators."""
    spec.add_actuator(
        _PLAIN.default, name=name, target=target, trntype=on, biastype=mjtBias.mjBIAS_AFFINE
    )


def saved_templates(geometry: Geometry, options: Mapping[str, Value]) -> dict[str, Any]:
    """Return an MJCF's compiled models as data, so that a saved run opens without the file."""
    compiled = _COMPILED.get(geometry)
    if compiled is None or not compiled.is_the_file:
        return {}
    for key, model in compiled.models.items():
        if key not in compiled.packed:
            buffer = np.empty(mujoco.mj_sizeModel(model), np.uint8)
            mujoco.mj_saveModel(model, None, buffer)
            compiled.packed[key] = np.frombuffer(zlib.compress(buffer.data, 1), np.uint8)
    version = mujoco.mj_versionString()
    return {_SAVED: {"version": version, "options": options, "models": dict(compiled.packed)}}


def saved_options(scene: Scene) -> dict[str, Value]:
    """Return the options of the MJCF that a saved run holds, if it holds one."""
    saved = scene.saved_data.get(_SAVED, {}).get("options", {})
    return {name: OPTIONS[name].check(value) for name, value in saved.items() if name in OPTIONS}


def _unpacked(saved: Mapping[str, Any], key: str) -> mujoco.MjModel:
    if saved["version"] != mujoco.mj_versionString():
        raise _NotTheFileError(f"it was saved with MuJoCo {saved['version']}")
    if key not in saved["models"]:
        raise _NotTheFileError("a saved run holds it only as it was compiled")
    try:
        content = zlib.decompressobj().decompress(saved["models"][key].tobytes(), _MOST_BYTES)
        with taking_warnings(lambda _: None):
            return mujoco.MjModel.from_binary_path("saved.mjb", {"saved.mjb": content})
    except (ValueError, zlib.error, mujoco.FatalError) as error:
        raise _NotTheFileError("MuJoCo cannot read the model in this saved run") from error
