"""The plots, and the tree of the signals that they can show."""
