"""Small robot files for tests, and short ways to run and read them."""

import numpy as np

from steelviz.sources.opening import open_source

G = 9.81
TETRAHEDRON = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"


def write(folder, name, text):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def opened(path, seconds=0.0, engine=None, **settings):
    texts = {name: str(value) for name, value in settings.items()}
    (run,) = open_source(str(path), settings=texts, engine=engine)
    return played(run, seconds)


def played(run, seconds):
    run.advance(round(seconds / run.dt))
    assert run.stopped is None
    assert not run.overflow
    return run


def pose(run, body):
    return run.frame().poses[run.geometry.bodies.label.index(body)].astype(np.float64)


def place(run, body):
    return pose(run, body)[:3]


def angle(run, joint):
    joints = run.geometry.joints
    return float(run.frame().joint_q[joints.q_start[joints.label.index(joint)]])


def named(run, kind, words):
    """The names in the report's notes of this kind with these words; None if there are none."""
    report = run.scene.robot.report(run.settings)
    notes = [note for note in report if note.kind == kind and words in note.text]
    return {name for note in notes for name in note.names} if notes else None


def mjcf(world, rest=""):
    return f"<mujoco>\n<worldbody>\n{world}\n</worldbody>\n{rest}\n</mujoco>"


def urdf(*parts):
    """Each part is on its own line, from line 2."""
    return "\n".join(['<robot name="test">', *parts, "</robot>"])


def link(name, mass=1.0, shape="", at="0 0 0", inertia=(0.01, 0.01, 0.01), rpy="0 0 0", more=""):
    moments = 'ixx="{}" iyy="{}" izz="{}" ixy="0" ixz="0" iyz="0"'.format(*inertia)
    inertial = f'<inertial><origin xyz="{at}" rpy="{rpy}"/><mass value="{mass}"/>'
    inertial = "" if mass is None else f"{inertial}<inertia {moments}/></inertial>"
    collision = shape and f'<collision><origin xyz="{at}"/><geometry>{shape}</geometry></collision>'
    return f'<link name="{name}">{inertial}{collision}{more}</link>'


def joint(name, kind, parent, child, at="0 0 0", axis="0 1 0", more=""):
    ends = f'<parent link="{parent}"/><child link="{child}"/>'
    frame = f'<origin xyz="{at}"/><axis xyz="{axis}"/>'
    return f'<joint name="{name}" type="{kind}">{ends}{frame}{more}</joint>'
