"""Trees of several links that spin: they keep their energy, their momentum and their place."""

import numpy as np
import pytest
import warp as wp
from scipy.spatial.transform import Rotation

from rigs import Cfg, H, Rig, add_bob, at, new_builder, random_tree, turned

DISC = wp.mat33(np.diag([1.3e-3, 1.3e-3, 2.5e-3]))


def undamped_builder(**keywords):
    builder = new_builder(**{"gravity": 0.0, **keywords})
    builder.custom_attributes["steel:rigid_body_angular_damping"].default = 0.0
    return builder


def conserved(rig):
    """The energy, the angular momentum about the centre of mass, that centre, and its velocity."""
    model, poses, twists = rig.model, rig.read("body_q"), rig.read("body_qd")
    rotation, mass = Rotation.from_quat(poses[:, 3:]), model.body_mass.numpy()
    centres = poses[:, :3] + rotation.apply(model.body_com.numpy().copy())
    centre, velocity = mass @ centres / mass.sum(), mass @ twists[:, :3] / mass.sum()
    own_spin = rotation.apply(twists[:, 3:], inverse=True)
    spin = rotation.apply(np.einsum("bij,bj->bi", model.body_inertia.numpy(), own_spin))
    linear = mass[:, None] * twists[:, :3]
    energy = 0.5 * ((linear * twists[:, :3]).sum() + (spin * twists[:, 3:]).sum())
    return energy, (spin + np.cross(centres - centre, linear)).sum(axis=0), centre, velocity


def lopsided_pair(welded):
    """Two masses of 1 kg, 0.4 m apart along x: as two links, or as the one body that they make."""
    builder = undamped_builder()
    if welded:
        first, second = (builder.add_link(mass=1.0, inertia=DISC) for _ in range(2))
        weld = {"parent_xform": at(0.4)}
        joints = [builder.add_joint_free(first), builder.add_joint_fixed(first, second, **weld)]
    else:
        inertia = DISC * 2.0 + wp.mat33(np.diag([0.0, 0.08, 0.08]))
        body = builder.add_link(mass=2.0, com=(0.2, 0, 0), inertia=inertia)
        joints = [builder.add_joint_free(body)]
    builder.add_articulation(joints)
    spin = np.array([30.0, 20.0, 10.0])
    builder.joint_qd[:] = [*np.cross(spin, (-0.2 * welded, 0, 0)), *spin]
    return builder


@pytest.mark.parametrize("options", [{}, {"velocity_iterations": 2}], ids=str)
def test_welded_bodies_tumble_as_the_one_body_that_they_make(options):
    welded, single = (Rig(lopsided_pair(welded), **options).run(240) for welded in (True, False))
    assert welded.read("body_q")[0] == pytest.approx(single.read("body_q")[0], abs=1e-3)
    assert conserved(welded)[0] == pytest.approx(conserved(Rig(lopsided_pair(True)))[0], rel=1e-3)


def test_a_weld_bears_the_centripetal_force():
    rig = Rig(lopsided_pair(welded=True), observe={"body_parent_f"})
    rig.write(joint_qd=[0, -2, 0, 0, 0, 10])
    root, weld = rig.run(1).read("body_parent_f")
    assert weld[:3] == pytest.approx([-1.0 * 10.0**2 * 0.2, 0, 0], abs=1e-2)
    assert root == pytest.approx(np.zeros(6), abs=1e-2)


@pytest.mark.parametrize("joint", ["fixed", "revolute"])
def test_a_ball_spins_on_the_spot_wherever_its_massless_root_has_its_centre(joint):
    builder = new_builder(gravity=0.0)  # with the default damping, which must not move it either
    root, ball = builder.add_link(com=(2, 0, 1)), add_bob(builder)
    free = builder.add_joint_free(root, parent_xform=at(rotation=turned((1, 0, 0), 1.0)))
    held = {"axis": (0, 0, 1), "armature": 1.0} if joint == "revolute" else {}
    builder.add_articulation([free, getattr(builder, f"add_joint_{joint}")(root, ball, **held)])
    builder.joint_q[:7] = [0, 0, 0, 0, 0, 0, 1]
    builder.joint_qd[:6] = [0, 20, 0, 0, 0, 10]
    assert Rig(builder).run(480).positions[ball] == pytest.approx([0, 0, 0], abs=1e-3)


def rotor(root, marker):
    """A disc that wobbles, with a small mass 0.1 m above it."""
    builder = undamped_builder()
    disc, tip = builder.add_link(mass=0.5, inertia=DISC), add_bob(builder, 0.01, 1e-5)
    first = getattr(builder, f"add_joint_{root}")(parent=-1, child=disc)
    keywords = {
        "fixed": {},
        "revolute": {"axis": (0, 0, 1)},
        "prismatic": {"axis": (1, 0, 0), "limit_lower": 0.0, "limit_upper": 0.0},
    }[marker]
    second = getattr(builder, f"add_joint_{marker}")(disc, tip, parent_xform=at(z=0.1), **keywords)
    builder.add_articulation([first, second])
    start = 3 * (root == "free")
    builder.joint_qd[start : start + 3] = [20, 0, 30]
    return builder


@pytest.mark.parametrize("marker", ["fixed", "revolute", "prismatic"])
@pytest.mark.parametrize("root", ["free", "ball"])
def test_a_wobbling_rotor_keeps_its_energy(root, marker):
    rig = Rig(rotor(root, marker), enable_joint_limits=True)
    start, end = conserved(rig), conserved(rig.run(1500, 0.002))
    assert end[0] == pytest.approx(start[0], rel=0.01)
    assert np.linalg.norm(end[1]) == pytest.approx(np.linalg.norm(start[1]), rel=0.01)


def test_a_body_with_a_fast_wheel_nutates_no_wider_than_it_starts():
    builder = undamped_builder()
    hull, wheel = add_bob(builder, inertia=0.01), builder.add_link(mass=0.5, inertia=DISC)
    free = builder.add_joint_free(hull)
    builder.add_articulation([free, builder.add_joint_revolute(hull, wheel, axis=(0, 0, 1))])
    builder.joint_qd[3:] = [1.0, 0.0, 0.0, 200.0]
    assert np.linalg.norm(Rig(builder).run(720).qd[3:5]) == pytest.approx(1.0, rel=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_a_loose_tree_that_spins_gains_no_energy(seed):
    """It flies apart, so its spin may fall so low that it steps as in Newton's solver."""
    builder = random_tree(seed, root="free", passive=True, gravity=0.0)
    builder.custom_attributes["steel:rigid_body_angular_damping"].default = 0.0
    builder.joint_qd[3:6] = [4.0, -5.0, 6.0]
    rig = Rig(builder)
    energy = conserved(rig)[0]
    assert conserved(rig.run(125, 0.004))[0] < 1.02 * energy


def test_welded_bodies_rest_on_the_ground_as_one_body_does():
    builder = new_builder(ground=True)
    first, second = builder.add_link(xform=at(z=0.05)), builder.add_link()
    for body in (first, second):
        builder.add_shape_box(body, hx=0.05, hy=0.05, hz=0.05, cfg=Cfg())
    free = builder.add_joint_free(first)
    builder.add_articulation([free, builder.add_joint_fixed(first, second, parent_xform=at(0.3))])
    rig = Rig(builder).run(round(2.0 / H))
    assert rig.positions == pytest.approx(np.array([[0, 0, 0.05], [0.3, 0, 0.05]]), abs=1e-5)


def test_a_spinning_body_is_not_moved_by_another_root_of_its_articulation():
    builder = undamped_builder()
    spinner, slider = builder.add_link(mass=0.5, inertia=DISC), add_bob(builder)
    free = builder.add_joint_free(spinner)
    rail = builder.add_joint_prismatic(-1, slider, axis=(1, 0, 0), parent_xform=at(0.01))
    builder.add_articulation([free, rail])
    builder.joint_qd[3:] = [20.0, 0.0, 30.0, 0.01]
    rig = Rig(builder)
    rig.write(joint_f=[0, 0, 0, 0, 0, 0, 0.01])
    assert rig.run(120).positions[spinner] == pytest.approx([0, 0, 0], abs=1e-7)
