"""The models of the panels that show constraint rows."""
