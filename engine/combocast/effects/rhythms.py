"""A short cycle that the calendar's season does not hold, such as a payroll every other week."""

import numpy as np

from combocast.core.arrays import Floats, mean_of
from combocast.core.series import Series
from combocast.effects.effect import Effect
from combocast.effects.smoothing import median_by_position, windows

_LONGEST, _LONGEST_IN_DAYS = 12, 28  # periods: beyond these, it is the calendar's rhythm
_FEWEST_CYCLES, _CYCLES = 4, 26  # that show a pattern, and that it is measured on
# Taking it out must cut the changes to this share, or further where there are few of them.
_CALMER, _LUCK = 0.75, 5.0


def rhythm(history: Series, steps: int) -> list[Effect]:
    """A factor for each place in the cycle, or an amount if the series reaches zero."""
    frequency, length = history.frequency, len(history.values)
    values, season = history.values[-frequency.spans.memory :], frequency.spans.cycle
    season = season if length >= 2 * season else 1  # the models learn it from two
    longest = min(_LONGEST_IN_DAYS if frequency.days == 1 else _LONGEST, length // _FEWEST_CYCLES)
    cycles = [cycle for cycle in range(2, longest + 1) if season % cycle]
    observed = history.observed
    if not cycles or not len(observed):
        return []
    is_positive = observed.min() > 0
    values = np.log(values) if is_positive else values
    step, swing, *changes = _changes(values, [1, season, *cycles])
    # The change that neither the last period nor the last season accounts for.
    enough = min(_CALMER, np.exp(-_LUCK / np.sqrt(len(values)))) * min(step, swing)
    if not min(changes) < enough < np.inf:
        return []
    # A multiple of the cycle does as well as the cycle itself.
    cycle = cycles[int(np.argmax(np.array(changes) <= 1.2 * min(changes)))]
    recent = values[-min(_CYCLES, len(values) // cycle) * cycle :].reshape(-1, cycle)
    pattern = median_by_position((recent - mean_of(recent)[:, None]).ravel(), cycle)
    swings = pattern[(np.arange(length + steps) - length) % cycle]
    if not min(_changes(values - swings[length - len(values) : length], [1, season])) < enough:
        return []
    name = f"every {cycle} {frequency.name}s"
    if is_positive:
        return [Effect(name, "calendar", factor=np.exp(swings))]
    return [Effect(name, "calendar", amount=swings)]


def _changes(values: Floats, lags: list[int]) -> list[float]:
    """The mean size of a change over each lag."""
    padded = np.concatenate([values, np.full(max(lags), np.nan)])
    changes = np.abs(windows(padded, len(values))[lags] - values)
    counts, totals = (changes >= 0).sum(axis=1).tolist(), np.fmax(changes, 0).sum(axis=1).tolist()
    return [
        total / count if count >= _FEWEST_CYCLES else np.inf
        for total, count in zip(totals, counts, strict=True)
    ]
