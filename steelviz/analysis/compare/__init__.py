"""Says how two runs differ, where they part, and why. `comparing.compare` does it all."""
