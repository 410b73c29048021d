"""All that the window can ask for. Each has a handler of the same file name in `session/handlers`.

A field called `run` holds the key of a run. A command for a run that has gone is dropped.
"""
