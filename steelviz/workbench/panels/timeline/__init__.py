"""The models of the timeline."""
