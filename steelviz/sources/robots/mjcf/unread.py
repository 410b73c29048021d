"""Reports whatever a compiled MuJoCo model holds that the importer did not read.

No list of losses is kept. An array, option or flag counts as lost if the importer never asked for
it and the file gives it another value than MuJoCo's default, unless it is known to be no loss. So
what a later MuJoCo adds is reported too.
"""

import re
from functools import cache
from typing import Any

import mujoco
import numpy as np

from steelviz.sources.robots.mjcf.compiled import name_of
from steelviz.sources.robots.report import Kind, Notes

_PLAIN = """
<mujoco>
  <worldbody><body name="b"><joint name="j"/><geom name="g" size="1"/><site/></body>
    <geom name="h" size="1"/></worldbody>
  <contact><pair geom1="g" geom2="h"/></contact>
  <equality><joint joint1="j"/></equality>
  <tendon><fixed><joint joint="j" coef="1"/></fixed></tendon>
  <actuator><general joint="j"/></actuator>
  <sensor><jointpos joint="j"/></sensor>
  <keyframe><key/></keyframe>
</mujoco>"""
_OWNERS = {"jnt": "joint", "dof": "joint", "eq": "equality"} | {
    kind: kind for kind in ("body", "geom", "site", "pair", "tendon", "actuator", "sensor", "key")
}
_NO_LOSS = re.compile(
    r"""
    # What MuJoCo works out for itself: addresses, counts, sparsity, bounds and sizes at rest.
    [A-Z_].* | (map|bvh|oct|efm|tree|ten|name)[A-Z0-9_s].* | .*(adr|num|bvh.*|invweight0|treeid)
    | .*_(sameframe|simple|weldid|aabb|rbound|acc0|M0|length0?|actuatorid|signature|needstage)
    | body_(contype|conaffinity|margin|subtreemass) | dof_(bodyid|jntid|parentid) | jnt_bodyid
    | sensor_(datatype|dim) | mesh_(graph|extrema|poly.*|pos|quat|scale) | qpos(0|_spring)
    | tendon_type | actuator_ctrlspec
    # What the importer reads only where it acts, or through MuJoCo's own functions.
    | site_.* | key_(time|qpos|qvel|act|ctrl|mpos|mquat)
    | (geom|pair)_(size|condim|dim|friction|gap|margin|priority|solmix|solref|solimp|geom.)
    | (jnt|tendon)_(range|margin|solref|solimp)(_lim)?
    | flag\.(actuation|clampctrl|constraint|contact|damper|equality|filterparent|frictionloss)
    | flag\.(gravity|limit|spring|override) | opt\.o_.*
    # What is only drawn, or left for the user's own code.
    | (cam|light|mat|tex|skin|numeric|text|tuple)_.* | mesh_.*(normal|texcoord)
    | .*_(user|group|matid|rgba|width|castshadow)
    # How MuJoCo finds its answer.
    | opt\.(.*iterations|.*tolerance|sdf_initpoints|solver|integrator|jacobian|cone|impratio)
    | flag\.(warmstart|midphase|island|autoreset|eulerdamp|refsafe|(native|multi)ccd|energy|fwdinv)
    | flag\.(invdiscrete|diagexact|sleep|speculative|sensor) | opt\..*ableflags
    """,
    re.VERBOSE,
)


class _WatchedOptions:
    def __init__(self, options: mujoco.MjOption, read: set[str]) -> None:
        self._options, self._read = options, read

    def __getattr__(self, name: str) -> Any:
        self._read.add(f"opt.{name}")
        return getattr(self._options, name)


class WatchedModel:
    """Stands for a compiled model, and notes which of its arrays and options were asked for.

    MuJoCo's functions take it too, since pybind11 asks an object of another type for its pointer.
    """

    def __init__(self, model: mujoco.MjModel) -> None:
        self._model = model
        self.read: set[str] = set()

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._model, name)
        if name == "opt":
            return _WatchedOptions(value, self.read)
        if isinstance(value, np.ndarray):
            self.read.add(name)
        return value


def note_unread(model: mujoco.MjModel, read: set[str], notes: Notes) -> None:
    """Note each array, option and flag that holds physics and is not among those `read`."""
    for name in dir(model):
        values = getattr(model, name)
        if isinstance(values, np.ndarray) and values.size and _is_unread(name, read):
            _note_array(model, name, notes)
    options = (
        name
        for name in dir(model.opt)
        if _is_unread(f"opt.{name}", read)
        and not name.startswith("_")
        and np.any(getattr(model.opt, name) != getattr(_plain().opt, name))
    )
    notes.add_if_any(Kind.LOST, "These attributes of <option>.", options)
    flags = (
        name
        for bits, kinds in (
            (model.opt.disableflags, mujoco.mjtDisableBit),
            (model.opt.enableflags, mujoco.mjtEnableBit),
        )
        for member, bit in kinds.__members__.items()
        if (name := member.partition("_")[2].lower()) and bits & int(bit)
        if _is_unread(f"flag.{name}", read)
    )
    notes.add_if_any(Kind.LOST, "These attributes of <flag>.", flags)


def _is_unread(name: str, read: set[str]) -> bool:
    return name not in read and not _NO_LOSS.fullmatch(name)


def _note_array(model: mujoco.MjModel, name: str, notes: Notes) -> None:
    prefix, _, attribute = name.partition("_")
    values, default = getattr(model, name), getattr(_plain(), name)
    if prefix not in _OWNERS:  # a whole kind of element, such as a flex or a plugin
        kind = prefix.removesuffix("edge")
        count = getattr(model, f"n{kind}", 0) if hasattr(mujoco.mjtObj, _code(kind)) else 0
        names = (name_of(model, kind, index) for index in range(count))
        notes.add(Kind.LOST, f"Every <{kind}>.", *names)
        return
    plain = default[-1] if default.shape[1:] == values.shape[1:] and len(default) else 0
    rows = np.flatnonzero((values != plain).reshape(len(values), -1).any(axis=1))
    kind, owners = _OWNERS[prefix], model.dof_jntid[rows] if prefix == "dof" else rows
    text = f"The `{attribute}` of each of these <{kind}> elements."
    notes.add_if_any(Kind.LOST, text, (name_of(model, kind, owner) for owner in owners))


def _code(kind: str) -> str:
    return f"mjOBJ_{kind.upper()}"


@cache
def _plain() -> mujoco.MjModel:
    """A model with one element of each kind, at MuJoCo's defaults."""
    return mujoco.MjModel.from_xml_string(_PLAIN)
