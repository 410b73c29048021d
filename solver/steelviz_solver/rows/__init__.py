"""The rows of a step: one module for each kind."""
