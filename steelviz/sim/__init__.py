"""The simulation core: a run's model, its engine, its inputs and its history."""
