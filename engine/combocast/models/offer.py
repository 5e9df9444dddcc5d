"""Which models there are, and which of them a task may use."""

import re

from combocast.core.errors import UserError
from combocast.core.task import Task
from combocast.models.catalogue import ALIASES, CATALOGUE, Model
from combocast.models.foundation import FOUNDATION_MODELS
from combocast.models.panel import GLOBAL_MODEL

USUAL_MODELS = tuple(name for name, model in CATALOGUE.items() if not model.on_request)

_REGISTERED: dict[str, Model] = {}  # on the driver alone: workers get `Task.own_models`


def model_names() -> list[str]:
    """Those that the settings may name."""
    return [*CATALOGUE, GLOBAL_MODEL, *FOUNDATION_MODELS, *ALIASES, *_REGISTERED]


def register(model: Model) -> None:
    if not re.fullmatch(r"[A-Za-z][\w-]{0,63}", model.name, re.ASCII):
        raise UserError(
            f"{model.name!r} cannot name a model: use a letter, then up to 63 letters, digits, "
            "underscores or hyphens."
        )
    if model.name in {*model_names(), "default_blend"} - _REGISTERED.keys():
        raise UserError(f"{model.name} is a built-in name: give your model another.")
    _REGISTERED[model.name] = model


def registered(names: tuple[str, ...]) -> tuple[Model, ...]:
    return tuple(_REGISTERED[name] for name in names if name in _REGISTERED)


def models_of(task: Task) -> dict[str, Model]:
    """Every per-series model that could be fitted, by name."""
    return CATALOGUE | {model.name: model for model in task.own_models}


def allowed_models(task: Task) -> list[str]:
    """Those on offer. The settings decide, never what happens to be installed."""
    wanted = (*(task.models_to_run or USUAL_MODELS), *task.extra_models)
    usable = models_of(task).keys() - task.models_not_to_run if task.run_local_models else set()
    return [name for name in dict.fromkeys(wanted) if name in usable]


def require_named(task: Task) -> None:
    """Stop, with the remedy, if a model on offer lacks its extra or credentials."""
    for name in allowed_models(task):
        models_of(task)[name].needs.require(name)
