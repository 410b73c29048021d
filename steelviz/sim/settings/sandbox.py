"""What the sandbox can add, and its option for the number of copies."""

from steelviz.sim.data import limits
from steelviz_solver import Option

SOLIDS = ("box", "sphere", "capsule", "cylinder")
JOINTS = ("hinge", "slide", "ball", "weld")
SAVED_KEY = "sandbox"  # in `Scene.saved_data`

COPIES = Option("worlds", 1, "How many copies of the scene run.", low=1, high=limits.WORLDS)
