"""The possible causes of an effect, as numbers for each period."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np

from combocast.core.arrays import Flags, Floats
from combocast.effects.effect import Source


@dataclass(frozen=True)
class Family:
    """Terms that tend to matter together, or not at all."""

    name: str
    spread: float  # the size to expect, as a share of the series
    is_long_shot: bool = False  # so many and so unlikely that each has to stand out on its own
    rivals: int = 1  # among which a long shot may be the lucky one: the more, the higher its bar


@dataclass(frozen=True)
class Term:
    source: Source
    effect: str  # the name of the effect that it is a part of
    detail: str
    family: Family

    @cached_property
    def key(self) -> str:
        """The same in every series."""
        return f"{self.source}: {self.effect}: {self.detail}"


Row = tuple[Term, Floats | Flags]


@dataclass(frozen=True, eq=False)
class Design:
    terms: tuple[Term, ...]
    values: Floats  # by term and period

    @classmethod
    def of(cls, rows: Iterable[Row], periods: int) -> Self:
        held = [(term, values) for term, values in rows if values.any()]
        values = np.array([values for _, values in held], dtype=float).reshape(-1, periods)
        return cls(tuple(term for term, _ in held), values)

    def __add__(self, other: "Design") -> "Design":
        if not self.terms or not other.terms:
            return self if self.terms else other
        return Design(self.terms + other.terms, np.vstack([self.values, other.values]))

    def where(self, wanted: Flags) -> "Design":
        return Design(tuple(compress(self.terms, wanted.tolist())), self.values[wanted])

    @cached_property
    def long_shots(self) -> Flags:
        return np.array([term.family.is_long_shot for term in self.terms], dtype=bool)


def shifted(values: Floats | Flags, periods: int) -> Floats:
    """Later by so many periods, or earlier if negative. The end values stand in beyond the ends."""
    return values.take(np.arange(len(values)) - periods, mode="clip").astype(float)
