"""The panels that show constraint rows."""
