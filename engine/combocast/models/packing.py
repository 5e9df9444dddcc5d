"""A user's model as bytes for the workers, and as a digest for the version."""

import hashlib
import inspect
import re
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from combocast.core.errors import UserError

_NEVER_SENT = {*sys.stdlib_module_names, "combocast"}


def pack(name: str, model: Any) -> bytes:
    """Code from modules that are not installed goes with it, since a cluster lacks them."""
    with ExitStack() as undo:
        for module in _loose_modules():
            cloudpickle.register_pickle_by_value(module)
            undo.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            packed: bytes = cloudpickle.dumps(model)
        except Exception as error:
            raise UserError(
                f"The model {name} cannot be sent to workers: {error}. Open files, connections "
                "and locks inside it, when it runs."
            ) from None
    return packed


def _loose_modules() -> list[ModuleType]:
    return [
        module
        for name, module in list(sys.modules.items())
        if type(module) is ModuleType
        and name == module.__name__
        and name.partition(".")[0] not in _NEVER_SENT
        and (file := vars(module).get("__file__"))
        and not {"site-packages", "dist-packages"} & set(Path(file).parts)
    ]


def digest(model: Any) -> str:
    """Changes with its parameters or its source. Its pickle would differ in every process."""
    parts = [model, model.get_params() if hasattr(model, "get_params") else _state(model)]
    with suppress(OSError, TypeError):  # typed at a prompt, or not a function
        parts.append(inspect.getsource(model))
    return hashlib.sha256(re.sub(r" at 0x\w+", "", repr(parts)).encode()).hexdigest()[:12]


def _state(model: Any) -> list[Any]:
    if not inspect.isfunction(model):
        return [getattr(model, "__dict__", None)]
    closure = inspect.getclosurevars(model)
    named = sorted({**closure.globals, **closure.nonlocals}.items())
    constants = [one for _, one in named if isinstance(one, int | float | str | list | dict)]
    return [model.__defaults__, *constants]
