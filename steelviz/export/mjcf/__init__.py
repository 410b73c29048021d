"""Writes edits into an MJCF and the files that it includes."""
