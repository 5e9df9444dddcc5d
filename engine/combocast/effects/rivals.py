"""What the other series of a group do with their drivers, and whether that takes from a series."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats, mean_of, median
from combocast.core.series import Regressor, Series
from combocast.effects.smoothing import Smoother

_GRAIN = 2.0**-12  # whose multiples add up exactly in any order
_LEAST_OWN_PART = 0.05  # of the others' movement, which a series' own drivers must leave


def others_of(
    members: Sequence[Series], drivers: Collection[str], steps: int
) -> list[dict[str, Floats]]:
    """For each member of a group, the mean of the others' drivers from its own start on."""
    start = min(series.start for series in members)
    others = {name: _others(_departures(members, name, start, steps)) for name in sorted(drivers)}
    return [
        {name: others[name][row, series.start - start :] for name in others}
        for row, series in enumerate(members)
    ]


def taken(groups: Iterable[Sequence[Series]], origin: int) -> dict[str, float]:
    """The drivers that take from the others, with the share of the noise that each explains.

    That is, the others' driver works against a series' own.
    """
    groups = [
        [series.until(origin) for series in group if series.start < origin] for group in groups
    ]
    members = [series for group in groups for series in group]
    names = sorted({name for x in members for name, held in x.regressors.items() if held.known})
    if not names:
        return {}
    spans = members[0].frequency.spans
    start = max(min(series.start for series in members), origin + 1 - spans.memory)
    own = [
        np.array([_departures(group, name, start, 0) for name in names])
        for group in groups
        if group
    ]
    causes = np.hstack([np.vstack([np.nan_to_num(part), _others(part)]) for part in own])
    values = np.array([series.upright.after(start - 1, origin + 1 - start) for series in members])
    seen = ~np.isnan(values) & (np.nan_to_num(values).sum(axis=1, keepdims=True) > 0)
    logs = np.log(np.nan_to_num(values).clip(0) + 0.1 * mean_of(np.abs(values))[:, None] + ~seen)
    swings = Smoother(1.0 * seen, spans).unexplained(np.vstack([logs[None], causes])) * seen
    target, drivers, others = np.split(swings.swapaxes(0, 1), [1, 1 + len(names)], axis=1)

    # Each series' own drivers come out first, at sizes of its own.
    drivers = drivers / np.sqrt(_squares(drivers) + 1e-12)
    inverse = np.linalg.pinv(drivers @ drivers.swapaxes(1, 2), 1e-9, hermitian=True) @ drivers
    misses, rest = (x - x @ inverse.swapaxes(1, 2) @ drivers for x in (target, others))
    noise = np.sqrt(_squares(misses) / seen.sum(axis=1).clip(1)[:, None, None]) + 0.01
    is_telling = _squares(rest) > _LEAST_OWN_PART * _squares(others) + 1e-12
    misses, rest = misses / noise, rest * is_telling / noise
    precisions = _squares(rest).sum(axis=0) + 1e-12
    sizes = (misses * rest).sum(axis=(0, 2))[:, None] / precisions
    # Series meet the same weather, so a period is one piece of evidence however many share it.
    by_period = ((misses - sizes * rest) * rest).sum(axis=0)
    evidence = (sizes * precisions) ** 2 / np.maximum(_squares(by_period), precisions)
    lifts = (target * drivers / noise**2).sum(axis=(0, 2))[:, None]
    evidence = np.sqrt(evidence) * (sizes * lifts < 0)
    is_taken = (evidence.max() > tuning.RIVAL_EVIDENCE) & (evidence > tuning.FURTHER_EVIDENCE)
    shares = sizes**2 * precisions / max(seen.sum(), 1)
    return {names[at]: float(shares[at, 0]) for at in np.flatnonzero(is_taken)}


def _squares(values: Floats) -> Floats:
    return np.asarray((values**2).sum(axis=-1, keepdims=True))


def _departures(members: Sequence[Series], name: str, start: int, steps: int) -> Floats:
    """By member and period from `start`; NaN where one has no plan for that driver."""
    table = np.full((len(members), members[0].end + 1 + steps - start), np.nan)
    for row, series in zip(table, members, strict=True):
        if (regressor := series.regressors[name]).known:
            values = _from_usual(regressor, series.frequency.spans.level)
            row[:] = Series(series.calendar, series.start, values).after(start - 1, len(row))
    return np.asarray(np.round(table / _GRAIN) * _GRAIN)


def _from_usual(regressor: Regressor, periods: int) -> Floats:
    """Its first periods say what is usual, so that nothing later can change the earlier ones."""
    values = regressor.values
    if regressor.labels:
        codes = np.nan_to_num(values, nan=-1).tolist()
        commonest = max(codes[:periods], key=codes[:periods].count)
        return np.array([code not in (commonest, -1) for code in codes], float)
    first = values[~np.isnan(values)][:periods]
    if not len(first):
        return values
    usual = median(first)
    if first.min() > 0 and not (first == 1).all():  # such as a price, which is 0 when not on sale
        return np.where(values > 0, np.log(np.maximum(values / usual, 0.1)), np.nan)
    return values - usual


def _others(departures: Floats) -> Floats:
    """For each member, the mean of the rest. Members and periods are the last two axes."""
    seen, values = ~np.isnan(departures), np.nan_to_num(departures)
    totals, counts = (x.sum(axis=-2, keepdims=True) - x for x in (values, 1 * seen))
    return np.asarray(totals / np.maximum(counts, 1)).round(5)
