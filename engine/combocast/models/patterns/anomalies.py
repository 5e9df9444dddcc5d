"""One-off outliers and lasting steps, of one series or of each row."""

from dataclasses import dataclass

import numpy as np

from combocast.core import rows, tuning
from combocast.core.arrays import Flags, Floats, Ints, near_range
from combocast.core.rows import centred, decayed_sums, dots, medians, running_median
from combocast.models.patterns.seasonality import seasonal_strength


@dataclass(frozen=True, eq=False)
class Decomposition:
    """Made of medians, which ignore a spike and follow a step."""

    y: Floats
    season: Floats
    outliers: Flags
    cleaned: Floats  # with what was expected in place of each outlier


def decompose(y: Floats, period: int) -> Decomposition:
    # In sparse demand every sale is a spike.
    is_steady = (y == 0).mean(axis=-1, keepdims=True) < tuning.SPARSE_SHARE
    if y.shape[-1] < tuning.SHORTEST_WITH_ANOMALIES or not is_steady.any():
        return Decomposition(y, np.zeros(y.shape), np.zeros(y.shape, dtype=bool), y)
    season = is_steady * _median_season(y, period)
    expected = _running_median(y - season, 9) + season
    outliers = is_steady & _stand_out(y, expected, period)
    return Decomposition(y, season, outliers, np.where(outliers, near_range(expected, y), y))


def _running_median(y: Floats, window: int) -> Floats:
    """Around the usual slope, and mirrored at the ends."""
    half = window // 2
    line = medians(y[..., half:] - y[..., :-half]) / half * np.arange(y.shape[-1])
    return running_median(y - line, window, is_sampled=False) + line


def _is_positive(values: Floats) -> Flags:
    return np.asarray(values.min(axis=-1, keepdims=True) > 0)


def _median_season(y: Floats, period: int) -> Floats:
    length = y.shape[-1]
    if period < 2 or length < 2 * period:
        return np.zeros(y.shape)
    level = _running_median(y, max(period + 1 - period % 2, 5))
    size = np.where(_is_positive(level), level, 1)
    detrended = (y - level) / size
    ranks = detrended.argsort(kind="stable").argsort().astype(float)
    is_seasonal = seasonal_strength(ranks, period)[..., None] >= 0.15
    if not is_seasonal.any():
        return np.zeros(y.shape)
    # Zero gets a vote too, so that a spike in one of two cycles is not taken for the season.
    zeros = np.zeros((*y.shape[:-1], period if length <= 3 * period else 0))
    votes = rows.by_cycle(np.concatenate([zeros, detrended], axis=-1), period).swapaxes(-1, -2)
    pattern = is_seasonal * rows.repeated(medians(votes)[..., 0], length)
    relevel = _running_median(y - pattern * size, 9)
    return np.asarray(pattern * np.where(_is_positive(np.minimum(level, relevel)), relevel, size))


def _stand_out(y: Floats, expected: Floats, period: int) -> Flags:
    """Far from what was expected, in amount and in proportion, and not so a cycle away."""
    remainder, has_shares = y - expected, _is_positive(expected)
    scores = _deviations(remainder, 1e-3 * medians(np.abs(y)))
    in_shares = 1.5 * _deviations(remainder / np.where(has_shares, expected, 1), 1e-3)
    scores = np.where(has_shares, np.minimum(scores, in_shares), scores)
    outliers: Flags = scores > tuning.OUTLIER_DEVIATIONS
    if period < y.shape[-1] < 4 * period:  # with more cycles, it may recur by chance
        earlier = remainder[..., :-period]
        ratio = remainder[..., period:] / np.where(earlier, earlier, np.inf)
        recurs = (ratio > 0.5) & (ratio < 2)
        outliers[..., period:] &= ~recurs
        outliers[..., :-period] &= ~recurs
    return outliers


def _deviations(remainder: Floats, floor: Floats | float) -> Floats:
    # A running median fits some points exactly, so the spread is read above the middle.
    sizes = np.abs(remainder)
    rank, beyond = divmod(0.8 * (sizes.shape[-1] - 1), 1)
    spread = np.sort(sizes)[..., int(rank) : int(rank) + 2] @ [[1 - beyond], [beyond]] / 1.28
    return np.asarray(sizes / np.maximum(spread, np.maximum(floor, 1e-300)))


def find_steps(parts: Decomposition) -> tuple[Ints, Floats]:
    """For each row, the one step that best improves a drifting local level.

    Its place is that of the first value at the new level. Without strong evidence its size is 0.
    """
    adjusted, (count, length) = parts.cleaned - parts.season, parts.y.shape
    if length < tuning.SHORTEST_WITH_ANOMALIES + tuning.STEP_MARGIN:
        return np.zeros(count, dtype=int), np.zeros(count)
    without, gains, sizes = _steps(adjusted)
    remaining, least = without - gains.max(axis=-1), without.min(axis=0)
    best = remaining.argmin(axis=0), np.arange(count)
    places = gains[best].argmax(axis=-1)
    is_strong = remaining[best] * np.exp(tuning.STEP_EVIDENCE / length) < least
    has_noise = least > 1e-12 * dots(adjusted, adjusted)
    return places + tuning.STEP_MARGIN, np.where(is_strong & has_noise, sizes[*best, places], 0)


def _steps(y: Floats) -> tuple[Floats, Floats, Floats]:
    """By smoothing: the squared error without a step, and the gain and size of one at each place.

    A step shows in exponential smoothing's errors as a geometric decay, so its
    correlation with them at every position is one backward filter. A straight line shows as a
    constant and such a decay from the start, and both are taken out first.
    """
    length, decays = y.shape[-1], tuple(1 - rate for rate in tuning.STEP_SMOOTHINGS)
    fading = np.vander(decays, length, increasing=True)[:, None]
    sums, squares = fading.cumsum(axis=-1)[..., ::-1], (fading**2).cumsum(axis=-1)[..., ::-1]
    mean = sums[..., :1] / length
    start, norm = fading - mean, squares[..., :1] - length * mean**2
    errors = centred(decayed_sums(rows.changes(y), decays))
    errors -= start * (dots(start, errors)[..., None] / norm)
    overlap = decayed_sums(errors[..., ::-1], decays)[..., ::-1]
    energy = squares - sums**2 / length - (fading * squares - mean * sums) ** 2 / norm
    inside = np.s_[..., tuning.STEP_MARGIN : length - tuning.STEP_MARGIN + 1]
    sizes = overlap[inside] / energy[inside]
    return dots(errors, errors), sizes * overlap[inside], sizes
