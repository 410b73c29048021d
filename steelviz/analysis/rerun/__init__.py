"""Runs a user's script again, to try settings with its own controller in the loop.

A script may write files, so only a user's explicit request leads here. `call` holds the plain data
that crosses between the processes, `launch` starts one, and `__main__` is what runs in it.
"""

from steelviz.analysis.rerun.call import ScriptCall
from steelviz.analysis.rerun.confirming import confirm_by_rerun
from steelviz.analysis.rerun.launch import call_of
from steelviz.analysis.rerun.sweeping import sweep_by_rerun

__all__ = ["ScriptCall", "call_of", "confirm_by_rerun", "sweep_by_rerun"]
