"""LightGBM, without the half second that it would spend on loading scikit-learn."""

import sys
from functools import cache
from importlib import import_module
from types import ModuleType


@cache
def lightgbm() -> ModuleType:
    """A copy that lacks the estimators. Whoever imports the library afterwards gets all of it."""
    if sys.modules.keys() & {"lightgbm", "sklearn"}:
        return import_module("lightgbm")
    sys.modules["sklearn"] = None  # type: ignore[assignment]
    try:
        return import_module("lightgbm")
    finally:
        for name in list(sys.modules):
            if name.partition(".")[0] in ("lightgbm", "sklearn"):
                del sys.modules[name]
