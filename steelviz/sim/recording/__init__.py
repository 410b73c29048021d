"""Records arrays on the device, for history, the flight recorder and scripts."""
