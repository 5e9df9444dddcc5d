"""The usual shape of recent cycles, at a level between the latest cycle's and the usual one."""

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Flags, Floats
from combocast.core.rows import dots, last_cycles, medians, repeated
from combocast.models.batch import Batch, Batched, Predictions
from combocast.models.protocols import parameters

_PERSISTENCES = np.linspace(0.2, 1, 9)
_USUAL_PERSISTENCE = 0.6


@Batched
def seasonal_profile(batch: Batch) -> Predictions:
    """Built from medians, so it keeps a sharp shape such as a rush hour, and skips odd days."""
    season = next((round(period) for period in batch.periods if batch.length >= round(period)), 1)
    cycles = last_cycles(batch.y, season, tuning.PROFILE_CYCLES).swapaxes(1, 2)
    sizes = _sizes(cycles)
    shapes = _middle(cycles / np.where(sizes > 0, sizes, 1)[:, None], sizes[:, None] > 0)
    usual = _middle(sizes[:, None], np.tri(sizes.shape[1], dtype=bool)[None])  # up to each cycle
    persistence = _persistence(sizes, usual)
    size = persistence * sizes[:, -1] + (1 - persistence) * usual[:, -1]
    return Predictions(
        repeated(shapes * size[:, None], batch.steps),
        lambda row: parameters(
            "SeasonalProfile", season_length=season, persistence=persistence[row]
        ),
    )


def _sizes(cycles: Floats) -> Floats:
    """Of each cycle against the usual one, by the median of up to seven parts."""
    starts = np.unique(np.arange(7) * cycles.shape[1] // 7)
    parts = np.add.reduceat(np.abs(cycles), starts, axis=1)
    usual = medians(parts)
    is_busy = usual > 0.3 * usual.mean(axis=1, keepdims=True)
    sizes = medians((parts / np.where(is_busy, usual, np.nan)).swapaxes(1, 2))[..., 0]
    return np.where(is_busy.any(axis=1), sizes, 1)


def _persistence(sizes: Floats, usual: Floats) -> Floats:
    """How much of the last cycle's size has carried into the next."""
    if sizes.shape[1] < 4:
        return np.full(len(sizes), _USUAL_PERSISTENCE)
    guesses = (usual + _PERSISTENCES[:, None, None] * (sizes - usual))[..., 1:-1]
    errors = np.abs(guesses - sizes[:, 2:]).mean(axis=-1) + 1e-12
    weights = (errors.min(axis=0) / errors) ** guesses.shape[-1]
    return np.asarray(_PERSISTENCES @ weights / weights.sum(axis=0))


def _middle(values: Floats, counts: Flags) -> Floats:
    """Along the last axis, a smooth median of those that count, the later ones for more."""
    order = np.argsort(values, kind="stable")
    ages = counts[..., ::-1].cumsum(axis=-1)[..., ::-1]
    weights = np.take_along_axis(counts * tuning.PROFILE_DECAY**ages + 1e-300, order, axis=-1)
    ranks = (weights.cumsum(axis=-1) - weights / 2) / weights.sum(axis=-1, keepdims=True)
    weights *= np.maximum(1 - np.abs(ranks - 0.5) / tuning.PROFILE_MIDDLE, 1e-9)
    return np.asarray(
        dots(np.take_along_axis(values, order, axis=-1), weights) / weights.sum(axis=-1)
    )
