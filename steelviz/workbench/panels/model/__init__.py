"""The models of the Model panel."""
