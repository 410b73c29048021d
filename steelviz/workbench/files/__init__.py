"""Preferences, presets, reloading, recovery and exports."""
