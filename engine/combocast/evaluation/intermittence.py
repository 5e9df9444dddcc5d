"""Which histories are of orders that come at random, and how large those orders are."""

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Flags, Floats, mean_of
from combocast.evaluation.grids import Histories, count


def is_intermittent(histories: Histories) -> Flags:
    """Whether each is often zero, at times that its last period and season do not foretell."""
    frequency = histories.frequency
    values = histories.values[:, -frequency.spans.memory :]
    lately = values[:, -frequency.panel_recent :]
    zeros, others = (values == 0).sum(axis=1), (values > 0).sum(axis=1)
    has_stopped = (lately == 0).any(axis=1) & ~(np.abs(lately) > 0).any(axis=1)
    is_on = np.sign(np.abs(values))
    by_period, by_season = (
        (np.abs(is_on[:, lag:] - is_on[:, :-lag]) > 0).sum(axis=1) for lag in (1, frequency.season)
    )
    has_season = histories.lengths >= frequency.season + 3
    flips = np.where(has_season, np.minimum(by_period, by_season), by_period)
    is_often = zeros >= tuning.INTERMITTENT_SHARE * (zeros + others)
    is_fitful = flips >= tuning.INTERMITTENT_FLIPS * np.minimum(others, 2 * zeros)
    return np.asarray((others > 0) & (has_stopped | is_often & is_fitful))


def usual_size(values: Floats) -> Floats:
    """By row, of those above zero. It is a geometric mean, so that one freak says little."""
    sizes = _orders(values)
    return np.where(count(sizes) > 0, np.exp(mean_of(np.log(sizes))), 0)


def size_variation(values: Floats) -> Floats:
    """By row, the orders' squared coefficient of variation."""
    sizes = _orders(values)
    own = np.nansum((sizes / mean_of(sizes)[:, None] - 1) ** 2, axis=1)
    usual = tuning.PRIOR_ORDERS * tuning.USUAL_SIZE_VARIATION
    return np.asarray((own + usual) / (count(sizes) - 1 + tuning.PRIOR_ORDERS))


def _orders(values: Floats) -> Floats:
    return np.where(values > 0, values, np.nan)
