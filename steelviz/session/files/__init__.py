"""What needs the disk beside the runs: the autosave, and watching the source's files."""
