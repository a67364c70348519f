"""The choice between the tiers."""

import os
from typing import Final

VARIABLE: Final = "BATON_ENGINE"
AUTO, PYTHON, NATIVE = ENGINES = ("auto", "python", "native")


def chosen(engine: str | None = None) -> str:
    """What is given, or else what the environment says. Raises ValueError."""
    if (found := engine or os.environ.get(VARIABLE) or AUTO) not in ENGINES:
        raise ValueError(
            f"{'engine' if engine else VARIABLE} is {found!r}; it must be auto, python or native"
        )
    return found
