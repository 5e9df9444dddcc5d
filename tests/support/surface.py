"""The public surface as lines of text. A release's lines must all be among a later one's.

`python tests/support/surface.py` prints them, for the snapshot of a new release.
"""

import argparse
import inspect
from importlib import import_module
from typing import Literal, get_args, get_origin

from pydantic import BaseModel

import combocast
from combocast.settings import Settings
from combocast.tables.catalogue import PUBLIC


def surface():
    lines = [*_python(), *_commands(), *_settings(Settings, "setting "), *_columns()]
    return sorted({*lines, *_aggregations()})


def _python():
    for name in [*combocast.__all__, "AgenticForecaster"]:
        thing = getattr(combocast, name)
        yield f"name {name}"
        if inspect.isclass(thing) and issubclass(thing, Exception):
            yield from (f"error {name} is {base.__name__}" for base in thing.__mro__[1:-2])
            continue
        for position, one in enumerate(inspect.signature(thing).parameters.values()):
            place = f"at {position}" if one.kind == one.POSITIONAL_OR_KEYWORD else one.kind.name
            default = "" if one.default is one.empty else f" = {one.default!r}"
            yield f"argument {name}({one.name}{default}) {place.lower()}"
        required = inspect.signature(thing).parameters.values()
        needed = [one.name for one in required if one.default is one.empty and one.kind < 4]
        yield f"required {name}({', '.join(needed)})"


def _commands():
    actions = import_module("combocast.cli.main")._parser()._actions
    (commands,) = (one for one in actions if isinstance(one, argparse._SubParsersAction))
    for name, parser in commands.choices.items():
        given = [one.dest for one in parser._actions if not one.option_strings]
        yield f"command {name} {' '.join(given)}".strip()
        for action in parser._actions:
            for flag in action.option_strings:
                yield f"flag {name} {flag} = {action.default!r}"
                yield from (f"flag {name} {flag} takes {one}" for one in action.choices or ())


def _settings(model, prefix):
    for name, field in model.model_fields.items():
        default = field.get_default(call_default_factory=True)
        is_plain = not (field.is_required() or isinstance(default, BaseModel))
        yield prefix + name + (f" = {default!r}" if is_plain else "")
        for part in _parts(field.annotation):
            if get_origin(part) is Literal:
                yield from (f"{prefix}{name} takes {one}" for one in get_args(part))
            elif not get_origin(part) and inspect.isclass(part) and issubclass(part, BaseModel):
                yield from _settings(part, f"{prefix}{name}.")


def _aggregations():
    """A validator checks these, so the setting's type does not list them."""
    needed = {"project_name": "p", "path": "out", "combo_variables": ["id"], "date_type": "month"}
    needed |= {"target_variable": "y", "forecast_horizon": 1, "external_regressors": ["x"]}
    for choice in ("mean", "sum", "min", "max"):
        Settings(**needed, regressor_aggregation={"x": choice})
        yield f"setting regressor_aggregation takes {choice}"


def _parts(annotation):
    yield annotation
    for argument in get_args(annotation):
        yield from _parts(argument)


def _columns():
    for table in PUBLIC:
        yield from (f"column {table.name}.{one.name} {one.type}" for one in table.schema())


if __name__ == "__main__":
    print("\n".join(surface()))
