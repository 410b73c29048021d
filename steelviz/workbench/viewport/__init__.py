"""What the mouse and the keys do in the 3D view."""
