"""The Options panel."""
