"""What `compare` and `explain` return, and how they lay out figures for a terminal."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import floor, isnan, log10

import pandas as pd

from combocast.summaries.summary import Summary

_DIGITS = 4
_MOST_DECIMALS = 8


@dataclass(frozen=True, repr=False)
class Account(Summary):
    """Print it. `table` has the figures, for the one series or total that it is about."""

    table: pd.DataFrame = field(compare=False)


@dataclass(frozen=True)
class Figures:
    """Amounts that are read together have the same decimals, and never an exponent."""

    decimals: int

    @classmethod
    def like(cls, amounts: Iterable[float]) -> "Figures":
        largest = max((abs(amount) for amount in amounts if not isnan(amount)), default=0) or 1
        return cls(min(max(_DIGITS - 1 - floor(log10(largest)), 0), _MOST_DECIMALS))

    def plain(self, amount: float) -> str:
        return "" if isnan(amount) else f"{amount:z,.{self.decimals}f}"

    def signed(self, amount: float) -> str:
        return f"{amount:+,.{self.decimals}f}" if self.shows(amount) else ""

    def shows(self, amount: float) -> bool:
        return abs(round(amount, self.decimals)) > 0


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """The first column to the left, and the rest to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return [
        "   ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
        for name, *cells in rows
    ]


def as_text(lines: Iterable[str]) -> str:
    """Names and reasons are users' text, and must not steer the terminal."""
    return "\n".join("".join(x if x.isprintable() else " " for x in line) for line in lines)
