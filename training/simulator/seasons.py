"""What comes round again, in logs."""

import numpy as np

from training.simulator.behaviours import Track, by
from training.simulator.draws import Draws, Number, Values

season = Track()


@season(
    chance=by(0.6, 0.7, 0.72, 0.81, 0.77, 0),
    if_tidy=by(0.4, 0.45, 0.5, 0.5, 0.5, 0),
    size=by(0.1, 0.115, 0.115, 0.16, 0.125, 0),
    smoothness=by(1.6, 1.4, 1.2, 1.0, 1.0, 1),
    drift=0.15,
)
def time_of_year(
    draw: Draws, logs: Values, size: Values, smoothness: Values, drift: Values
) -> Values:
    """Weather, holidays and school terms. The shape drifts a little from year to year."""
    slots, smoothness = min(round(draw.year), 365), smoothness * draw.uniform(0.25, 1.75)
    usual, *others = (draw.pattern(_shape(draw, slots, smoothness), draw.year) for _ in range(3))
    changes = sum(one * draw.wander(draw.about(6 * draw.year)) for one in others)
    return logs + _size(draw, size) * (usual + draw.about(drift) * changes)


@season(
    chance=by(0.1, 0.3, 0.3, 0.18, 0.05, 0),
    if_tidy=by(0.05, 0.12, 0.12, 0.08, 0.03, 0),
    if_new=by(0.1, 0.3, 0.3, 0.25, 0.05, 0),
    size=0.25,
)
def peak_season(draw: Draws, logs: Values, size: Values) -> Values:
    """Christmas, a harvest or a summer shutdown: a short build-up, and a sudden end."""
    slots = min(round(draw.year), 365)
    until = (draw.uniform(0, slots).round() - np.arange(slots, dtype=np.float32)) % slots
    peak = np.exp(-np.minimum(until / draw.about(slots / 26, 0.8), 20))
    height = np.minimum(draw.about(size * draw.wildness**0.5), 2) * np.sign(draw.normal() + 0.6)
    return logs + height * _may_peak(draw, logs) * draw.pattern(peak, draw.year)


@season(
    chance=by(0.05, 0.2, 0.15, 0.12, 0.06, 0),
    if_tidy=by(0.03, 0.08, 0.07, 0.06, 0.04, 0),
    if_new=by(0.05, 0.2, 0.12, 0.12, 0.02, 0),
    size=0.7,
)
def due_dates(draw: Draws, logs: Values, size: Values) -> Values:
    """Taxes, licences and yearly sales: a few periods that tower over the rest."""
    slots = min(round(draw.year), 365)
    is_due = draw.uniform(count=slots) < min(1.3 / slots**0.8, 0.25)
    heights = np.minimum(draw.about(size, 0.8), 3) * (1 + 0.6 * draw.normal(slots))
    return logs + draw.pattern(is_due * heights * _may_peak(draw, logs), draw.year)


@season(chance=by(0, 0.02, 0.06, 0.1, 0, 0), size=0.12)
def quarter_ends(draw: Draws, logs: Values, size: Values) -> Values:
    """Sales targets, quarterly bills and months of five weeks."""
    slots = round(draw.year / 4)
    is_last = (np.arange(slots) == draw.uniform(0, slots).astype(int)).astype(np.float32)
    return logs + np.minimum(draw.about(size, 1.1), 3) * draw.pattern(is_last, slots)


@season(chance=by(0.05, 0.22, 0.25, 0, 0, 0), size=0.06)
def time_of_month(draw: Draws, logs: Values, size: Values) -> Values:
    """Paydays, benefit days and month-end postings."""
    return logs + _size(draw, size) * draw.pattern(
        _shape(draw, 30, draw.uniform(0.5, 2.2)), draw.year / 12
    )


@season(chance=by(0, 0.04, 0.05, 0.02, 0, 0), size=0.4)
def fortnights(draw: Draws, logs: Values, size: Values) -> Values:
    """A payroll or a delivery every two or four weeks. Some months hold one more than others."""
    days = 7 * draw.rng.choice([2, 2, 4])
    paid = np.floor(
        (np.arange(len(draw.time) + 1) * round(draw.frequency.days, 2) + draw.uniform(0, days))
        / days
    )
    rest = draw.frequency.days / days / draw.about(size, 1.6)
    return logs + np.log1p(np.diff(paid, axis=1) / rest).astype(np.float32)


@season(
    chance=by(0.7, 0.88, 0, 0, 0, 0),
    if_new=by(0.7, 0.7, 0, 0, 0, 0),
    size=by(0.08, 0.16, 0, 0, 0, 0),
    drift=0.13,
)
def day_of_week(draw: Draws, logs: Values, size: Values, drift: Values) -> Values:
    """Shops, offices and travel. The week's shape moves with the time of year."""
    week, smoothness = 7 * draw.frequency.per_day, draw.uniform(0, 1.6)
    usual, *others = (draw.pattern(_shape(draw, 7, smoothness), week) for _ in range(3))
    changes = sum(one * draw.wander(draw.about(12 * week, 1.0)) for one in others)
    return logs + _size(draw, size) * (usual + draw.about(drift) * changes)


@season(chance=by(0.95, 0, 0, 0, 0, 0), size=0.6, drift=0.1)
def time_of_day(draw: Draws, logs: Values, size: Values, drift: Values) -> Values:
    """Footfall, calls and power. Weekends and holidays have hours of their own."""
    smoothness = draw.uniform(1.1, 2.2)
    working, resting, *others = (draw.pattern(_shape(draw, 24, smoothness), 24) for _ in range(4))
    weekend = draw.pattern(np.arange(7)[None] < 2, 168)
    days = len(draw.time) // 24
    is_off = weekend | draw.pattern(draw.uniform(count=days) < draw.uniform(-0.02, 0.03), 24 * days)
    difference = draw.uniform(0, 0.9) * (resting - working / 2 + draw.normal() - 0.4)
    changes = sum(one * draw.wander(draw.about(150, 1.3)) for one in others)
    hours = working + is_off * difference * draw.chance(0.75) + draw.about(drift) * changes
    return logs + np.minimum(draw.about(size, 0.8), 1.7) * hours


@season(chance=0.7, if_tidy=0.2, size=0.14, years=by(0.05, 0.3, 3, 4, 4, 4))
def changing_strength(draw: Draws, logs: Values, size: Values, years: Values) -> Values:
    """A resort that learns to fill its winters, or a peak that grows."""
    strength = 1 + np.minimum(draw.about(size, 0.6), 0.6) * draw.wander(
        draw.about(years * draw.year, 1.0)
    )
    return (logs - logs.mean(axis=1, keepdims=True)) * strength


@season(chance=by(0.5, 0.4, 0.3, 0.55, 0.6, 0), if_tidy=0.1, size=0.45, cycles=3.0)
def habits(draw: Draws, logs: Values, size: Values, cycles: Values) -> Values:
    """An order that has moved to another month or day, and stays there for a while."""
    period, kept = draw.frequency.season, 0.5 ** (1 / draw.about(cycles, 0.9))
    habit = draw.white()
    habit[:, period:] *= np.sqrt(1 - kept**2)
    for first in range(period, len(draw.time), period):
        cycle = habit[:, first : first + period]
        cycle += kept * habit[:, first - period : first][:, : cycle.shape[1]]
    return (
        logs
        + np.minimum(
            draw.about(size, 0.6) * np.minimum(draw.noise, logs.std(axis=1, keepdims=True)), 0.5
        )
        * habit
    )


def _may_peak(draw: Draws, logs: Values) -> Values:
    """In a new series that has no other season, a lone peak is a one-off."""
    return np.asarray(~draw.is_new | logs.any(axis=1, keepdims=True))


def _size(draw: Draws, usual: Number) -> Values:
    return np.minimum(draw.about(usual * draw.wildness**0.5, 0.8), 0.9)


def _shape(draw: Draws, slots: int, smoothness: Values) -> Values:
    """Random waves with a standard deviation of 1. The smoother, the weaker the short ones."""
    count = slots // 2
    waves = (
        draw.normal(2 * count).view(np.complex64)
        * np.arange(1, count + 1, dtype=np.float32) ** -smoothness
    )
    shape = np.fft.irfft(np.pad(waves, ((0, 0), (1, 0))), slots)
    return np.asarray(shape / (shape.std(axis=1, keepdims=True) + 1e-9), np.float32)
