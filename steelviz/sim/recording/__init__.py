"""Records changes of arrays on the device, for the flight recorder and for scripts."""
