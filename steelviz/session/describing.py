"""Describes scenes and robots as plain data, for the window."""

from steelviz.protocol.sources import ActuatorInfo, RobotInfo, SceneInfo
from steelviz.sim.data.world_labels import labels_of
from steelviz.sim.run import Run
from steelviz.sources.robots.robot import RobotScene
from steelviz.sources.source_files import files_of
from steelviz_scenes import SCENES, Scene


def describe_gallery() -> tuple[SceneInfo, ...]:
    return tuple(map(describe_scene, SCENES.values()))


def describe_scene(scene: Scene) -> SceneInfo:
    return SceneInfo(
        id=str(scene.id),
        title=str(scene.title),
        group=str(scene.group),
        summary=str(scene.summary),
        labels=tuple(str(variant.label) for variant in scene.variants),
        look_at=tuple(map(str, scene.look_at)),
        try_this=tuple(map(str, scene.try_this)),
        seconds=scene.seconds,
        settings=scene.settings,
        is_robot=isinstance(scene, RobotScene),
        can_reload=bool(files_of(scene)),
        arguments=scene.robot.arguments if isinstance(scene, RobotScene) else {},
    )


def describe_robot(run: Run) -> RobotInfo | None:
    """Returns None unless the run is of a robot's file. It holds for as long as the geometry."""
    if not isinstance(run.scene, RobotScene):
        return None
    robot, settings = run.scene.robot, run.settings
    parts, names = robot.parts(settings), robot.driver.actuator_names
    added = {name for index, name in names.items() if robot.as_written.actuators[index].is_ours}
    own = robot.setup(settings).builder.body_label
    helpers = {name for i in parts.helpers for name in (own[i], f"{own[i]}#{i}")}
    labels = labels_of(run.geometry)["body"]  # a deletion may have renumbered the bodies
    return RobotInfo(
        notes=robot.report(settings),
        actuators=tuple(
            ActuatorInfo(s.control, s.span, s.start, s.control in added) for s in parts.actuators
        ),
        helpers=frozenset(index for index, label in enumerate(labels) if label in helpers),
    )
