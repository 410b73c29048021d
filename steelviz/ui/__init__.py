"""The Qt window, one panel in each file."""
