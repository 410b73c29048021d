"""The groups of a robot's controls."""

IMPORT, ACTUATORS, POSITIONS = "Import", "Actuators", "Joint positions"
CONTROLLER = "Controller"
