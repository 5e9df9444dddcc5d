"""What a series knows of the others in its panel."""

from collections.abc import Mapping
from dataclasses import dataclass

from combocast.core.arrays import Floats

Labels = tuple[str | None, ...]  # the keys, and then the attributes


@dataclass(frozen=True, eq=False)
class Season:
    """One series' season as of an origin, which it lends to younger ones."""

    labels: Labels
    began: int  # the period of its first sale
    cycle: float  # in periods
    pattern: Floats  # logs of factors, evenly spaced over a cycle that starts at period 0
    noise: float  # the variance of one of its values about the pattern
    persistence: float  # the correlation of neighbouring misses
    cycles: float  # that it rests on


@dataclass(frozen=True, eq=False)
class Rivals:
    """The other series of a group in which a driver takes from one what it gives to another."""

    group: str
    known_from: int  # the origin whose history showed it
    start: int
    drivers: Mapping[str, Floats]  # their mean departure from the usual, by period from `start`


def others_name(driver: str) -> str:
    return f"others' {driver}"
