"""A run's changing arrays: how they are read, written and copied to the host."""
