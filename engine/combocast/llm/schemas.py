"""A tool's arguments in the words of JSON Schema that every provider takes.

Databricks refuses limits, so they are said in the description. The caller validates them.
"""

from typing import Any

from pydantic import BaseModel

from combocast.llm.protocol import ToolSpec

_PORTABLE = ("type", "description", "enum", "required")
_LIMITS = {
    "minimum": "at least {}",
    "exclusiveMinimum": "above {}",
    "maximum": "at most {}",
    "exclusiveMaximum": "below {}",
    "maxItems": "up to {} items",
    "maxLength": "up to {} characters",
}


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
    if limits := ", ".join(_LIMITS[word].format(own[word]) for word in _LIMITS if word in own):
        flat["description"] = f"{own['description']} ({limits})" if "description" in own else limits
    if "const" in schema:
        flat["enum"] = [schema["const"]]
    if "items" in schema:
        flat["items"] = _flatten(schema["items"], definitions)
    if "properties" in schema:
        fields = schema["properties"].items()
        flat["properties"] = {name: _flatten(field, definitions) for name, field in fields}
    return flat
