"""OpenGL drawing, the camera and picking. No Qt."""
