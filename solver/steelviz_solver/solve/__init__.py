"""Projected Gauss-Seidel over the rows."""
