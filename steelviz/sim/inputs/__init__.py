"""What drives a run, and the records that are kept of it."""
