"""The Sweep panel."""
