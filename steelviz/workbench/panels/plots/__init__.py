"""What the Plots and Signals panels show."""
