"""What may happen at each step ahead, and over several steps together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
from scipy.special import ndtr

from combocast.core import tuning
from combocast.core.arrays import Dates, Floats
from combocast.core.shapes import Continuous, Intermittent, Shape

Point = Literal["auto", "median", "mean"]

# Averages are taken over these levels, which crowd into the tails.
_SCORES = np.linspace(-3.3, 3.3, 34)
_LEVELS = tuple(ndtr(_SCORES).tolist())
_WEIGHTS = np.exp(-(_SCORES**2) / 2) / np.exp(-(_SCORES**2) / 2).sum()


@dataclass(frozen=True, eq=False)
class Distribution:
    """Each array has a value per step."""

    centre: Floats  # the blend's figure: the median, or the mean of an intermittent series
    spread: Floats  # the typical size of error
    lasting: Floats  # the part of the spread that carries over to other steps
    shape: Shape
    is_whole: bool = False  # whether it counts things
    offset: Floats | float = 0.0  # an amount that is added, and brings no doubt of its own
    sign: int = 1  # -1 mirrors the shape, so that it reaches down and its floor is a ceiling

    @classmethod
    def certain(cls, values: Floats) -> Self:
        none = np.zeros_like(values)
        return cls(values, none, none, Continuous(is_skewed=False, floor=-np.inf))

    def quantiles(self, levels: Sequence[float]) -> Floats:
        """A row per level."""
        values = self._unrounded(tuple(levels))
        return np.where(self.spread > 0, values.round() + 0.0, values) if self.is_whole else values

    def quantile(self, level: float) -> Floats:
        return np.asarray(self.quantiles([level])[0])

    @cached_property
    def mean(self) -> Floats:
        if isinstance(self.shape, Intermittent):
            return self.centre
        middle = self.centre + self.offset
        return np.asarray(middle + _WEIGHTS @ (self._outcomes - middle))

    def distance_from(self, values: Floats | float) -> Floats:
        """The mean distance between what happens and these."""
        return np.asarray(_WEIGHTS @ np.abs(self._outcomes - values))

    def moved(self, amounts: Floats) -> Self:
        if isinstance(self.shape, Intermittent):
            return replace(self, centre=self._kept(self.centre + amounts))
        return replace(self, offset=self.offset + amounts)

    def sums(self, shares: Floats) -> Self:
        """With a step for each row of `shares`, which says how much of each step is added in.

        Errors that do not last cancel. As they do, the skew goes, and the median nears the mean.
        """
        lasting, passing = shares * self.lasting, shares @ (self.spread**2 - self.lasting**2)
        summed = np.sqrt(passing + (lasting**2).sum(axis=1) + 2 * shared_variance(lasting))
        apart = np.maximum(shares @ self.spread, summed)
        cancelled = 1 - np.divide(summed, apart, out=np.ones_like(apart), where=apart > 0) ** 2
        offset = self.offset + np.zeros_like(self.centre)
        skew = shares @ (self.mean - self.centre - offset)
        centre = shares @ self.centre + cancelled * skew
        return replace(self, centre=centre, spread=summed, lasting=summed, offset=shares @ offset)

    @cached_property
    def _outcomes(self) -> Floats:
        return self._unrounded(_LEVELS)

    def _unrounded(self, levels: tuple[float, ...]) -> Floats:
        if self.sign < 0:
            levels = tuple(1 - level for level in levels)
        upright = self.shape.quantiles(levels, self.sign * self.centre, self.spread)
        return self._kept(self.sign * upright + self.offset)

    def _kept(self, values: Floats) -> Floats:
        """Adding zero turns -0.0 into 0.0."""
        return np.asarray(self.sign * np.maximum(self.sign * values, self.shape.floor) + 0.0)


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
    """What is issued for one series."""

    dates: Dates
    distribution: Distribution
    point: Floats  # the one figure that stands for it
