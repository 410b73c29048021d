"""Analyses runs: their rows, findings, breakpoints and sweeps."""
