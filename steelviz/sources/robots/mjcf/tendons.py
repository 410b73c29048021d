"""Imports fixed tendons, each of which is a weighted sum of joints."""

from mujoco import mjtWrap

from steelviz.sources.robots.actuator import Actuator
from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.mjcf.compiled import Compiled, is_on, name_of
from steelviz.sources.robots.mjcf.strings import strings_of
from steelviz.sources.robots.mjcf.tree import Places
from steelviz.sources.robots.report import Kind


def joints_of(model: Compiled, tendon: int) -> dict[int, float]:
    """A fixed tendon's coefficient for each joint. A spatial tendon has none."""
    wraps = range(model.tendon_adr[tendon], model.tendon_adr[tendon] + model.tendon_num[tendon])
    return {
        int(model.wrap_objid[wrap]): float(model.wrap_prm[wrap])
        for wrap in wraps
        if model.wrap_type[wrap] == mjtWrap.mjWRAP_JOINT and model.wrap_prm[wrap]
    }


def add_tendons(model: Compiled, imported: Imported, places: Places) -> None:
    strings = {string.tendon for string in strings_of(model)}
    for tendon in range(model.ntendon):
        if joints := joints_of(model, tendon):
            _add_fixed(model, imported, places, tendon, joints)
        elif tendon not in strings:
            imported.notes.add(Kind.LOST, "Spatial tendons.", name_of(model, "tendon", tendon))


def _add_fixed(
    model: Compiled, imported: Imported, places: Places, tendon: int, joints: dict[int, float]
) -> None:
    name, notes = name_of(model, "tendon", tendon), imported.notes
    kp = float(model.tendon_stiffness[tendon] * is_on(model, "spring"))
    kv = float(model.tendon_damping[tendon] * is_on(model, "damper"))
    slack = model.tendon_lengthspring[tendon]
    if kp or kv:
        dofs = tuple(imported.builder.joint_qd_start[places.joint[joint]] for joint in joints)
        gears, bias = tuple(joints.values()), kp * float(slack.mean())
        imported.actuators.append(
            Actuator(name="", dofs=dofs, gears=gears, bias=bias, kp=kp, kv=kv)
        )
        notes.add(Kind.CHANGED, "A fixed tendon's spring and damper became drives.", name)
    if kp and slack[0] != slack[1]:
        notes.add(Kind.LOST, "The dead band of a tendon's spring.", name)
    if model.tendon_limited[tendon]:
        notes.add(Kind.LOST, "The limits of fixed tendons.", name)
