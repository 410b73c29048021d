"""Reads all that the inspector shows of a body, a shape, a joint, a contact or a row."""
