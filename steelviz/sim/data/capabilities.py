"""What a run can do, so that nothing has to ask what kind of source it came from."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Capabilities:
    """What a run can do. The defaults are those of a scene or a robot's file."""

    has_model: bool = True  # False for a replay, which has poses and metrics only
    has_code: bool = True  # False where no controller or metric can run, as in a saved run
    replays_inputs: bool = False  # a fork gets recorded controls, which do not answer to its state
    follows_script: bool = False  # a script gives it its steps, and it can take no others
    begins_midway: bool = False  # its step 0 is a later step of what was recorded
    why_bodies_are_fixed: str = ""  # empty where bodies can be added, deleted and copied
