"""The steps that a run keeps, and going back to one of them."""
