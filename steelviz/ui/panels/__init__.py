"""One widget for each panel. Its model has the same file name in `workbench/panels`."""
