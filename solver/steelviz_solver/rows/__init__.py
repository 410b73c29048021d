"""The rows of a step: one module for each kind, and six that all kinds share.

Those are `row` (the parts of a row), `table` (finds the kinds' modules), `sizing` (the room for
them), `build` (makes the rows), `respond` (their responses) and `listing` (for the report).
"""
