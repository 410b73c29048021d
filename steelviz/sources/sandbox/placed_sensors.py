"""The sensors of a robot that is added to a sandbox."""

from collections.abc import Collection
from dataclasses import replace

from steelviz.sim.state.placement import Pose
from steelviz_scenes.sensor import Parts, Sensor, Site


def placed(sensor: Sensor, prefix: str, pose: Pose, ground: Collection[str]) -> Sensor:
    """Give a sensor the sandbox's labels and place. Its static shapes replace those in `ground`."""

    def label(own: str | None) -> str | None:
        return None if own is None else prefix + own

    def site(own: Site | None) -> Site | None:
        if own is None or own.body is not None:
            return own and replace(own, body=label(own.body))
        return replace(own, pose=tuple((pose * Pose.of(own.pose)).numbers().tolist()))

    def parts(own: Parts | None) -> Parts | None:
        if own is None:
            return None
        static = (None,) if set(own.shapes) & set(ground) else ()
        return Parts((*map(label, own.bodies), *static), tuple(prefix + s for s in own.shapes))

    return replace(
        sensor,
        name=prefix + sensor.name,
        site=site(sensor.site),
        reference=site(sensor.reference),
        joints=tuple((prefix + joint, weight) for joint, weight in sensor.joints),
        tendon=label(sensor.tendon),
        parts=parts(sensor.parts),
        others=parts(sensor.others),
    )
