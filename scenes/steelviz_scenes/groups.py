"""The gallery's groups, in the order in which they are best read."""

START = "Start here"
CONTACTS = "Contacts"
FRICTION = "Friction"
CONVERGENCE = "Convergence"
JOINTS = "Joints and drives"
MECHANISMS = "Mechanisms"
WORLDS = "Worlds and training"
RANDOMIZATION = "Randomization"

ORDER = (START, CONTACTS, FRICTION, CONVERGENCE, JOINTS, MECHANISMS, WORLDS, RANDOMIZATION)
