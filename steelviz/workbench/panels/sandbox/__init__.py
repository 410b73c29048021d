"""The models of the Sandbox panel."""
