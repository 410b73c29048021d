"""An arm that a stiff servo holds level: 2 kg, a quarter of a metre from its hinge."""

HOLDING_TORQUE = -2.0 * 9.81 * 0.25  # N·m

_MJCF = """<mujoco><compiler angle="radian"/><worldbody><body name="arm" pos="0 0 1">
<joint name="elbow" axis="0 1 0" range="-1 0.5"/>
<geom type="box" size="0.25 0.08 0.08" pos="0.25 0 0" mass="2"/></body></worldbody>
<actuator><position joint="elbow" kp="400" kv="15" forcerange="-8 8"/></actuator></mujoco>"""


def write_servo(folder):
    path = folder / "servo.xml"
    path.write_text(_MJCF)
    return path
