"""An MJCF file's sensors read what MuJoCo's `sensordata` holds."""

import mujoco
import numpy as np
import pytest

from robot_files import G, mjcf, named, opened, write
from steelviz.sim.errors import InputError
from steelviz.sources.robots.report import Kind

FRAMES = ("pos", "quat", "xaxis", "yaxis", "zaxis", "linvel", "angvel")
OBJECTS = {"site": "tip", "body": "b", "xbody": "b", "geom": "slab", "camera": "eye"}
ARM = """
<site name="mark" pos="1 2 3" euler="10 50 0"/>
<body name="a" pos="0.1 0.2 1" euler="10 20 30">
  <freejoint/> <site name="imu" pos="0.05 -0.02 0.1" euler="40 -10 70"/>
  <inertial pos="0.1 0 -0.05" euler="30 0 50" mass="2" diaginertia="0.03 0.02 0.04"/>
  <body name="b" pos="0.3 0 0" euler="0 40 0">
    <joint name="hinge" pos="0 0.1 0" axis="1 0 0" ref="25" armature="0.01" stiffness="2"/>
    <joint name="slide" type="slide" axis="0 1 0" stiffness="80"/>
    <geom name="slab" type="box" size="0.1 0.05 0.02" pos="0.1 0 0" euler="0 0 20"/>
    <site name="tip" pos="0.2 0.03 0" euler="0 80 15"/> <camera name="eye" euler="5 6 7"/>
    <body name="c" pos="0 0 0.2" euler="20 0 0">
      <joint name="ball" type="ball"/> <geom size="0.05" pos="0.1 0 0"/>
      <body name="d" pos="0.1 0.1 0"><joint name="wrist" axis="0 1 0"/>
        <geom size="0.04" pos="0.05 0 0"/></body>
    </body>
  </body>
</body>
"""
DRIVES = """
<option timestep="0.0001"><flag contact="disable"/></option>
<tendon><fixed name="both"><joint joint="hinge" coef="1"/><joint joint="wrist" coef="-0.5"/></fixed>
</tendon>
<actuator>
  <motor name="pull" tendon="both" gear="0.2"/>
  <position name="servo" joint="slide" kp="30" gear="2"/>
  <motor name="twist" joint="wrist" gear="0.1"/>
</actuator>
"""
OF_THE_STATE = [
    *(f'<frame{kind} objtype="{t}" objname="{n}"/>' for kind in FRAMES for t, n in OBJECTS.items()),
    *(
        f'<frame{kind} objtype="site" objname="tip" reftype="site" refname="{reference}"/>'
        for kind in FRAMES
        for reference in ("imu", "mark")
    ),
    *(f'<{kind} site="imu"/>' for kind in ("gyro", "velocimeter")),
    '<gyro site="tip" cutoff="0.3"/>',
    *(f'<joint{kind} joint="{joint}"/>' for kind in ("pos", "vel") for joint in ("hinge", "slide")),
    *(f'<actuator{kind} actuator="{a}"/>' for kind in ("pos", "vel") for a in ("pull", "servo")),
    *(f'<tendon{kind} tendon="both"/>' for kind in ("pos", "vel")),
    *(f'<ball{kind} joint="ball"/>' for kind in ("quat", "angvel")),
    *(
        f'<subtree{kind} body="{body}"/>'
        for kind in ("com", "linvel", "angmom")
        for body in ("world", "b")
    ),
]
OF_THE_STEP = [
    *(f'<{kind} site="tip"/>' for kind in ("accelerometer", "force", "torque")),
    '<accelerometer site="imu"/>',
    *(
        f'<frame{k}acc objtype="{t}" objname="{n}"/>'
        for k in ("lin", "ang")
        for t, n in OBJECTS.items()
    ),
    *(f'<actuatorfrc actuator="{name}"/>' for name in ("pull", "servo", "twist")),
    '<jointactuatorfrc joint="wrist"/>',
]
FLOOR = '<geom name="floor" type="plane" size="0 0 1"/>'


def sensing(folder, world, sensors, rest=""):
    return write(folder, "model.xml", mjcf(world, f"{rest}<sensor>{''.join(sensors)}</sensor>"))


def in_mujoco(path, seconds=0.0):
    model = mujoco.MjModel.from_xml_path(str(path))
    data = mujoco.MjData(model)
    if model.nkey:
        mujoco.mj_resetDataKeyframe(model, data, 0)
    mujoco.mj_step(model, data, round(seconds / model.opt.timestep))
    mujoco.mj_forward(model, data)
    return [data.sensor(index).data.copy() for index in range(model.nsensor)]


def readings(run):
    simulation = run.simulation
    names = (f"sensor:{sensor.name}" for sensor in run.scene.sensors)
    return [simulation.signal(name).values(simulation) for name in names]


def tumbling(folder, sensors, seed, pull=0.7):
    random = np.random.default_rng(seed)
    qpos = random.uniform(-0.5, 0.5, 14)
    for quaternion in (qpos[3:7], qpos[9:13]):
        quaternion[:] /= np.linalg.norm(quaternion)
    texts = [" ".join(map(str, values)) for values in (qpos, random.uniform(-2, 2, 12))]
    key = '<keyframe><key qpos="{}" qvel="{}" ctrl="{} 0.3 -0.4"/></keyframe>'.format(*texts, pull)
    return sensing(folder, ARM, sensors, DRIVES + key)


@pytest.mark.parametrize("seed", range(2))
def test_sensors_of_the_state_agree_in_a_random_state(tmp_path, seed):
    path = tumbling(tmp_path, OF_THE_STATE, seed)
    for text, ours, theirs in zip(
        OF_THE_STATE, readings(opened(path)), in_mujoco(path), strict=True
    ):
        assert ours == pytest.approx(theirs, abs=5e-6), text  # the state is in single precision


@pytest.mark.parametrize("engine", ["steelviz", "newton"])
def test_accelerations_and_forces_agree_over_a_short_step(tmp_path, engine):
    path = tumbling(tmp_path, OF_THE_STEP, 2, 0.0 if engine == "newton" else 0.7)  # no tendons
    run = opened(path, engine=engine)
    assert all(np.isnan(values).all() for values in readings(run))
    run.advance(1)
    for text, ours, theirs in zip(OF_THE_STEP, readings(run), in_mujoco(path), strict=True):
        # A difference over 0.1 ms of velocities that are good to 1e-6 m/s is good to 0.01 m/s².
        assert ours == pytest.approx(theirs, abs=0.02 if "acc" in text else 0.005, rel=2e-3), text


def test_a_limits_force_and_an_accelerometer_at_rest_read_the_weight(tmp_path):
    world = """<body pos="0 0 1"><joint name="j" type="slide" range="0 1"/>
               <site name="s" euler="90 0 0"/><geom size="0.05" mass="2"/></body>"""
    sensors = [
        '<jointlimitfrc joint="j"/>',
        '<jointlimitvel joint="j"/>',
        '<accelerometer site="s"/>',
    ]
    path = sensing(tmp_path, world, sensors)
    ours = np.hstack(readings(opened(path, 0.3)))
    assert ours == pytest.approx([2 * G, 0, 0, G, 0], abs=1e-3)
    assert ours == pytest.approx(np.hstack(in_mujoco(path, 1.0)), abs=1e-3)


def test_touch_counts_the_contacts_in_its_site_or_behind_it(tmp_path):
    """A dumbbell rests on two balls, with a quarter of its weight on the left one."""
    sites = {
        "left": 'pos="-0.2 0 -0.05" size="0.02"',
        "right": 'type="box" pos="0.2 0 -0.05" size="0.02 0.02 0.02"',
        "both": 'type="capsule" fromto="-0.2 0 -0.05 0.2 0 -0.05" size="0.02"',
        "below": 'type="cylinder" pos="0.2 0 -0.2" size="0.02 0.02"',
        "above": 'type="ellipsoid" pos="0.2 0 0.1" size="0.02 0.03 0.02"',
    }
    world = f"""{FLOOR}<body pos="0 0 0.05"><freejoint/>
      <geom size="0.05" pos="-0.2 0 0" mass="1"/> <geom size="0.05" pos="0.2 0 0" mass="3"/>
      {"".join(f'<site name="{name}" {form}/>' for name, form in sites.items())}</body>"""
    path = sensing(tmp_path, world, [f'<touch site="{name}"/>' for name in sites])
    ours = np.hstack(readings(opened(path, 0.3)))
    assert ours == pytest.approx(G * np.array([1, 3, 4, 3, 0]), abs=0.01)
    assert ours == pytest.approx(np.hstack(in_mujoco(path, 1.0)), abs=0.01)


def test_contact_sensors_agree_on_a_tripod_that_friction_holds_on_a_slope(tmp_path):
    feet = {"p": "0.2 0 0", "q": "-0.1 0.2 0", "r": "-0.1 -0.15 0"}
    world = f"""{FLOOR}<site name="zone" pos="0.2 0 0" size="0.05"/>
      <body name="tripod" pos="0 0 0.05"><freejoint/>
      {"".join(f'<geom name="{n}" size="0.05" pos="{at}" mass="1"/>' for n, at in feet.items())}
      <geom size="0.01" pos="0.1 0 0" mass="1"/></body>
      <body name="aloft" pos="0 0 1"><geom name="lamp" size="0.05"/></body>"""
    net = 'data="found force normal tangent" reduce="netforce"'
    sensors = [
        f'<contact body1="tripod" {net}/>',
        f'<contact body2="tripod" {net}/>',
        f'<contact geom1="floor" subtree2="tripod" {net}/>',
        '<contact geom1="p" geom2="floor" data="found pos normal" num="2"/>',
        '<contact geom1="floor" geom2="p" data="found dist normal tangent" reduce="mindist"/>',
        '<contact body1="world" data="found pos" reduce="maxforce"/>',
        '<contact site="zone" data="found pos"/>',
        '<contact geom1="lamp" data="found force"/>',
        "<contact/>",
    ]
    path = sensing(
        tmp_path, world, sensors, '<option gravity="1 0.5 -9" cone="elliptic" impratio="100"/>'
    )
    pairs = zip(sensors, readings(opened(path, 0.3)), in_mujoco(path, 0.5), strict=True)
    for text, ours, theirs in pairs:
        assert ours == pytest.approx(theirs, abs=0.005), text  # MuJoCo's contacts sink and creep


@pytest.mark.parametrize("sides", ['geom1="floor" geom2="ball"', 'geom1="ball" geom2="floor"'])
def test_a_contacts_force_is_in_its_own_frame(tmp_path, sides):
    """A ball that rolls down a slope is held back by 2/7 of the pull along it."""
    world = (
        f'{FLOOR}<body pos="0 0 0.05"><freejoint/><geom name="ball" size="0.05" mass="1"/></body>'
    )
    sensors = [f'<contact {sides} data="force normal tangent"/>']
    path = sensing(tmp_path, world, sensors, '<option gravity="1.4 0.7 -9" cone="elliptic"/>')
    [ours], [theirs] = readings(opened(path, 0.3)), in_mujoco(path, 0.3)
    assert np.abs(ours[:3]) == pytest.approx([9, 0.2, 0.4], abs=0.005)
    assert ours == pytest.approx(theirs, abs=0.01)


def test_rangefinders_agree_on_each_kind_of_shape(tmp_path):
    forms = [
        'size="0.2"',
        'type="box" size="0.2 0.1 0.3"',
        'type="capsule" size="0.1 0.2"',
        'type="cylinder" size="0.15 0.2"',
        'type="ellipsoid" size="0.2 0.1 0.3"',
        'type="mesh" mesh="rock"',
    ]
    targets = [
        f'<body pos="{i} 0 0.5" euler="20 30 40"><geom {form}/></body>'
        for i, form in enumerate(forms)
    ]
    aims = [*((i + 0.02, "0.02 0.01 -1") for i in range(len(forms))), (9, "1 0 -1"), (9, "0 0 1")]
    sites = [f'<site name="s{i}" pos="{x} 0 0" zaxis="{way}"/>' for i, (x, way) in enumerate(aims)]
    world = f"""{FLOOR}{"".join(targets)}<body pos="0 0 2"><freejoint/>
        <geom type="box" size="10 1 0.1"/>{"".join(sites)}</body>"""
    sensors = [f'<rangefinder site="s{i}"/>' for i in range(len(aims))]
    mesh = '<asset><mesh name="rock" vertex="-.2 -.2 0 .3 -.1 0 0 .3 0 0 0 .3"/></asset>'
    path = sensing(tmp_path, world, sensors, mesh)
    ours = np.hstack(readings(opened(path)))
    assert ours[-2:] == pytest.approx([2 * np.sqrt(2), -1], abs=1e-5)
    assert (ours[:-2] < 1.6).all()
    assert ours == pytest.approx(np.hstack(in_mujoco(path)), abs=1e-5)


def test_the_import_report_names_the_sensors_that_are_left_out(tmp_path):
    world = '<body><joint name="j"/><site name="s"/><geom size="0.05"/></body>'
    servos = '<actuator><position name="p" joint="j"/><velocity name="v" joint="j"/></actuator>'
    sensors = [
        '<magnetometer name="compass" site="s"/>',
        '<actuatorfrc name="share" actuator="p"/>',
        '<gyro name="kept" site="s"/>',
    ]
    run = opened(sensing(tmp_path, world, sensors, servos))
    assert named(run, Kind.LOST, "magnetometer") == {"compass"}
    assert named(run, Kind.LOST, "Force sensors") == {"share"}
    assert [sensor.name for sensor in run.scene.sensors] == ["kept"]
    with pytest.raises(InputError, match="no sensor 'compass'"):
        run.simulation.signal("sensor:compass")
