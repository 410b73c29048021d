"""Instancers and instances, and the report of all that a USD stage has and the model lacks."""

import pytest

from robot_files import G, named, place
from steelviz.sim.errors import InputError
from usd_files import ball, joint, lines, losses, prim, run_of

UP = (0, 0, 1)


def rocks(indices="[0, 0, 0]", prototype="</rocks/rock>", more=""):
    arrays = f"""point3f[] positions = [(0, 0, 1), (1, 0, 1), (2, 0, 1)]
        float3[] scales = [(1, 1, 1), (2, 2, 2), (1, 1, 1)]
        int[] protoIndices = {indices}\n{more}\n"""
    inside = arrays + ball("rock", (0, 0, 0.5), 0.1)
    return prim("PointInstancer", "rocks", prototypes=prototype, inside=inside)


def test_an_instancer_makes_a_body_of_each_instance(tmp_path):
    thrown = "vector3f[] velocities = [(0, 0, 0), (0, 0, 0), (0, 1, 0)]"
    run = run_of(tmp_path, rocks(more=thrown), seconds=0.1)
    masses = run.frame().mass
    assert masses / masses[0] == pytest.approx([1, 8, 1])
    assert place(run, "rocks_1") == pytest.approx([1, 0, 2 - G * 0.005], abs=0.002)
    assert place(run, "rocks_2") == pytest.approx([2, 0.1, 1.5 - G * 0.005], abs=0.002)
    assert not losses(run)


def test_the_joints_and_group_colliders_of_instances_are_read(tmp_path):
    group = prim(
        "Xform",
        "hull",
        "PhysicsCollisionAPI PhysxCollisionAPI",
        inside='def Cube "box" {}',
        physxCollision_restOffset=0,
    )
    body = prim("Xform", "b", "PhysicsRigidBodyAPI", inside=group)
    model = f'class Xform "model" {{\n{body}\n{joint("Fixed", "bolt", "", "model/b")}\n}}'
    run = run_of(tmp_path, model, 'def "one" (instanceable = true\nreferences = </model>) {}')
    assert run.frame().mass == pytest.approx([8000])
    assert run.geometry.joints.kind == ("fixed",)
    assert not losses(run)


def test_whatever_is_not_read_is_named_with_its_owner(tmp_path):
    made_up = {"physxRigidBody_buoyancy": 3, "acme_magnet_poles": "NS", "charge": 2}
    body = prim("Sphere", "buoy", "PhysicsRigidBodyAPI PhysicsCollisionAPI AcmeFloatAPI", **made_up)
    values = {"physics_breakForce": 20, "physics_breakTorque": 3.4e38, "mjc_backlash": 0.1}
    hinge = joint("Revolute", "pin", "", "buoy", schemas="PhysxLimitAPI:sideways", **values)
    material = prim("Material", "cork", "PhysicsMaterialAPI", physics_stickiness=1)
    others = prim("AcmeWindTunnel", "fan", speed=3), prim("Xform", "empty", acme_target="</buoy>")
    run = run_of(tmp_path, body, hinge, material, *others, scene=lines(mjc_option_wind=(1, 0, 0)))
    assert {text.split("`")[1]: names for text, names in losses(run).items()} == {
        "AcmeFloatAPI": {"buoy"},
        "physxRigidBody:buoyancy": {"buoy"},
        "acme:magnet:poles": {"buoy"},
        "charge": {"buoy"},
        "PhysxLimitAPI:sideways": {"pin"},
        "physics:breakForce": {"pin"},
        "mjc:backlash": {"pin"},
        "physics:stickiness": {"cork"},
        "AcmeWindTunnel": {"fan"},
        "acme:target": {"empty"},
        "mjc:option:wind": {"scene"},
    }


def test_looks_are_no_loss_and_another_solvers_settings_are_named_apart(tmp_path):
    more = lines(primvars_shine=1, physxRigidBody_solverPositionIterationCount=8)
    run = run_of(tmp_path, ball("b", UP, 0.1, 1, more), prim("DistantLight", "sun", intensity=3))
    assert not losses(run)
    assert named(run, "changed", "solverPositionIterationCount") == {"b"}


def test_an_animated_body_starts_at_its_first_sample_and_is_named(tmp_path):
    samples = "double3 xformOp:translate.timeSamples = {0: (0, 0, 2), 9: (1, 0, 2)}"
    run = run_of(tmp_path, ball("b", UP, 0.1, 1, samples))
    assert place(run, "b") == pytest.approx([0, 0, 2])
    assert named(run, "not carried over", "animation") == {"b"}


def hinged(**values):
    return ball("b", UP, 0.1, 1) + "\n" + joint("Revolute", "j", "", "b", **values)


REFUSED = {
    "names a prototype that it does not have": rocks("[0, 0, 3]"),
    "differ in length": rocks("[0, 0]"),
    "holds the instancer itself": rocks(prototype="</rocks>"),
    "mjc:damping of /j is not a number": hinged(mjc_damping="much"),
    "the armature of /j is below zero": hinged(physxJoint_armature=-1),
    "physics:axis of /j is 'W'": hinged(physics_axis="W"),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_stage_gets_one_line(tmp_path, capfd, cause):
    with pytest.raises(InputError, match=cause) as caught:
        run_of(tmp_path, REFUSED[cause])
    assert "\n" not in str(caught.value)
    assert capfd.readouterr().err == ""
