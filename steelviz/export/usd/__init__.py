"""Writes edits into a USD layer over the robot's stage."""
