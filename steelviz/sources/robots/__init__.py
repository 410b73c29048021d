"""Opens URDF, MJCF and USD files as scenes."""
