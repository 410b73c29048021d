"""A scene that is read from MJCF text, with a sticky ceiling and a ball that rolls."""

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.lane import keep_in_lane, mark_lane
from steelviz_scenes.parts.settings import start_option
from steelviz_scenes.parts.shapes import new_builder
from steelviz_scenes.scene import Metric, Scene, Variant
from steelviz_scenes.stage import Stage, Values

BOX, BALL = 0, 1  # bodies, in the text's order
BOX_HEIGHT = 0.95
LANE = -0.15  # m, the ball's y


def rgba(color: palette.Color) -> str:
    return " ".join(map(str, (*color, 1)))


def mjcf(adhesion: float, condim: str) -> str:
    return f"""
    <mujoco model="room">
      <default>
        <geom friction="0.6 0.01 0.004" gap="0.004" rgba="{rgba(palette.FIXTURE)}"/>
      </default>
      <worldbody>
        <geom name="ground" type="plane" size="0 0 1"/>
        <geom name="ceiling" type="box" pos="0 0 1.02" size="0.2 0.08 0.02" adhesion="{adhesion}"/>
        <body name="box" pos="0 0 {BOX_HEIGHT}">
          <freejoint name="box"/>
          <geom type="box" size="0.05 0.05 0.05" rgba="{rgba(palette.AMBER)}"/>
        </body>
        <body name="ball" pos="-0.6 {LANE} 0.08">
          <freejoint name="ball"/>
          <geom size="0.08" density="800" condim="{condim}" rgba="{rgba(palette.BLUE)}"/>
        </body>
      </worldbody>
    </mujoco>
    """.strip()


def build(values: Values) -> newton.ModelBuilder:
    builder = new_builder()  # it registers the `steel:` attributes, which the importer then fills
    builder.add_mjcf(mjcf(values["adhesion"], values["condim"]))
    builder.joint_qd[-6] = 1.0
    mark_lane(builder, LANE)
    return builder


def return_ball(stage: Stage) -> None:
    keep_in_lane(stage, BALL)


SCENE = Scene(
    id="mjcf-import",
    title="Contacts from an MJCF",
    group=groups.CONTACTS,
    rank=21,
    summary=(
        "This model is MJCF text that Newton's importer reads. A geom's three friction numbers "
        "become its sliding, spin and rolling friction, and its condim says which of them act. "
        "Its adhesion becomes `steel:adhesion`, but only if the solver's attributes were "
        "registered on the builder before the import. Otherwise it is dropped with no message."
    ),
    look_at=[
        "`drop_mm`: with no adhesion the box falls 900 mm. With 20 N at each of its corners, "
        "against a weight of 9.8 N, it hangs.",
        "`ball_speed`: with condim 3 the rolling friction in the text does nothing. With condim 6 "
        "it stops the ball after 2 s.",
    ],
    try_this=[
        "Set `adhesion` to 2.6 N and then to 2.3 N. Each corner must bear 2.45 N.",
        "Set `condim` to 4. That adds friction against spin only, so the ball rolls on.",
    ],
    build=build,
    settings={"enable_angular_friction": True},
    variants=[
        Variant("no adhesion, condim 3"),
        Variant("adhesion 20 N, condim 6", {"adhesion": 20.0, "condim": "6"}),
    ],
    controls=[
        start_option("adhesion", 0.0, "The ceiling's attribute in the text.", "N", high=100),
        start_option("condim", "3", "The ball's attribute in the text.", choices=("3", "4", "6")),
    ],
    metrics=[
        Metric("drop_mm", "mm", lambda view: 1000.0 * (BOX_HEIGHT - view.position(BOX)[2])),
        Metric("ball_speed", "m/s", lambda view: view.speed(BALL)),
    ],
    seconds=3.0,
    on_frame=return_ball,
)
