"""A short cycle that the calendar's season does not hold, such as a payroll every other week."""

from collections.abc import Iterable, Iterator

import numpy as np

from combocast.core.arrays import Floats, mean_of
from combocast.core.rows import median_by_position, windows
from combocast.core.series import Series
from combocast.effects.blocks import by_length
from combocast.effects.effect import Effect

_LONGEST, _LONGEST_IN_DAYS = 12, 28  # periods: beyond these, it is the calendar's rhythm
_FEWEST_CYCLES, _CYCLES = 4, 26  # that show a pattern, and that it is measured on
# Taking it out must cut the changes to this share, or further where there are few of them.
_CALMER, _LUCK = 0.75, 5.0


def rhythms(histories: Iterable[Series], steps: int) -> dict[Series, list[Effect]]:
    """For those with one: a factor for each place in its cycle, or an amount if it reaches zero."""
    return dict(found for block in by_length(histories) for found in _rhythms(*block, steps))


def _rhythms(
    histories: list[Series], values: Floats, steps: int
) -> Iterator[tuple[Series, list[Effect]]]:
    frequency, length = histories[0].frequency, values.shape[1]
    season = frequency.spans.cycle
    season = season if length >= 2 * season else 1  # the models learn it from two
    longest = min(_LONGEST_IN_DAYS if frequency.days == 1 else _LONGEST, length // _FEWEST_CYCLES)
    if not (cycles := [cycle for cycle in range(2, longest + 1) if season % cycle]):
        return
    is_positive, values = np.fmin.reduce(values, 1) > 0, values[:, -frequency.spans.memory :]
    values[is_positive] = np.log(values[is_positive])
    changes, span = _changes(values, [1, season, *cycles]), values.shape[1]
    # The change that neither the last period nor the last season accounts for.
    enough = min(_CALMER, np.exp(-_LUCK / np.sqrt(span))) * changes[:, :2].min(axis=1)
    least = changes[:, 2:].min(axis=1)
    for row in np.flatnonzero((least < enough) & (enough < np.inf)):
        # A multiple of the cycle does as well as the cycle itself.
        cycle = cycles[int(np.argmax(changes[row, 2:] <= 1.2 * least[row]))]
        recent = values[row, -min(_CYCLES, span // cycle) * cycle :].reshape(-1, cycle)
        pattern = median_by_position((recent - mean_of(recent)[:, None]).ravel(), cycle)
        swings = pattern[(np.arange(length + steps) - length) % cycle]
        rest = values[[row]] - swings[length - span : length]
        if _changes(rest, [1, season]).min() < enough[row]:
            factor, amount = (np.exp(swings), 0.0) if is_positive[row] else (1.0, swings)
            name = f"every {cycle} {frequency.name}s"
            yield histories[row], [Effect(name, "calendar", factor, amount)]


def _changes(values: Floats, lags: list[int]) -> Floats:
    """The mean size of a change, by series and lag."""
    padded = np.hstack([values, np.full((len(values), max(lags)), np.nan)])
    changes = np.abs(windows(padded, values.shape[1])[:, lags] - values[:, None])
    counts, totals = (changes >= 0).sum(axis=2), np.fmax(changes, 0).sum(axis=2)
    return np.where(counts >= _FEWEST_CYCLES, totals / np.maximum(counts, 1), np.inf)
