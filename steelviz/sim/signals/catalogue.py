"""All the signals of a simulation, as a tree."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from steelviz.sim.data.signals import SignalNode, unit_of
from steelviz.sim.errors import InputError
from steelviz.sim.signals import bodies, contacts, joints, overall, tendons
from steelviz.sim.signals.contact_points import contact_points
from steelviz.sim.signals.labels import check_world, labels_in, split_world
from steelviz.sim.signals.last_step import last_step
from steelviz.sim.signals.logbook import IN_EACH_WORLD
from steelviz.sim.signals.names import resolve
from steelviz.sim.signals.observed import Observed
from steelviz_scenes.sensor import Sensor


def signal_tree(simulation: Observed, world: int = 0) -> SignalNode:
    """Return the tree of one world's signals that the engine can give.

    Any two bodies have contact signals. It lists each body that can collide against the static
    shapes and against everything, and the pairs that touch now.
    """
    geometry = simulation.geometry
    check_world(world, geometry.world_count)
    is_here = ((geometry.bodies.world == world) | (geometry.bodies.world < 0)).tolist()
    own_bodies = [
        label
        for label, here in zip(labels_in(geometry, "body").names, is_here, strict=True)
        if here
    ]
    own_joints = [j for j, child in enumerate(geometry.joints.child.tolist()) if is_here[child]]
    of_run = dict.fromkeys([*simulation.metric_units, *overall.UNITS])
    logs = [key for key in simulation.logged if split_world(key)[1] in (None, world)]
    logs = [key.removesuffix(IN_EACH_WORLD) for key in logs]
    groups = {
        "run": _found(simulation, {name: name for name in of_run}),
        "joint": _joint_nodes(simulation, own_joints),
        "tendon": _tendon_nodes(simulation, is_here),
        "body": _body_nodes(simulation, own_bodies),
        "contact": _contact_nodes(simulation, _pairs(simulation, is_here)),
        "sensor": _found(
            simulation,
            {s.name: _sensor_name(simulation, s, world) for s in simulation.scene.sensors},
        ),
        "log": _found(simulation, {key: f"log:{key}" for key in logs}),
    }
    return _group("", [_group(label, nodes) for label, nodes in groups.items() if nodes])


def _group(label: str, children: Iterable[SignalNode]) -> SignalNode:
    return SignalNode(label, children=tuple(children))


def _leaf(label: str, name: str, units: Sequence[str]) -> SignalNode:
    components = (SignalNode(f"[{i}]", f"{name}[{i}]", unit) for i, unit in enumerate(units))
    return SignalNode(label, name, unit_of(tuple(units)), tuple(components) if units[1:] else ())


def _found(simulation: Observed, names: dict[str, str]) -> list[SignalNode]:
    """A node for each name that can be resolved, under its key."""
    nodes = []
    for label, name in names.items():
        with suppress(InputError):
            nodes.append(_leaf(label, name, resolve(simulation, name).units))
    return nodes


def _given(simulation: Observed, stem: str, fields: Iterable[str]) -> list[str]:
    """Return the fields that the engine gives. It tries one part, as trying all would be slow."""
    return [node.label for node in _found(simulation, {f: f"{stem}:{f}" for f in fields})]


def _joint_nodes(simulation: Observed, chosen: Sequence[int]) -> list[SignalNode]:
    geometry, nodes = simulation.geometry, []
    is_given: dict[str, bool] = {}
    for joint in chosen:
        label, leaves = labels_in(geometry, "joint").names[joint], []
        for field in (f for f in joints.FIELDS if not joints.why_absent(geometry, joint, f)):
            if field not in is_given:
                is_given[field] = bool(_given(simulation, f"joint:{label}", [field]))
            if is_given[field]:
                units = joints.units_of(geometry, joint, field)
                leaves.append(_leaf(field, f"joint:{label}:{field}", units))
        nodes += [_group(label, leaves)] if leaves else []
    return nodes


def _tendon_nodes(simulation: Observed, is_here: Sequence[bool]) -> list[SignalNode]:
    geometry, labels = simulation.geometry, labels_in(simulation.geometry, "tendon").names
    own = [t for t, body in enumerate(geometry.tendons.body.tolist()) if body < 0 or is_here[body]]
    fields = _given(simulation, f"tendon:{labels[own[0]]}", tendons.FIELDS) if own else []

    def leaf(tendon: int, field: str) -> SignalNode:
        name = f"tendon:{labels[tendon]}:{field}"
        return _leaf(field, name, [tendons.unit_of(geometry, tendon, field)])

    return [_group(labels[t], (leaf(t, field) for field in fields)) for t in own]


def _body_nodes(simulation: Observed, labels: Sequence[str]) -> list[SignalNode]:
    fields = _given(simulation, f"body:{labels[0]}", bodies.FIELDS) if labels else []
    return [
        _group(label, (_leaf(f, f"body:{label}:{f}", bodies.FIELDS[f]) for f in fields))
        for label in labels
    ]


def _contact_nodes(simulation: Observed, pairs: dict[str, list[str]]) -> list[SignalNode]:
    if not pairs:
        return []
    fields = _given(simulation, f"contact:{next(iter(pairs))}:*", contacts.FIELDS)

    def pair(first: str, second: str) -> SignalNode:
        stem = f"contact:{first}:{second}"
        return _group(second, (_leaf(f, f"{stem}:{f}", [contacts.FIELDS[f]]) for f in fields))

    nodes = [_group(first, [pair(first, other) for other in pairs[first]]) for first in pairs]
    return nodes if fields else []


def _pairs(simulation: Observed, is_here: Sequence[bool]) -> dict[str, list[str]]:
    shapes, labels = simulation.geometry.shapes, labels_in(simulation.geometry, "body").names
    solid = set(shapes.body[shapes.collides].tolist())
    always = ["world", "*"] if -1 in solid else ["*"]
    others = {body: list(always) for body in sorted(solid - {-1}) if is_here[body]}
    if simulation.has_solved:
        touching = contact_points(last_step(simulation)).bodies.tolist()
        for first, second in sorted({*map(tuple, touching), *(tuple(p[::-1]) for p in touching)}):
            if first in others and second >= 0:
                others[first].append(labels[second])
    return {labels[body]: seconds for body, seconds in others.items()}


def _sensor_name(simulation: Observed, sensor: Sensor, world: int) -> str:
    return f"sensor:{sensor.name}" + (f"@{world}" if simulation.geometry.world_count > 1 else "")
