"""A user's Python file: a Newton script that keeps its own loop, or a scene of their own.

A script is a `program` that takes turns with its host, and sees its own `surroundings`. There,
Steel is a `stand_in`, whose `part` turns each step into a cue for a run. `script` conducts them.
"""

from steelviz.sources.scripts.program import Ending
from steelviz.sources.scripts.scene_file import FileScene, file_scene, is_python, is_script
from steelviz.sources.scripts.script import Script

__all__ = ["Ending", "FileScene", "Script", "file_scene", "is_python", "is_script"]
