"""The live simulation and its loop."""
