"""The models of the Worlds panel: its table, its map, and what sets a world apart."""
