"""What a user can set: an engine's options, and overrides of the model."""
