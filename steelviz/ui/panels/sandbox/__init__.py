"""The Sandbox panel."""
