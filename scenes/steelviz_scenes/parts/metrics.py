"""Metrics that several scenes plot."""

import math

import numpy as np

from steelviz_scenes.scene import Metric
from steelviz_scenes.stage import Body, Joint, View


def angle(name: str, joint: Joint) -> Metric:
    return Metric(name, "°", lambda view: math.degrees(view.joint_position(joint)))


def height(name: str, body: Body, local: tuple[float, float, float] = (0.0, 0.0, 0.0)) -> Metric:
    return Metric(name, "m", lambda view: view.position(body, local)[2])


def _max_speed(view: View) -> float:
    return float(np.linalg.norm(view.read("body_qd")[:, :3], axis=1).max())


MAX_SPEED = Metric("max_speed", "m/s", _max_speed)
LOWEST_Z = Metric("lowest_z", "m", lambda view: float(view.read("body_q")[:, 2].min()))
