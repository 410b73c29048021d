"""Writes a run's edits into its robot's own file, or its whole scene as an MJCF."""
