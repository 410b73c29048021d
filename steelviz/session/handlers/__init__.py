"""One function for each command of `protocol/commands`, in a file of the same name."""

import pkgutil
from importlib import import_module

from steelviz.session.context import handle

for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")  # it registers its handlers

__all__ = ["handle"]
