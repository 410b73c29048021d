"""The flight recorder: the last seconds of a training run, kept for when it goes wrong."""
