"""Tools as the LLM sees them."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

# The words of JSON Schema that every provider takes. We validate the rest ourselves.
_PORTABLE = ("type", "description", "enum", "required", "minimum", "maximum")


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # as written, so perhaps not JSON


def tool_spec(name: str, description: str, arguments: type[BaseModel]) -> ToolSpec:
    schema = arguments.model_json_schema()
    schema.pop("description", None)
    definitions = schema.get("$defs", {})
    for definition in definitions.values():
        definition.pop("description", None)  # a docstring, meant for programmers
    return ToolSpec(name, description, _flatten(schema, definitions))


def _flatten(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    own = {word: value for word, value in schema.items() if word not in ("$ref", "anyOf")}
    if "$ref" in schema:
        return _flatten({**definitions[schema["$ref"].rpartition("/")[2]], **own}, definitions)
    if "anyOf" in schema:
        first = next(option for option in schema["anyOf"] if option.get("type") != "null")
        return _flatten({**first, **own}, definitions)
    flat = {word: schema[word] for word in _PORTABLE if word in schema}
    if "const" in schema:
        flat["enum"] = [schema["const"]]
    if "items" in schema:
        flat["items"] = _flatten(schema["items"], definitions)
    if "properties" in schema:
        fields = schema["properties"].items()
        flat["properties"] = {name: _flatten(field, definitions) for name, field in fields}
    return flat
