"""The Worlds panel: the table and the map of a run's worlds, and the making of copies."""
