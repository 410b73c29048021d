"""One module for each family of faults. docs/reference/findings.md explains each threshold."""
