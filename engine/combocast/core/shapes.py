"""The two forms that a distribution takes. Each is placed by a centre and sized by a spread."""

from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import numpy as np
from scipy.special import gammaincinv, stdtrit

from combocast.core import tuning
from combocast.core.arrays import Floats

TAILS = (0.025, 0.1, 0.9, 0.975)  # the levels at which a panel's misses bend the shape

_TINY = 1e-300


def usual_misses(levels: Floats) -> Floats:
    """The quantiles of a miss in spreads, before any panel has been seen."""
    return np.asarray(stdtrit(tuning.MISS_FREEDOM, levels) * (1 + tuning.UPSIDE * (levels > 0.5)))


@dataclass(frozen=True)
class Continuous:
    """The centre is the median. An amount that is never negative strays further up than down."""

    tails: tuple[float, ...] = tuple(usual_misses(np.array(TAILS)).tolist())
    is_skewed: bool = True
    floor: float = 0.0

    def quantiles(self, levels: tuple[float, ...], centre: Floats, spread: Floats) -> Floats:
        misses = _bent(self.tails, levels)[:, None] * spread
        if self.is_skewed:  # the misses are those of the amount's square root
            base = np.maximum(_rooted(centre, spread), _TINY)
            misses = np.maximum(misses, -2 * base)
            misses = misses + misses * (misses / (4 * base))
        return np.asarray(np.maximum(centre + misses, self.floor))

    def misses(self, actual: Floats, centre: Floats, spread: Floats) -> Floats:
        """In spreads, with the skew taken out."""
        if not self.is_skewed:
            return (actual - centre) / spread
        base = _rooted(centre, spread)
        return np.asarray(2 * base * (np.sqrt(_rooted(actual, spread) / base) - 1) / spread)


def _rooted(amount: Floats, spread: Floats) -> Floats:
    """A little is added, so that zero itself can happen, and can be left."""
    return np.maximum(amount, 0) + tuning.ROOT_OFFSET * spread


@cache
def _bent(tails: tuple[float, ...], levels: tuple[float, ...]) -> Floats:
    """The usual misses, stretched to pass through `tails`."""
    usual, knots = usual_misses(np.array(levels)), usual_misses(np.array(TAILS))
    bent = np.interp(usual, np.insert(knots, 2, 0), np.insert(tails, 2, 0))
    return np.asarray(bent * np.maximum(np.maximum(usual / knots[0], usual / knots[-1]), 1))


@dataclass(frozen=True)
class Intermittent:
    """Orders that arrive at random, in sizes that vary. The centre is the mean.

    The spread is the standard deviation. With the sizes, it settles the chance of no order.
    """

    size_variation: float  # the squared coefficient of variation of an order
    least: float = 0.0  # the smallest order
    floor: ClassVar[float] = 0.0

    def quantiles(self, levels: tuple[float, ...], centre: Floats, spread: Floats) -> Floats:
        mean = np.maximum(centre, 0)
        is_certain = (mean <= 1e-12 * spread) | (spread <= 1e-9 * mean)
        relative = np.divide(spread, mean, out=np.ones_like(mean), where=~is_certain) ** 2
        chance = -np.expm1(-(1 + self.size_variation) / relative)
        if self.least:
            chance = np.where(is_certain, 1, np.minimum(chance, mean / self.least))
        # Given an order, the amount has the gamma distribution that keeps the mean and spread.
        variation = np.maximum((1 + relative) * chance - 1, 1e-3 * np.minimum(relative, 1))
        above = (np.array(levels)[:, None] - 1) / chance + 1
        amounts = gammaincinv(1 / variation, np.maximum(above, 0)) * variation * mean / chance
        amounts = np.where(above > 0, np.maximum(amounts, self.least), 0)
        return np.where(is_certain, mean, amounts)


Shape = Continuous | Intermittent
