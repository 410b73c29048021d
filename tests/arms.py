"""An MJCF with a driven arm and a sliding box, into which one difference can be planted."""

from steelviz.sources.opening import open_source

AS_BUILT = {
    "dt": 0.004,
    "mass": 0.5,
    "inertia": "0.002 0.002 0.002",
    "com": "0.1 0 0",
    "friction": 0.3,
    "kp": 4,
    "upper": 2,
    "axis": "0 1 0",
    "elbow": "0.2 0 0",
    "pivot": "0 0 0",
    "exclude": "",
    "damping": 0.05,
    "forearm": "forearm",
    "elbow_name": "elbow",
    "ball_mass": 0.2,
    "gear": 1,
}
_ARM = """<mujoco>
  <compiler angle="radian"/>
  <option timestep="{dt}" gravity="4 0 -9"/>
  <worldbody>
    <geom name="ground" type="plane" size="5 5 1" friction="0.01"/>
    <body name="upper" pos="0 0 1">
      <joint name="shoulder" axis="0 1 0" damping="0.1"/>
      <inertial pos="0.1 0 0" mass="0.5" diaginertia="0.002 0.002 0.002"/>
      <body name="{forearm}" pos="{elbow}">
        <joint name="{elbow_name}" pos="{pivot}" axis="{axis}"
          range="-2 {upper}" damping="{damping}"/>
        <inertial pos="{com}" mass="{mass}" diaginertia="{inertia}"/>
      </body>
    </body>
    <body name="box" pos="0 1 0.05">
      <freejoint/><geom name="box" type="box" size="0.1 0.1 0.05" friction="{friction}"/>
    </body>
    <body name="ball" pos="0 -1 0.05">
      <freejoint/><geom name="ball" size="0.05" mass="{ball_mass}" condim="1"/>
    </body>
  </worldbody>
  <contact>{exclude}</contact>
  <actuator>
    <position name="lift" joint="shoulder" kp="{kp}"/>
    <motor name="bend" joint="{elbow_name}" gear="{gear}"/>
  </actuator>
</mujoco>"""


def arm_file(folder, name, **changes):
    path = folder / f"{name}.xml"
    path.write_text(_ARM.format(**AS_BUILT | changes))
    return str(path)


def opened(path, engine=None, **settings):
    return open_source(path, settings=settings, engine=engine)[0]
