"""Read settings, and word their faults for the person who wrote them."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from combocast.core.errors import UserError
from combocast.settings.fiscal import PATTERNS
from combocast.settings.group import Mark
from combocast.settings.model import Settings
from combocast.settings.scenarios import Scenario, Scenarios, as_changes
from combocast.storage.files import open_file
from combocast.storage.locations import (
    expanded,
    is_catalog_name,
    is_url,
    mountable_url,
    names_a_table,
)

_FOLDERS = ("delta_jars", "foundation_weights", "mirror_to", "questions_path")  # never tables
_MAY_BE_COLUMNS = ("lead_time", "attributes")

_JSON_SCALAR = re.compile(r"true|false|-?(0|[1-9][0-9]*)(\.[0-9]+)?(e[-+]?[0-9]+)?", re.I)

# The nearest name would mislead: finnts's `overwrite` is not our `overrides`.
_ONLY_IN_FINNTS = re.compile(
    "average_models|box_cox|clean_(missing_values|outliers)|(data|object)_output|feature_selection|"
    "forecast_approach|(fourier|lag|rolling_window)_periods|global_model_recipes|inner_parallel|"
    "(driver|reason)_llm|max_model_average|multistep_horizon|num_hyperparameters|overwrite|pca|"
    "parallel_processing|recipes_to_run|run_ensemble_models|seasonal_period|stationary|"
    "storage_object"
)


def load_settings(file: str | Path, overrides: Sequence[str] = (), **defaults: Any) -> Settings:
    """Read a YAML file. Each override is `key=value`, where dots reach nested keys."""
    file = expanded(str(file))
    values = {**defaults, **_read(file)}
    for override in overrides:
        _override(values, override)
    folder = file.rpartition("/")[0] if is_url(file) else Path(file).parent
    return validate_settings(values, folder)


def validate_settings(values: Mapping[str, Any], folder: Path | str = Path()) -> Settings:
    located = {
        name: _resolve(name, values[name], folder)
        for name in Settings.marked(Mark.LOCATION) & values.keys()
    }
    if isinstance(scenarios := values.get("scenarios"), Mapping):
        located["scenarios"] = {name: _locate(one, folder) for name, one in scenarios.items()}
    if isinstance(others := values.get("other_forecasts"), Mapping):
        located["other_forecasts"] = {x: _resolve("input_data", others[x], folder) for x in others}
    with _explained("settings"):
        return Settings.model_validate({**values, **located})


def validate_scenarios(given: object) -> dict[str, Scenario]:
    """As the setting takes them, but with frames too."""
    with _explained("scenarios"):
        return TypeAdapter(Scenarios).validate_python(given)


@contextmanager
def _explained(noun: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        faults = "".join(dict.fromkeys(f"\n  {_explain(fault)}" for fault in error.errors()))
        raise UserError(f"The {noun} are not valid:{faults}") from None


def _locate(scenario: Any, folder: Path | str) -> Any:
    if not isinstance(scenario, Mapping):
        return scenario
    return {
        part: given
        if part == "withdraw" or as_changes(given)
        else _resolve("events", given, folder)
        for part, given in scenario.items()
    }


def _read(file: str) -> dict[str, Any]:
    try:
        with open_file(file) as stream:
            values = _parse(stream.read())
    except OSError as error:
        raise UserError(f"Cannot read the settings file {file}: {error.strerror}.") from None
    except yaml.YAMLError as error:
        remedy = "Indent with spaces, and quote a value that has `%`, `#` or `:`."
        raise UserError(f"{file} is not valid YAML: {error}\n{remedy}") from None
    if not isinstance(values, dict):
        raise UserError(f"{file} must hold lines of `key: value`; `combocast demo` writes one.")
    return {name: value for name, value in values.items() if value is not None}


class _TextLoader(yaml.SafeLoader):
    """Leaves typing to the model: YAML's own guesses turn `NO` into false and `007` into 7."""

    place: tuple[object, ...] = ()  # the keys that lead to the value being read

    def compose_node(self, parent: Any, index: Any) -> Any:
        outer = self.place
        self.place += () if index is None else (getattr(index, "value", index),)
        node = super().compose_node(parent, index)
        is_bare = index is not None and isinstance(node, yaml.ScalarNode) and not node.style
        if is_bare and _is_typed_parameter(self.place, node.value):
            node.tag = "!json"
        self.place = outer
        return node

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """YAML would keep the last of two equal keys, and say nothing."""
        node = super().compose_mapping_node(anchor)
        keys = [key.value for key, _ in node.value]
        for position, (key, _) in enumerate(node.value):
            if key.value in keys[:position]:
                raise UserError(f"Line {key.start_mark.line + 1} sets {key.value} again. Keep one.")
        return node


_TextLoader.yaml_implicit_resolvers = {
    first: [(tag, form) for tag, form in resolvers if tag.endswith((":null", ":merge"))]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}


_TextLoader.add_constructor("!json", lambda _, node: json.loads(node.value.lower()))


def _is_typed_parameter(place: Sequence[object], text: str) -> bool:
    """No model types the LLM's parameters, so there a bare number or `true` is taken as one."""
    return tuple(place[:2]) == ("llm", "parameters") and bool(_JSON_SCALAR.fullmatch(text))


def _parse(text: str | bytes, place: Sequence[str] = ()) -> Any:
    loader = _TextLoader(text)
    loader.place = tuple(place)
    return loader.get_single_data()


def _override(values: dict[str, Any], override: str) -> None:
    key, equals, text = override.partition("=")
    if not equals:
        raise UserError(f"--set takes key=value, not {override!r}.")
    *parents, name = place = key.strip().split(".")
    for parent in parents:
        if not isinstance(values.get(parent), dict):
            values[parent] = {}
        values = values[parent]
    # Only lists, mappings and null are YAML here, so that prose may hold `:` and `#`.
    is_yaml = text.startswith(("[", "{")) or text in ("", "null")
    if _is_typed_parameter(place, text):
        values[name] = json.loads(text.lower())
        return
    try:
        values[name] = _parse(text, place) if is_yaml else text
    except yaml.YAMLError as error:
        raise UserError(f"The value of --set {key} is not valid YAML: {error}") from None


def _resolve(name: str, location: Any, folder: Path | str) -> Any:
    """`folder` is text if it is a URL."""
    if not isinstance(location, str | Path):
        return location
    if name == "fiscal_calendar" and str(location) in PATTERNS:
        return location
    if name in _MAY_BE_COLUMNS and isinstance(location, str) and not names_a_table(location):
        return location
    is_dotted = isinstance(location, str) and is_catalog_name(location)
    if is_dotted and name == "path":
        return location
    if is_dotted and name not in _FOLDERS and not Path(folder, location).exists():
        return location
    if is_url(place := expanded(str(location))):
        return place
    if name == "path" and (url := mountable_url(str(location))):
        return url  # to Spark, a bare path may be another place
    path = Path(place)
    if isinstance(folder, str) and not path.is_absolute():
        return f"{folder}/{path.as_posix()}"
    return str(Path(folder, path).resolve())


def _explain(fault: ErrorDetails) -> str:
    where = ".".join(map(str, fault["loc"]))
    if fault["type"] == "missing":
        return f"{where}: is required"
    if fault["type"] == "tuple_type":
        return f"{where}: must be a list, such as [a, b]"
    if fault["type"].startswith(("date_", "datetime_")):  # one that may have a time fails as both
        where = where.removesuffix(".date").removesuffix(".datetime")
        return f"{where}: must be a date, written as 2025-01-31"
    if fault["type"] in ("float_parsing", "less_than_equal") and _is_fraction(fault["loc"]):
        return f"{where}: must be a fraction, such as 0.2 for 20%"
    if fault["type"] == "extra_forbidden" and _ONLY_IN_FINNTS.fullmatch(where):
        return f'{where}: is not a setting; "Coming from finnts" in docs/usage.md says what to use'
    if fault["type"] == "extra_forbidden":
        nearest = get_close_matches(str(fault["loc"][-1]), _fields_at(fault["loc"]), 1, 0.5)
        return f"{where}: is not a setting" + (f"; did you mean {nearest[0]}?" if nearest else "")
    message = fault["msg"].removeprefix("Value error, ")
    return f"{where}: {message}" if where else message


def _is_fraction(location: tuple[int | str, ...]) -> bool:
    field = _fields_at(location).get(str(location[-1]))
    return field is not None and Mark.FRACTION in field.metadata


def _fields_at(location: tuple[int | str, ...]) -> dict[str, FieldInfo]:
    model: type[BaseModel] = Settings
    for name in location[:-1]:
        if field := model.model_fields.get(str(name)):
            model = _model_in(field.annotation) or model
    return model.model_fields


def _model_in(annotation: Any) -> type[BaseModel] | None:
    for argument in get_args(annotation):
        if found := _model_in(argument):
            return found
    is_model = isinstance(annotation, type) and issubclass(annotation, BaseModel)
    return annotation if is_model else None
