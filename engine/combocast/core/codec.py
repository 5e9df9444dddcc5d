"""Frozen records as JSON, the form in which they are stored and passed between stages."""

from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

T = TypeVar("T")


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def encode(record: object, with_defaults: bool = True) -> str:
    kind: type = type(record)
    return _adapter(kind).dump_json(record, exclude_defaults=not with_defaults).decode()


def decode(kind: type[T], text: str) -> T:
    record: T = _adapter(kind).validate_json(text)  # type: ignore[arg-type]
    return record


def decode_any(kind: type[T], cell: object) -> T | None:
    """Of a column that may be null."""
    return decode(kind, cell) if isinstance(cell, str) else None
