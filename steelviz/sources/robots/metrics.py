"""Which metrics a robot gets."""

import newton

from steelviz.sources.robots.skeleton import closures, scalar_dofs
from steelviz_scenes import Metric
from steelviz_scenes.parts.robot_metrics import COM_HEIGHT, JOINT_SPEED, LOOP_GAP


def metrics_of(builder: newton.ModelBuilder) -> list[Metric]:
    metrics = [COM_HEIGHT]
    if any(not dof.slides for dof in scalar_dofs(builder)):
        metrics.append(JOINT_SPEED)
    if closures(builder):
        metrics.append(LOOP_GAP)
    return metrics
