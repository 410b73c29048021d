"""The line of Python that sets what a file cannot hold.

A line is for the user's own Newton or MuJoCo code, and names parts by their labels. What only
steelviz has is set on a `Run`.
"""

import math
from collections.abc import Sequence

import numpy as np

from steelviz.export.edits import Edit, EditedModel
from steelviz.sim.model.mjspec.conversion import decimal
from steelviz.sim.settings.overrides import BY_COORDINATE, COLLIDE, FIELDS, RANDOM, SOFTNESS
from steelviz_solver import OPTIONS, Value

_FIND = '''def find(labels, name):
    """Newton's importers put a path ahead of each name."""
    return next(i for i, label in enumerate(labels) if f"/{label}".endswith("/" + name.lstrip("/")))
'''
_SOLVER = "solver = SolverSteel(model, "
_ENUMS = {
    "integrator": "mjtIntegrator.mjINT_",
    "solver": "mjtSolver.mjSOL_",
    "cone": "mjtCone.mjCONE_",
    "fricmix": "mjtFricMix.mjFRICMIX_",
}


def script_of(lines: Sequence[str]) -> str:
    """Join lines, with what they need, and with one call for all of the solver's options."""
    keywords = [line[len(_SOLVER) : -1] for line in lines if line.startswith(_SOLVER)]
    others = [line for line in lines if not line.startswith(_SOLVER)]
    head = [_FIND] if any("find(" in line for line in lines) else []
    solver = [f"{_SOLVER}{', '.join(keywords)})"] if keywords else []
    return "".join(f"{line}\n" for line in (*head, *dict.fromkeys(others), *solver))


def of_a_run(name: str, value: Value) -> str:
    return f"run.set({name!r}, {_literal(value)})"


def of_steels_option(name: str, value: Value) -> str:
    if name == "dt":
        return f"solver.step(state_in, state_out, control, contacts, dt={value!r})"
    if name in ("rigid_contact_max", "contact_matching"):
        return f"pipeline = newton.CollisionPipeline(model, {name}={value!r})"
    if name == "deterministic":
        return f"{_SOLVER}{name}=wp.DeterministicMode.{value})"
    return f"{_SOLVER}{name}={_literal(value)})" if name in OPTIONS else of_a_run(name, value)


def of_mujocos_option(name: str, value: Value) -> str:
    if isinstance(value, bool):
        enables = name == "speculative"
        flags, bit = ("enable", "EnableBit.mjENBL") if enables else ("disable", "DisableBit.mjDSBL")
        change = "|= " if value == enables else "&= ~"
        return f"model.opt.{flags}flags {change}int(mujoco.mjt{bit}_{name.upper()})"
    text = f"mujoco.{_ENUMS[name]}{str(value).upper()}" if name in _ENUMS else repr(value)
    return f"model.opt.{'timestep' if name == 'dt' else name} = {text}"


def of_edits(edited: EditedModel, edits: Sequence[Edit]) -> str:
    """Return the line for some parts of one setting."""
    first = edits[0]
    name, value = first.setting, edited.run.settings[first.setting]
    if name.startswith(RANDOM):
        line = ""
    elif first.kind == COLLIDE:
        line = "" if value else _of_a_filter(edited, first)
    elif first.key in SOFTNESS:
        line = _of_softness(edited, edits)
    elif FIELDS[first.kind][first.key].type is not float or first.array.startswith("steel."):
        line = ""
    elif first.kind == "joint":
        line = _of_joints(edited, edits)
    else:
        line = _of_shapes(edited, edits) if first.kind == "shape" else ""
    return line or of_a_run(name, value)


def _of_joints(edited: EditedModel, edits: Sequence[Edit]) -> str:
    joints, first = edited.geometry.joints, edits[0]
    table = "q_start" if first.key in BY_COORDINATE else "qd_start"
    places = [(joints.label[e.part], e.entry - int(getattr(joints, table)[e.part])) for e in edits]

    def line(label: str, offset: str = "") -> str:
        entry = f"builder.joint_{table}[find(builder.joint_label, {label})]{offset}"
        return f"builder.{first.array}[{entry}] = {_literal(edited.value(first))}"

    if any(offset for _, offset in places):
        return f"for name, k in {places!r}: {line('name', ' + k')}"
    labels = [label for label, _ in places]
    return line(repr(labels[0])) if len(labels) == 1 else f"for name in {labels!r}: {line('name')}"


def _of_shapes(edited: EditedModel, edits: Sequence[Edit]) -> str:
    shapes, chosen = edited.geometry.shapes, {edit.part for edit in edits}
    bodies = sorted({int(shapes.body[shape]) for shape in chosen})
    if chosen >= set(np.flatnonzero(shapes.collides).tolist()):
        indices = "range(builder.shape_count)"
    elif bodies[0] >= 0 and all(chosen >= set(edited.colliders(body)) for body in bodies):
        indices = " + ".join(_shapes_of(edited, body) for body in bodies)
    else:
        labels = [shapes.label[shape] for shape in sorted(chosen)]
        indices = f"[find(builder.shape_label, name) for name in {labels!r}]"
    return f"for i in {indices}: builder.{edits[0].array}[i] = {_literal(edited.value(edits[0]))}"


def _of_a_filter(edited: EditedModel, edit: Edit) -> str:
    of = edited.geometry.shapes.body
    bodies = sorted({(int(of[a]), int(of[b])) for a, b in edited.changed_pairs(edit)})
    lists = (
        f"[(a, b) for a in {_shapes_of(edited, a)} for b in {_shapes_of(edited, b)}]"
        for a, b in bodies
    )
    return f"for a, b in {' + '.join(lists)}: builder.add_shape_collision_filter_pair(a, b)"


def _shapes_of(edited: EditedModel, body: int) -> str:
    label = f"find(builder.body_label, {edited.labels('body')[body]!r})"
    return f"builder.body_shapes[{label if body >= 0 else -1}]"


def _of_softness(edited: EditedModel, edits: Sequence[Edit]) -> str:
    first = edits[0]
    wanted = edited.now(first.array)[first.entry]
    numbers = decimal(wanted[~np.isnan(wanted)]).tolist()
    table, kind = ("geom", "geom") if first.kind == "shape" else ("jnt", "joint")
    labels = [edited.labels(edit.kind)[edit.part] for edit in edits]
    everyone = len(labels) > 1 and ":*:" in first.setting
    rows = ":" if everyone else f"[model.{kind}(name).id for name in {labels!r}]"
    return f"model.{table}_{first.key}[{rows}, :{len(numbers)}] = {numbers}"


def _literal(value: Value) -> str:
    is_endless = isinstance(value, float) and not math.isfinite(value)
    return f"float('{value}')" if is_endless else repr(value)
