"""What only describes a series or a fit must never cost its forecast."""

from collections.abc import Iterator
from contextlib import contextmanager

from combocast.core.candidate import Fact

FAILED = "failed"


@contextmanager
def describing(subject: str, facts: list[Fact]) -> Iterator[None]:
    """An error ends the block, and joins the `facts`. Its words may quote values, so they go."""
    try:
        yield
    except Exception as error:
        facts.append(Fact(FAILED, subject, text=type(error).__name__))
