"""What the window and the simulation's process say to each other. It is all plain data."""
