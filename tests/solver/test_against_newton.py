"""Newton's solver is the oracle: the same model and options give the same motion."""

import inspect
import itertools

import newton
import numpy as np
import pytest
import warp as wp

from rigs import Cfg, Rig, add_ball, add_box, add_slider, at, edit, new_builder, random_tree, turned
from steelviz_solver import RowKind, SolverSteel
from steelviz_solver.attributes import NOT_IN_NEWTON

NewtonSteel = newton.solvers.SolverSteel
LIMITS = {"enable_joint_limits": True}
SPEED_LIMITS = {"enable_joint_velocity_limits": True}
LANDING = {"ground": True, "root": "free"}

pytestmark = pytest.mark.filterwarnings("ignore::newton.NewtonWarning")


def side_by_side(builder, steps=60, pipeline=None, observe=(), **options):
    model = builder.finalize()
    ours = Rig(model, SolverSteel, pipeline, observe, **options).run(steps)
    theirs = Rig(model, NewtonSteel, pipeline, observe, **options)
    theirs.step()  # its first step allocates
    return ours, theirs.run(steps - 1)


CASES = {
    "drives and springs": ({}, {}, None),
    "limits": ({}, LIMITS, RowKind.LIMIT),
    "velocity limits": ({}, SPEED_LIMITS, RowKind.VELOCITY_LIMIT),
    "drive rows": ({}, {"drive_mode": "rows", **LIMITS, **SPEED_LIMITS}, RowKind.DRIVE),
    "ball closure": ({"closure": "ball"}, {}, RowKind.CLOSURE),
    "hinge closure, eliminated": (
        {"closure": "revolute"},
        {"enable_bilateral_preelimination": True, **LIMITS},
        RowKind.CLOSURE,
    ),
    "weld closure": ({"closure": "fixed"}, LIMITS, RowKind.CLOSURE),
    "patch friction": (LANDING, {}, RowKind.FRICTION),
    "point friction": (LANDING, {"friction_anchor_beta": 0.0}, RowKind.FRICTION),
    "soft, relaxed and refined": (
        LANDING,
        {"velocity_iterations": 3, "contact_regularization": 0.1, "relaxation": 1.2},
        RowKind.CONTACT,
    ),
    "contacts first": (LANDING, {"row_schedule": "contact_then_internal", **LIMITS}, RowKind.LIMIT),
    "phased": (LANDING, {"row_schedule": "phased", **LIMITS}, RowKind.LIMIT),
    "fused clamps": (
        {},
        {"drive_mode": "rows", "cfm": 0.5, **SPEED_LIMITS},
        RowKind.VELOCITY_LIMIT,
    ),
    "old factors": ({"root": "revolute"}, {"update_mass_matrix_interval": 3}, None),
}


@pytest.mark.parametrize(("tree", "options", "kind"), CASES.values(), ids=CASES)
def test_random_trees_end_within_a_millimetre(tree, options, kind):
    kinds = set()
    for seed in range(7):  # one for each kind of root
        ours, theirs = side_by_side(random_tree(seed, **tree), **options)
        assert ours.positions == pytest.approx(theirs.positions, abs=1e-3), f"seed {seed}"
        kinds.update(ours.solver.report().rows.kind.tolist())
    assert kind is None or kind in kinds


@pytest.mark.parametrize("eliminated", [False, True])
def test_mimics_in_random_trees(eliminated):
    for seed in (3, 5, 6, 8):
        builder = random_tree(seed, root="revolute")
        scalar = (newton.JointType.REVOLUTE, newton.JointType.PRISMATIC)
        leader, *_, follower = [j for j, kind in enumerate(builder.joint_type) if kind in scalar]
        builder.set_joint_mimic(follower, leader, coeffs=(0.05, -1.5))
        options = {"iterations": 2, "enable_bilateral_preelimination": eliminated, **LIMITS}
        ours, theirs = side_by_side(builder, **options)
        assert len(ours.rows(RowKind.MIMIC, "impulse")) == 1
        assert ours.positions == pytest.approx(theirs.positions, abs=1e-3)


# A root that both travels and turns differs on purpose: see the next test.
@pytest.mark.parametrize(
    ("root", "still"), [("free", [0, 1, 2]), ("free", [3, 4, 5]), ("revolute", [])]
)
def test_a_tree_on_a_kinematic_root(root, still):
    builder = random_tree(2, root=root)
    for dof in still:
        builder.joint_qd[dof] = 0.0
    builder.body_flags[0] = int(newton.BodyFlags.KINEMATIC)
    ours, theirs = side_by_side(builder)
    assert ours.positions == pytest.approx(theirs.positions, abs=1e-3)


def test_steady_travel_of_a_turning_kinematic_root_changes_nothing_in_its_tree():
    builder = random_tree(2, root="free")
    builder.body_flags[0] = int(newton.BodyFlags.KINEMATIC)
    travelling = Rig(builder).run(60)
    builder.joint_qd[:3] = [0.0, 0.0, 0.0]
    assert travelling.q == pytest.approx(Rig(builder).run(60).q, abs=1e-5)


def test_a_link_of_no_world_gets_room_for_the_shapes_of_every_world():
    builder = new_builder()
    add_slider(builder)
    builder.add_shape_box(0, xform=at(z=0.039), hx=1.2, hy=0.2, hz=0.02)
    for index in range(12):
        builder.begin_world()
        builder.add_shape_sphere(-1, xform=at(0.1 * index - 0.55), radius=0.02)
        builder.end_world()
    ours, theirs = side_by_side(builder, 2)
    assert ours.solver.articulation_constraint_max == theirs.solver.articulation_constraint_max


def test_every_pair_of_shapes():
    cube = newton.Mesh.create_box(0.05, 0.05, 0.05)
    sizes = {  # each reaches 5 cm up and down
        "sphere": {"radius": 0.05},
        "box": {"hx": 0.06, "hy": 0.04, "hz": 0.05},
        "capsule": {"radius": 0.03, "half_height": 0.02},
        "cylinder": {"radius": 0.05, "half_height": 0.05},
        "cone": {"radius": 0.05, "half_height": 0.05},
        "ellipsoid": {"rx": 0.07, "ry": 0.06, "rz": 0.05},
        "convex_hull": {"mesh": cube},
        "mesh": {"mesh": cube},
    }
    field = newton.Heightfield(np.zeros((3, 3)), 3, 3, 0.1, 0.1, min_z=0.05, max_z=0.05)
    builder, cfg = new_builder(), Cfg(gap=0.005)
    builder.add_ground_plane(height=-0.95, cfg=cfg)
    for index, (lower, upper) in enumerate(itertools.product([*sizes, "plane", "field"], sizes)):
        x, y = 0.5 * (index // 8), 0.5 * (index % 8)
        if lower == "field":
            builder.add_shape_heightfield(xform=at(x, y), heightfield=field, cfg=cfg)
        elif lower != "plane":
            getattr(builder, f"add_shape_{lower}")(-1, xform=at(x, y), cfg=cfg, **sizes[lower])
        body = builder.add_body(xform=at(x + 0.002, y + 0.001, 0.101 - (lower == "plane")))
        getattr(builder, f"add_shape_{upper}")(body, cfg=cfg, **sizes[upper])
    ours, theirs = side_by_side(builder, 24, free_body_constraint_max=4096)
    assert ours.positions == pytest.approx(theirs.positions, abs=1e-3)
    assert (ours.positions[:, 2] % 1.0 > 0.095).all()  # in free fall, they would be at 0.05


def thrown_bodies():
    builder = new_builder(ground=True)
    cfg = Cfg(mu=0.4, restitution=0.5)
    add_box(builder, at(z=0.12, rotation=turned((1, 2, 0), 0.4)), (0.08, 0.05, 0.03), cfg)
    add_ball(builder, at(0.4, 0, 0.1), cfg=cfg)
    add_box(builder, at(0.6, 0.02, 0.04), (0.06, 0.04, 0.05), cfg)
    builder.joint_qd[:12] = [0.5, 0.2, -1, 2, 0, 4, 1.5, 0, -1, 0, 0, 0]
    return builder


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"enable_restitution": False},
        {"restitution_velocity_threshold": 1.4},
        {"contact_warmstart": True, "iterations": 3},
        {"contact_warmstart": True, "contact_warmstart_decay": 0.8, "friction_anchor_beta": 0.0},
        {"contact_friction_scale": 0.3},
        {"contact_friction_position_iterations": 2},
        {"contact_friction_gap_max": 0.0},  # a resting gap's sign is rounding, worth about 1 mm
        {"contact_friction_gap_max": 1e-4},
        {"contact_shared_anchor": True, "friction_anchor_beta": 0.0},
        {"contact_friction_shared_anchor": True, "friction_anchor_beta": 0.0},
        {"contact_speculative_scale": 0.5, "contact_gap_gate": 0.01},
        {"baumgarte": 0.6, "cfm": 0.5, "velocity_iterations": 2},
    ],
    ids=str,
)
def test_each_contact_option_means_what_it_does_in_newton(options):
    ours, theirs = side_by_side(thrown_bodies(), 60, {"contact_matching": "latest"}, **options)
    assert ours.positions == pytest.approx(theirs.positions, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("rigid_body_linear_damping", 2.0),
        ("rigid_body_angular_damping", 5.0),
        ("rigid_body_max_linear_velocity", 0.6),
        ("rigid_body_max_angular_velocity", 1.0),
        ("rigid_body_max_depenetration_velocity", 0.05),
    ],
)
def test_each_body_attribute_means_what_it_does_in_newton(name, value):
    builder = thrown_bodies()
    # Point friction: with a speed cap of 0.6, rounding decides which patch one corner joins.
    plain = Rig(builder, friction_anchor_beta=0.0).run(60)
    builder.custom_attributes[f"steel:{name}"].default = value
    ours, theirs = side_by_side(builder, friction_anchor_beta=0.0)
    assert ours.positions == pytest.approx(theirs.positions, abs=1e-3)
    assert np.abs(ours.positions - plain.positions).max() > 1e-3


# In tree 1 a closure's rows would be redundant, and leave its force undetermined.
@pytest.mark.parametrize(("seed", "closure"), [(0, "ball"), (1, None), (2, "ball")])
def test_observables_are_newtons(seed, closure):
    tree = random_tree(seed, closure=closure, **LANDING)
    ours, theirs = side_by_side(tree, observe={"body_parent_f", "contact_f"})
    for name in ("body_parent_f", "contact_f"):
        largest = np.abs(theirs.read(name)).max()
        assert largest > 1.0
        assert ours.read(name) == pytest.approx(theirs.read(name), abs=0.01 * largest)


@pytest.mark.parametrize("bounds", [(0.2, 0.3), (0.3, 0.3), (-1.0, 0.0)])
def test_a_distance_joint_is_bounded_as_in_newton(bounds):
    builder = new_builder()
    body = builder.add_link()
    builder.add_shape_box(body, hx=0.05, hy=0.05, hz=0.05)
    joint = builder.add_joint_distance(
        -1, body, child_xform=at(z=0.05), min_distance=bounds[0], max_distance=bounds[1]
    )
    builder.add_articulation([joint])
    builder.joint_q[:3] = [0.05, 0.0, max(bounds[1], 0.0) * 0.95]
    ours, theirs = side_by_side(builder, **LIMITS)
    assert ours.positions == pytest.approx(theirs.positions, abs=1e-3)


def test_watermarks_are_newtons():
    options = {"row_watermark": True, "free_body_constraint_max": 12}
    ours, theirs = side_by_side(thrown_bodies(), 5, **options)
    assert ours.solver.constraint_row_watermarks() == theirs.solver.constraint_row_watermarks()
    assert ours.solver.constraint_overflow.numpy()[0]


def test_drive_rows_freeze_or_go_on_in_velocity_iterations_as_in_newton():
    builder = new_builder(ground=True)
    add_slider(builder, target_ke=500.0, target_kd=5.0, limit_lower=0.02)
    builder.joint_target_q[0] = -1.0
    ends = []
    for mode in ("freeze", "active"):
        options = {"drive_mode": "rows", "velocity_iterations": 2, "velocity_drive_mode": mode}
        ours, theirs = side_by_side(builder, 3, iterations=1, **LIMITS, **options)
        assert ours.qd == pytest.approx(theirs.qd, abs=1e-4)
        ends.append(ours.rows(RowKind.DRIVE, "impulse")[0])
    assert ends[0] != ends[1]


def test_gravity_is_read_for_each_world():
    world = new_builder()
    add_ball(world, at())
    builder = new_builder()
    builder.replicate(world, 2)
    add_ball(builder, at(1.0))
    model = builder.finalize()
    edit(model.gravity, slice(None), [wp.vec3(0, 0, -1), wp.vec3(2, 0, 0), wp.vec3(0, 3, 0)])
    ours, theirs = Rig(model).run(10), Rig(model, NewtonSteel)
    theirs.step()
    assert ours.qd == pytest.approx(theirs.run(9).qd, abs=1e-6)


def test_every_option_of_newton_is_taken_with_its_default():
    parameters = inspect.signature(NewtonSteel).parameters
    defaults = {name: p.default for name, p in parameters.items() if name != "model"}
    assert len(defaults) == 55
    ours = inspect.signature(SolverSteel).parameters
    assert defaults == {name: ours[name].default for name in defaults}


@pytest.mark.parametrize("order", [(NewtonSteel, SolverSteel), (SolverSteel, NewtonSteel)])
def test_both_solvers_can_register_their_attributes_on_one_builder(order):
    builder = newton.ModelBuilder()
    order[0].register_custom_attributes(builder)
    first = set(builder.custom_attributes)
    order[1].register_custom_attributes(builder)
    added = set(builder.custom_attributes) - first
    ours = {attribute.name for attribute in NOT_IN_NEWTON} | {"tendon_label"}
    assert added == ({f"steel:{name}" for name in ours} if order[0] is NewtonSteel else set())
