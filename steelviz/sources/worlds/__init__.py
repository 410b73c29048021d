"""Makes a run of some of another run's worlds."""

from steelviz.sources.worlds.opening import open_world
from steelviz.sources.worlds.trials import FewWorlds, trial_runs

__all__ = ["FewWorlds", "open_world", "trial_runs"]
