"""The motion of the trees, without rows."""
