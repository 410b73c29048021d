"""All that runs beside the simulation: commands, playback and the state that the window gets."""
