"""One model for each panel. Its widget has the same file name in `ui/panels`."""
