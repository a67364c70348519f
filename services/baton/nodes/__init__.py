"""The node kinds and operators, each declared once. A file in this folder is all that a new kind needs."""

import importlib
import pkgutil

from baton.nodes.registry import LIBRARY

for _module in pkgutil.walk_packages(__path__, f"{__name__}."):
    if not _module.name.startswith(f"{__name__}.custom."):  # which declares nothing
        importlib.import_module(_module.name)

__all__ = ["LIBRARY"]
