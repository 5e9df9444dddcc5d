"""The two forms that a distribution takes. Each is placed by a centre and sized by a spread.

A continuous one has its median at the centre. An intermittent one is of orders that arrive at
random, in sizes that vary: its centre is the mean, and its spread the standard deviation.
"""

from functools import cache

import numpy as np
from scipy.special import gammaincinv, stdtr, stdtrit

from combocast.core import tuning
from combocast.core.arrays import Flags, Floats

TAILS = (0.025, 0.1, 0.9, 0.975)  # the levels at which a panel's misses bend the shape

_TINY = 1e-300


def usual_misses(levels: Floats) -> Floats:
    """The quantiles of a miss in spreads, before any panel has been seen."""
    return np.asarray(stdtrit(tuning.MISS_FREEDOM, levels) * (1 + tuning.UPSIDE * (levels > 0.5)))


@cache
def bent_misses(tails: tuple[float, ...], levels: tuple[float, ...]) -> Floats:
    """The usual misses, stretched to pass through `tails`."""
    usual, knots = usual_misses(np.array(levels)), usual_misses(np.array(TAILS))
    bent = np.interp(usual, np.insert(knots, 2, 0), np.insert(tails, 2, 0))
    return np.asarray(bent * np.maximum(np.maximum(usual / knots[0], usual / knots[-1]), 1))


def amounts_at(misses: Floats, centre: Floats, spread: Floats, is_skewed: Flags) -> Floats:
    """`misses` are in spreads. Skewed ones are those of the amount's root, so it strays upwards."""
    base = np.where(is_skewed, np.maximum(_rooted(centre, spread), _TINY), np.inf)
    misses = np.maximum(misses * spread, -2 * base)
    return np.asarray(centre + (misses + misses * (misses / (4 * base))))


def misses_at(amounts: Floats, centre: Floats, spread: Floats, is_skewed: Flags) -> Floats:
    """The reverse. A zero stands for all that the floor cut off, so it is the middle of that."""
    base = _rooted(centre, spread)
    skewed = 2 * base * (np.sqrt(_rooted(amounts, spread) / base) - 1)
    misses = np.where(is_skewed, skewed, amounts - centre) / spread
    is_cut = is_skewed & (amounts == 0)
    misses[is_cut] = usual_misses(np.maximum(stdtr(tuning.MISS_FREEDOM, misses[is_cut]) / 2, 1e-9))
    return misses


def _rooted(amount: Floats, spread: Floats) -> Floats:
    """A little is added, so that zero itself can happen, and can be left."""
    return np.maximum(amount, 0) + tuning.ROOT_OFFSET * spread


def orders_at(
    levels: Floats, centre: Floats, spread: Floats, size_variation: Floats, is_whole: Flags
) -> Floats:
    """The quantiles of intermittent demand. The spread and the sizes settle the chance of none.

    `size_variation` is the squared coefficient of variation of an order.
    """
    mean = np.maximum(centre, 0)
    is_certain = (mean <= 1e-12 * spread) | (spread <= 1e-9 * mean)
    relative = np.divide(spread, mean, out=np.ones_like(mean), where=~is_certain) ** 2
    chance = -np.expm1(-(1 + size_variation) / relative)
    chance = np.where(is_whole & ~is_certain, np.minimum(chance, mean), chance)
    # Given an order, the amount has the gamma distribution that keeps the mean and spread.
    variation = np.maximum((1 + relative) * chance - 1, 1e-3 * np.minimum(relative, 1))
    above = (levels - 1) / chance + 1
    amounts = gammaincinv(1 / variation, np.maximum(above, 0)) * variation * mean / chance
    amounts = np.where(above > 0, np.maximum(amounts, 1.0 * is_whole), 0)
    return np.where(is_certain, mean, amounts)
