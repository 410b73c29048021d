"""A user's Python file: a Newton script that keeps its own loop, or a scene of their own.

A script runs on a thread that takes turns with its host, in an environment of its own. There its
solver is wrapped in one that records the inputs of each step for a run to take.
"""

from steelviz.sources.scripts.scene_file import file_scene, is_python, is_script
from steelviz.sources.scripts.script import Script
from steelviz.sources.scripts.script_thread import Ending

__all__ = ["Ending", "Script", "file_scene", "is_python", "is_script"]
