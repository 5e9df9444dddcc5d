"""The possible causes of an effect, as numbers for each period."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import compress
from typing import NamedTuple, Self

import numpy as np

from combocast.core.arrays import Flags, Floats, Ints
from combocast.effects.effect import Source


class Family(NamedTuple):
    """Terms that tend to matter together, or not at all."""

    name: str
    spread: float  # the size to expect, as a share of the series
    is_long_shot: bool = False  # so many and so unlikely that each has to stand out on its own
    rivals: int = 1  # among which a long shot may be the lucky one: the more, the higher its bar
    gives_way: bool = False  # occasions are looked for before its terms have taken their part
    is_proven: bool = False  # by the whole panel, so that no series has to show it by itself


class Term(NamedTuple):
    source: Source
    effect: str  # the name of the effect that it is a part of
    detail: str
    family: Family


Row = tuple[Term, Floats | Flags]


@dataclass(frozen=True, eq=False)
class Design:
    terms: tuple[Term, ...]
    values: Floats  # by term and period

    @classmethod
    def of(cls, rows: Iterable[Row], periods: int) -> Self:
        terms, values = tuple(zip(*rows, strict=True)) or ((), ())
        table = np.array(values, dtype=float).reshape(len(terms), periods)
        is_held = np.asarray(table.any(axis=1))
        return cls(tuple(compress(terms, is_held)), table if is_held.all() else table[is_held])

    def __add__(self, other: "Design") -> "Design":
        if not self.terms:
            return other
        return Design(self.terms + other.terms, np.vstack([self.values, other.values]))

    @cached_property
    def keys(self) -> tuple[str, ...]:
        """The terms' names, which are the same in every series."""
        return tuple(f"{source}: {effect}: {detail}" for source, effect, detail, _ in self.terms)


NO_TERMS = Design.of((), 0)


class Traits(NamedTuple):
    """Of some terms, as arrays."""

    spreads: Floats
    is_long_shot: Flags
    rivals: Ints
    gives_way: Flags
    is_proven: Flags
    families: Ints  # a number for each
    effects: Ints
    is_driver: Flags
    is_named: Flags  # a driver or a holiday


@lru_cache(maxsize=32)
def traits_of(terms: tuple[Term, ...]) -> Traits:
    names, *numbers = zip(*(term.family for term in terms), strict=True)
    effects = _numbered((term.source, term.effect) for term in terms)
    spreads, is_long_shot, rivals, gives_way, is_proven = map(np.array, numbers)
    sources = np.array([term.source for term in terms])
    kinds = _numbered(names), effects, sources == "driver", sources != "calendar"
    return Traits(spreads, is_long_shot, rivals, gives_way, is_proven, *kinds)


def shifted(values: Floats | Flags, periods: int) -> Floats:
    """Later by so many periods, or earlier if negative. The end values stand in beyond the ends."""
    first, last = values[:1].repeat(max(periods, 0)), values[-1:].repeat(max(-periods, 0))
    return np.concatenate([first, values, last], dtype=float)[len(last) :][: len(values)]


def _numbered(labels: Iterable[Hashable]) -> Ints:
    """Equal labels get the same number, from 0."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels])
