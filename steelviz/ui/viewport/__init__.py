"""The 3D view, and what is drawn over it."""
