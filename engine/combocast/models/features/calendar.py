"""Features that follow from the date alone."""

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Dates, Floats
from combocast.core.calendar import date_parts, periods_of
from combocast.effects.days import holidays_in
from combocast.models.features.feature import Feature, varying
from combocast.models.protocols import Problem


def trend(problem: Problem, damping: float = 1.0) -> Feature:
    past = np.arange(len(problem.y), dtype=float)
    ahead = past[-1] + np.cumsum(damping ** np.arange(1, problem.steps + 1))
    return Feature("trend", "trend", np.append(past, ahead))


def fourier_terms(problem: Problem, most: int = tuning.HARMONIC_BANDS[-1]) -> list[Feature]:
    """Sines and cosines of each seasonal period that the history more than covers."""
    time = problem.start + np.arange(len(problem.y) + problem.steps)
    terms = []
    for period in (one for one in problem.periods if len(problem.y) >= 1.125 * one + 2):
        for harmonic in range(1, min(int(period / 2), most) + 1):
            angle = 2 * np.pi * harmonic * (time % period) / period
            group = f"season {period:.0f} band {np.searchsorted(tuning.HARMONIC_BANDS, harmonic)}"
            terms.append(Feature(f"cos_{harmonic}_{period:.0f}", group, np.cos(angle)))
            if 2 * harmonic < period:
                terms.append(Feature(f"sin_{harmonic}_{period:.0f}", group, np.sin(angle)))
    return terms


def month_phase(problem: Problem) -> list[Feature]:
    """Waves within the month, for pay days and month-end pushes in daily and weekly data."""
    harmonics = problem.calendar.frequency.month_harmonics
    dates = problem.dates
    if not harmonics or not problem.periods or np.ptp(dates[: len(problem.y)]).astype(int) < 90:
        return []
    months = dates.astype("datetime64[M]")
    angle = 2 * np.pi * ((dates - months) / ((months + 1).astype("datetime64[D]") - months))
    return [
        Feature(f"{wave.__name__}_{harmonic}_month", "month", wave(harmonic * angle))
        for harmonic in range(1, harmonics + 1)
        for wave in (np.cos, np.sin)
    ]


def date_features(problem: Problem) -> list[Feature]:
    periods = problem.start + np.arange(len(problem.y) + problem.steps)
    parts = {**date_parts(problem.calendar, periods, problem.task.fiscal_year_start)}
    features = [Feature(name, name, part.astype(float) + 1) for name, part in parts.items()]
    if "fiscal_month" in parts:
        name = "month_of_fiscal_quarter"
        features.insert(2, Feature(name, name, parts["fiscal_month"].astype(float) % 3 + 1))
    return varying(features, len(problem.y))


def holiday_features(problem: Problem) -> list[Feature]:
    """Holidays per period, all together and by name. In daily data, the days around them too."""
    named = _holiday_counts(problem)
    if not named:
        return []
    total = np.sum(list(named.values()), axis=0)
    features = [Feature("holiday", "holiday", total[1:-1])]
    features += [Feature(f"holiday: {name}", "named holiday", named[name][1:-1]) for name in named]
    if not problem.calendar.frequency.months:
        features += [
            Feature("before_holiday", "near holiday", total[2:]),
            Feature("after_holiday", "near holiday", total[:-2]),
        ]
    return varying(features, len(problem.y))


def _holiday_counts(problem: Problem) -> dict[str, Floats]:
    """With one more period at each end, whose holiday has a neighbour inside."""
    dates, length = problem.dates, len(problem.y) + problem.steps + 2
    first, last = dates[[0, -1]].astype("datetime64[Y]").astype(int) + 1970
    counts: dict[str, Floats] = {}
    per_day = problem.calendar.frequency.per_day
    for year in range(first - 1, last + 2):
        days, names = public_holidays(problem.task.holiday_country or "", year)
        positions = periods_of(days, problem.calendar.frequency) - (problem.start - 1)
        for position, name in zip(positions, names, strict=True):
            if -per_day < position < length:
                day = slice(max(position, 0), position + per_day)
                counts.setdefault(name, np.zeros(length))[day] += 1
    return dict(sorted(counts.items()))


def public_holidays(country: str, year: int) -> tuple[Dates, tuple[str, ...]]:
    found = holidays_in(country, year)
    names = {day: name for name, day in found.named if day in (*found.public, *found.common)}
    return np.array(list(names), dtype="datetime64[D]"), tuple(names.values())
