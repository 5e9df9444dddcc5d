"""The possible causes of an effect, as numbers for each period."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from combocast.core.arrays import Flags, Floats, Ints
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
        terms, values = tuple(zip(*rows, strict=True)) or ((), ())
        table = np.array(values, dtype=float).reshape(len(terms), periods)
        held = np.flatnonzero(table.any(axis=1))
        return cls(tuple(terms[at] for at in held.tolist()), table[held])

    def __add__(self, other: "Design") -> "Design":
        if not self.terms or not other.terms:
            return self if self.terms else other
        return Design(self.terms + other.terms, np.vstack([self.values, other.values]))

    @cached_property
    def long_shots(self) -> Flags:
        return np.array([term.family.is_long_shot for term in self.terms], dtype=bool)


def shifted(values: Floats | Flags, periods: int) -> Floats:
    """Later by so many periods, or earlier if negative. The end values stand in beyond the ends."""
    first, last = values[:1].repeat(max(periods, 0)), values[-1:].repeat(max(-periods, 0))
    return np.concatenate([first, values, last], dtype=float)[len(last) :][: len(values)]


def numbered(labels: Iterable[Hashable]) -> Ints:
    """Equal labels get the same number, from 0."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels])
