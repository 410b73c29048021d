"""OpenGL drawing, the camera and picking. No Qt."""

import OpenGL

# A check after each call would hold the GIL for longer. PyOpenGL reads this once, when its
# functions are first imported; the import above loads no library.
OpenGL.ERROR_CHECKING = False
