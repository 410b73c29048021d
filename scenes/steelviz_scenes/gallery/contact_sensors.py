"""A sensor reads the ground's force on a tower of four cubes, which may fall asleep."""

import newton
import numpy as np

from steelviz_scenes import groups
from steelviz_scenes.parts.settings import tuned
from steelviz_scenes.parts.stack import build_stack
from steelviz_scenes.scene import Metric, Scene
from steelviz_scenes.sensor import Parts, Sensor
from steelviz_scenes.stage import Values, View
from steelviz_solver import RowKind

BASE = "cube 0"


def build(_: Values) -> newton.ModelBuilder:
    return build_stack(4, 0.05)


def ground_force(view: View) -> float:
    rows = view.report().rows
    on_ground = (np.sort(rows.bodies, axis=1) == (-1, view.body(BASE))).all(axis=1)
    contacts = rows.contact[on_ground & (rows.kind == RowKind.CONTACT)]
    return float(np.abs(view.observable("contact_f")[contacts, 2]).sum())


SCENE = Scene(
    id="contact-sensors",
    title="Contact sensors and sleep",
    group=groups.CONTACTS,
    rank=20,
    summary=(
        "A contact sensor adds up the forces of the contacts that the solver has solved. To save "
        "time, a sleeping island gets no rows, so a sensor under it reads zero although the "
        "bodies still touch. A reward or a grasp detector that reads the sensor would take that "
        "for a release."
    ),
    look_at=[
        "`ground_force` is the tower's weight, 39.24 N, as long as the tower is awake.",
        "With sleeping on, it drops to zero soon after 0.5 s, and the row table empties.",
        "The last variant keeps the rows of sleeping bodies, and so keeps the reading. It gives "
        "up most of the time that sleeping saves.",
    ],
    try_this=[
        "In the second variant, nudge the top cube. The tower wakes, and the force is back until "
        "it has been still for `sleep_quiet_time`.",
        "Plot the sensor named ground from the Signals panel. It gives the same force as a vector.",
    ],
    build=build,
    variants=[
        tuned(),
        tuned(enable_sleeping=True),
        tuned(enable_sleeping=True, sleep_skip_constraints=False),
    ],
    metrics=[Metric("ground_force", "N", ground_force)],
    seconds=1.5,
    observables=["contact_f"],
    sensors=[
        Sensor(
            "ground",
            "contact",
            parts=Parts(bodies=(None,)),
            others=Parts(bodies=(BASE,)),
            data=("force",),
            reduce="netforce",
        )
    ],
)
