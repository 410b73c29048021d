"""One module for each family of faults. docs/findings.md gives the reason for each threshold."""
