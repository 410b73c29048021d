"""Dragging a body with the mouse."""
