"""A small arm, as files that a test can edit."""

from workbench.bench_toys import MARKUP

HAND = "hand " + MARKUP
_HAND = HAND.replace("&", "&amp;").replace("<", "&lt;")

MJCF = f"""<mujoco model="arm">
  <compiler angle="radian"/>
  <option gravity="0 0 0" timestep="0.004"/>
  <worldbody>
    <body name="upper" pos="0 0 1">
      <joint name="shoulder" axis="0 1 0" range="-1 2" armature="0.01"/>
      <geom type="box" size="0.2 0.05 0.05" pos="0.2 0 0" mass="1"/>
      <body name="{_HAND}" pos="0.5 0 0">
        <joint name="reach" type="slide" axis="1 0 0" range="0 0.2"/>
        <joint name="wrist" axis="1 0 0"/>
        <include file="parts/hand.xml"/>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position name="lift" joint="shoulder" kp="200" kv="15" ctrlrange="-1 2"/>
  </actuator>
  <keyframe>
    <key name="level" qpos="0 0 0" ctrl="0"/>
    <key name="raised" qpos="-0.5 0.1 0" ctrl="-0.5"/>
  </keyframe>
</mujoco>
"""
INCLUDE = '<mujocoinclude><geom type="box" size="0.05 0.05 0.05" mass="0.5"/></mujocoinclude>'

URDF = """<robot name="post">
  <link name="base">
    <inertial>
      <mass value="1"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><geometry>{}</geometry></collision>
  </link>
</robot>
"""


def write_arm(folder):
    (folder / "parts").mkdir()
    (folder / "parts" / "hand.xml").write_text(INCLUDE)
    (folder / "arm.xml").write_text(MJCF)
    return folder / "arm.xml"


def save_by_rename(path, text):
    draft = path.with_name(".draft")
    draft.write_text(text)
    draft.replace(path)
