"""What may happen at each step ahead, and over several steps together."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
from scipy.special import ndtr

from combocast.core import tuning
from combocast.core.arrays import Dates, Flags, Floats, Ints
from combocast.core.shapes import amounts_at, bent_misses, orders_at

Point = Literal["auto", "median", "mean"]

# Averages are taken over these levels, which crowd into the tails.
_SCORES = np.linspace(-3.3, 3.3, 34)
_LEVELS = tuple(ndtr(_SCORES).tolist())
_WEIGHTS = np.exp(-(_SCORES**2) / 2) / np.exp(-(_SCORES**2) / 2).sum()


@dataclass(frozen=True, eq=False)
class Distribution:
    """Of one series, or of many: then every array has the series as its first axis."""

    # A value per step.
    centre: Floats  # the blend's figure: the median, or the mean of an intermittent series
    spread: Floats  # the typical size of error
    lasting: Floats  # the part of the spread that carries over to other steps
    offset: Floats  # an amount that is added, and brings no doubt of its own
    # One value for all the steps.
    sign: Ints  # -1 mirrors the shape, so that it reaches down and its floor is a ceiling
    floor: Floats
    is_whole: Flags  # whether it counts things
    is_skewed: Flags
    is_intermittent: Flags
    size_variation: Floats  # of its orders, if so
    # The panel's misses at the levels of `TAILS`.
    tails: tuple[float, ...]

    def __getitem__(self, series: int | Flags) -> Self:
        own = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(self, **{name: own[name][series] for name in own.keys() - {"tails"}})

    def quantiles(self, levels: Sequence[float]) -> Floats:
        """The levels are the first axis."""
        values = self._with_orders(tuple(levels), self._amounts(tuple(levels)))
        return np.where(self.is_whole & (self.spread > 0), values.round() + 0.0, values)

    def quantile(self, level: float) -> Floats:
        return np.asarray(self.quantiles([level])[0])

    @cached_property
    def mean(self) -> Floats:
        middle = self.centre + self.offset
        skew = _average(self._likely_amounts - middle)
        return np.where(self.is_intermittent, self.centre, middle + skew)

    def distance_from(self, values: Floats | float) -> Floats:
        """The mean distance between what happens and these."""
        return _average(np.abs(self._outcomes - values))

    def moved(self, amounts: Floats) -> Self:
        centre = np.where(self.is_intermittent, self._kept(self.centre + amounts), self.centre)
        return replace(self, centre=centre, offset=self.offset + amounts * ~self.is_intermittent)

    def made_certain(self, where: Flags, values: Floats) -> Self:
        return replace(
            self,
            centre=np.where(where, values, self.centre),
            spread=self.spread * ~where,
            lasting=self.lasting * ~where,
            floor=np.where(where, -np.inf, self.floor),
            is_intermittent=self.is_intermittent & ~where,
        )

    def sums(self, shares: Floats) -> Self:
        """With a step for each row of `shares`, which says how much of each step is added in.

        Errors that do not last cancel. As they do, the skew goes, and the median nears the mean.
        """
        lasting = shares * self.lasting[..., None, :]
        passing = summed(shares, self.spread**2 - self.lasting**2)
        spread = np.sqrt(passing + (lasting**2).sum(axis=-1) + 2 * shared_variance(lasting))
        apart = np.maximum(summed(shares, self.spread), spread)
        cancelled = 1 - np.divide(spread, apart, out=np.ones_like(apart), where=apart > 0) ** 2
        skew = summed(shares, self.mean - self.centre - self.offset)
        centre, offset = summed(shares, self.centre) + cancelled * skew, summed(shares, self.offset)
        return replace(self, centre=centre, spread=spread, lasting=spread, offset=offset)

    @cached_property
    def _likely_amounts(self) -> Floats:
        """Apart from `_outcomes`, since orders are dear to work out and their mean is known."""
        return self._amounts(_LEVELS)

    @cached_property
    def _outcomes(self) -> Floats:
        return self._with_orders(_LEVELS, self._likely_amounts.copy())

    def _amounts(self, levels: tuple[float, ...]) -> Floats:
        """The quantiles, were every series continuous."""
        mirrored = tuple(1 - level for level in levels)
        misses = self._upright(bent_misses(self.tails, levels), bent_misses(self.tails, mirrored))
        upright = amounts_at(misses, self.sign * self.centre, self.spread, self.is_skewed)
        return self._kept(self.sign * np.maximum(upright, self.floor) + self.offset)

    def _with_orders(self, levels: tuple[float, ...], amounts: Floats) -> Floats:
        """In the place of the intermittent series' `amounts`."""
        if (series := self.is_intermittent[..., 0]).any():
            own = self[series]
            chances = own._upright(np.array(levels), 1 - np.array(levels))
            centre = own.sign * own.centre
            upright = orders_at(chances, centre, own.spread, own.size_variation, own.is_whole)
            amounts[:, series] = own._kept(own.sign * upright + own.offset)
        return amounts

    def _upright(self, by_level: Floats, mirrored: Floats) -> Floats:
        """Whichever suits each series' sign."""
        shape = (-1, *[1] * self.sign.ndim)
        return np.where(self.sign < 0, mirrored.reshape(shape), by_level.reshape(shape))

    def _kept(self, values: Floats) -> Floats:
        """Adding zero turns -0.0 into 0.0."""
        return np.asarray(self.sign * np.maximum(self.sign * values, self.floor) + 0.0)


def _average(by_level: Floats) -> Floats:
    return np.asarray(np.einsum("l,l...->...", _WEIGHTS, by_level))


def summed(shares: Floats, by_step: Floats) -> Floats:
    """A sum for each row of `shares`. Each series may have shares of its own."""
    return np.asarray((shares * by_step[..., None, :]).sum(axis=-1))


def shared_variance(first: Floats, second: Floats | None = None) -> Floats:
    """By row, the covariance of lasting errors of these sizes, summed over each pair of steps.

    An error has the less in common with a later one, the more steps lie between them.
    """
    reach = np.arange(1, first.shape[-1] + 1) ** tuning.ERROR_FADING
    earlier, later = (
        np.cumsum(first * reach, axis=-1),
        (first if second is None else second) / reach,
    )
    return np.asarray((earlier[..., :-1] * later[..., 1:]).sum(axis=-1))


@dataclass(frozen=True, eq=False)
class Forecast:
    """What is issued for one series, or for many that share their dates."""

    dates: Dates
    distribution: Distribution
    point: Floats  # the one figure that stands for it

    def __getitem__(self, series: int) -> Self:
        return replace(self, distribution=self.distribution[series], point=self.point[series])
