"""How far each node's forecast is likely to be off, and which are not to be trusted at all."""

import numpy as np
from scipy.sparse import csr_array

from combocast.core import tuning
from combocast.core.arrays import Flags, Floats, mean_of
from combocast.core.event import Event
from combocast.hierarchy.panel import Node, Panel

_ROUNDING = 1e-9
_LARGEST_RATIO = 1e6


def changed_makeup(panel: Panel, origin: int, base: Floats) -> Flags:
    """Totals whose recent history is not the sum of the leaves that they will now add up.

    Such a total's own forecast carries on the volume of leaves that have ended, or lacks that of
    new or silent ones. Reconciling with it would pass the difference to the other leaves.
    """
    past = panel.past(origin)
    seen = ~np.isnan(past[panel.totals :])
    size = mean_of(np.abs(past[panel.totals :]))
    active = np.maximum.accumulate(seen, axis=1) & np.maximum.accumulate(seen[:, ::-1], 1)[:, ::-1]
    lasting = mean_of(np.abs(base[panel.totals :])) > tuning.FADED * size
    sums = panel.summing[: panel.totals]
    amiss = sums @ (size[:, None] * (active != lasting[:, None]))
    started = np.maximum.accumulate(~np.isnan(past[: panel.totals]), axis=1)
    return np.asarray((amiss * started).max(axis=1) > tuning.IMMATERIAL * (sums @ (size * lasting)))


def unaware_of_events(panel: Panel, origin: int, base: Floats) -> Flags:
    """Totals that were not told of an event, since it is on only some of their leaves.

    Their own forecasts would take the event back out of those leaves, or spread it to the others.
    """
    past, leaves = panel.past(origin), panel.nodes[panel.totals :]
    told = [column for column, leaf in enumerate(leaves) if leaf.combo.series.events]
    events = {column: _recent_events(panel, leaves[column], origin) for column in told}
    peaks = np.fmax(_peak(past), _peak(base))[panel.totals :]
    amiss = np.zeros(panel.totals)
    own = [set(node.combo.series.events) for node in panel.nodes[: panel.totals]]
    for row, column in zip(*panel.summing[: panel.totals][:, told].nonzero(), strict=True):
        amiss[row] += peaks[told[column]] * bool(events[told[column]] - own[row])
    return np.asarray(amiss > tuning.IMMATERIAL * mean_of(np.abs(past[: panel.totals])))


def _recent_events(panel: Panel, leaf: Node, origin: int) -> set[Event]:
    since, until = origin - panel.memory, origin + panel.task.horizon
    known = () if leaf.combo.discontinued else leaf.combo.series.until(origin).events
    return {one for one in known if one.reach[0] <= until and one.reach[1] > since}


def capped(panel: Panel, base: Floats, past: Floats) -> Floats:
    """Forecasts cut to a multiple of their history's peak, where it has one."""
    peak = _peak(past) * ~panel.is_told
    limit = np.where(peak > 0, tuning.RUNAWAY * peak, np.inf)[:, None]
    return np.asarray(np.clip(base, -limit, limit))


def runaways(base: Floats, past: Floats, season: int) -> Flags:
    """Forecasts far beyond their history, leaving out its last season, which may be the cause."""
    settled = _peak(past[:, : -min(max(season, 3), past.shape[1] // 2)])
    peak = np.where(settled > 0, settled, _peak(past))
    return np.asarray((peak > 0) & (_peak(base) > tuning.RUNAWAY * peak))


def _peak(values: Floats) -> Floats:
    return np.asarray(np.fmax.reduce(np.abs(values), axis=1, initial=0.0))


def leaf_variance(errors: Floats, past: Floats, season: int) -> Floats:
    """The mean squared error, steadied by how much the history moves. Zero if never wrong.

    A few folds give few errors, and a late starter has none. So each leaf's own are blended with
    the roughness of its history, at the panel's usual ratio of the one to the other.
    """
    counts = np.count_nonzero(~np.isnan(errors), axis=1)
    own, roughness = mean_of(errors**2), _roughness(past, season)
    exact = (counts > 0) & (own <= (_ROUNDING * mean_of(np.abs(past))) ** 2)
    informative = (counts > 0) & ~exact & (roughness > 0)
    usual = np.median(own[informative] / roughness[informative]) if informative.any() else 1.0
    blended = (counts * own + tuning.PRIOR_ERRORS * usual * roughness) / (
        counts + tuning.PRIOR_ERRORS
    )
    return np.where(exact, 0.0, blended)


def total_variance(errors: Floats, sums: csr_array, leaf_errors: Floats, leaves: Floats) -> Floats:
    """The sum of the `leaves`' variances, times how the total's errors compare with their sum's.

    A shock that hits every leaf swells the total's own squared error far beyond that sum. But it
    hits the bottom-up forecast as hard, so it is no reason to trust the total less.
    """
    bottom_up = np.where(np.isnan(errors), np.nan, sums @ np.nan_to_num(leaf_errors))
    own, theirs = mean_of(errors**2), mean_of(bottom_up**2)
    ratio = np.divide(own, theirs, out=np.ones_like(own), where=theirs > 0)
    counts = np.count_nonzero(~np.isnan(errors), axis=1)
    weight = counts / (counts + tuning.PRIOR_ERRORS)
    return np.asarray(sums @ leaves * np.clip(ratio, 1 / _LARGEST_RATIO, _LARGEST_RATIO) ** weight)


def _roughness(past: Floats, season: int) -> Floats:
    """The mean squared error of the naive or the seasonal naive forecast, whichever is less."""
    least = np.full(len(past), np.nan)
    for lag in {1, season}:
        changes = past[:, lag:] - past[:, :-lag]
        enough = np.count_nonzero(~np.isnan(changes), axis=1) >= 2
        least = np.fmin(least, np.where(enough, mean_of(changes**2), np.nan))
    return np.where(np.isnan(least), (tuning.LONE_SPREAD * mean_of(np.abs(past))) ** 2, least)
