"""A fiscal period of five weeks holds a quarter more than one of four."""

import numpy as np

from combocast.core.arrays import Floats
from combocast.core.series import Series
from combocast.effects.days import day_bounds
from combocast.effects.effect import Effect


def period_lengths(history: Series, horizon: int) -> list[Effect]:
    """The baseline is then for a period of the mean length."""
    if not (history.frequency.fiscal and history.is_flow):
        return []
    length = len(history.values)
    first, after = day_bounds(history.calendar, history.start + np.arange(length + horizon))
    factor = (after - first).astype(float) / (364 / history.frequency.per_year)
    # Rent is booked by the period, however long that is.
    if 2 * _roughness(history.values) < _roughness(history.values / factor[:length]):
        return []
    return [Effect("length of period", "length", factor)]


def _roughness(values: Floats) -> float:
    return float(np.nansum(np.abs(np.diff(values))))
