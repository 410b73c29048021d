"""A stack of eight cubes whose sweep starts from nothing, or from the last step's impulses."""

from steelviz_scenes import groups
from steelviz_scenes.parts.settings import tuned
from steelviz_scenes.parts.stack import SAG, build_stack
from steelviz_scenes.scene import Scene

SCENE = Scene(
    id="contact-warmstart",
    title="Warm starting",
    group=groups.CONVERGENCE,
    rank=4,
    summary=(
        "A resting stack needs the same impulses in every step, so the last step's are a good "
        "first guess. Four iterations then do better than twelve that start from zero. The guess "
        "also holds the last step's position correction, which is applied again and makes the "
        "stack chatter. A decay keeps only a part of the guess."
    ),
    look_at=[
        "`sag_mm`: about 7 mm when cold, and under 1 mm on average when warm, but unsteady.",
        "With a decay of 0.9 the mean sag is about twice that with none.",
        "Residual against iteration: a warm sweep starts lower, and ends lower.",
    ],
    try_this=[
        "Tick `contact_warmstart` while the first variant runs, and the stack rises.",
        "Lower `contact_warmstart_decay` towards 0, and the sag comes back.",
    ],
    build=lambda _: build_stack(8, half=0.05),
    variants=[
        tuned(iterations=4),
        tuned(iterations=4, contact_warmstart=True),
        tuned(iterations=4, contact_warmstart=True, contact_warmstart_decay=0.9),
        tuned(iterations=12),
    ],
    metrics=[SAG],
    seconds=4.0,
)
