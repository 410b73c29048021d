"""URDF: checked and made self-contained here, then imported by Newton."""
