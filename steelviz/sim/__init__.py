"""Runs: a model, an engine, and what happened to them."""
