"""Tests servos with a step and a sine sweep, and finds better gains. `tuner.tune` does it all."""
