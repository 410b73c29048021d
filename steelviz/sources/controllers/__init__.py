"""A user's controller in a run's loop: a Python file, a trained policy, or a table of targets."""

import os

# ONNX Runtime reports to its maker over the network unless this is set before it is imported.
# A Python controller may import it too.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
