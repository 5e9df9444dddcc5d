"""Small pieces of the messages about input."""

import logging
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from math import isnan

SHOWN = 3

_HELD_BACK: ContextVar[list[str] | None] = ContextVar("held_back", default=None)


def some(items: Collection[object], total: int | None = None, shown: int = SHOWN) -> str:
    """The first few items, and how many more there are."""
    first = [str(item) for item in list(items)[:shown]]
    more = (total or len(items)) - len(first)
    return ", ".join(first) + (f" and {more:,} more" if more > 0 else "")


def some_quoted(texts: Iterable[object], shown: int = SHOWN) -> str:
    return some([*map(quoted, texts)], shown=shown)


def amount(value: float | None, sign: str = "") -> str:
    if value is None or isnan(value):
        return "blank"
    return f"{value:{sign},.0f}" if abs(value) >= 100 else f"{value:{sign}.3g}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def quoted(text: object) -> str:
    """A user's text, short and with no control characters."""
    return repr(text if len(text := str(text)) <= 60 else f"{text[:57]}...")


def warn(message: str) -> None:
    if (held_back := _HELD_BACK.get()) is None:
        logging.getLogger("combocast").warning(message)
    else:
        held_back.append(message)


@contextmanager
def muted() -> Iterator[list[str]]:
    """For a trial, or a repeat, of work. Its warnings go to this list, and not to the user."""
    held_back: list[str] = []
    token = _HELD_BACK.set(held_back)
    try:
        yield held_back
    finally:
        _HELD_BACK.reset(token)
