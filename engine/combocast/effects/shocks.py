"""Abnormal periods, which should teach neither the level nor next year's season."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Flags, Floats, Ints, median, near_range
from combocast.core.frequency import Frequency
from combocast.core.rows import median_by_position, medians, running_median, windows
from combocast.core.series import Series
from combocast.effects.blocks import by_length
from combocast.effects.effect import Effect

SHOCK = "shock"

_LEAST_NOISE = 0.01
_OTHER_YEARS = np.array([-3, -2, -1, 1, 2, 3])[:, None]


def overshoots(history: Series, rest: Floats, steps: int) -> list[Effect]:
    """What lies far outside the history's range in the `rest`, once the effects are out."""
    seen = ~np.isnan(rest)
    if not seen.any():
        return []
    # A lift that siblings lent to all of a short history rightly moves all of it.
    near = near_range(rest, np.concatenate([history.observed, [median(rest[seen])]]))
    amount = np.concatenate([np.where(seen, rest - near, 0), np.zeros(steps)])
    return [Effect(SHOCK, "shock", amount=amount)] if amount.any() else []


@dataclass(frozen=True)
class Jump:
    """A change in the last periods, too recent to tell from a new level."""

    periods: slice
    size: float  # in logs, or as a share of the level
    deviations: float
    days: float

    def chance_to_last(self, siblings_alike: float) -> float:
        """Higher the smaller it is, the longer it has held, and the more siblings made it too."""
        oddness = abs(self.size) / tuning.DOUBTFUL_JUMP + min(self.deviations, 15) / 25
        months = self.days / 30
        # One order can swell a whole year, but a year of low sales is seldom an accident.
        support = months ** (0.6 if self.size < 0 and months > 1 else 0.4) * (
            0.85 + 0.25 * siblings_alike
        )
        return float(1 / (1 + (oddness / support) ** 6))


@dataclass(frozen=True, eq=False)
class Shocks:
    """One series'. They are sized in `log(values / unit + lift)`, or in units if the lift is 0."""

    values: Floats
    unit: float
    lift: float
    excess: Floats
    jump: Jump | None

    def effects(self, steps: int, lasting: float) -> list[Effect]:
        """`lasting` is the share of the jump that stays in the baseline."""
        excess = self.excess.copy()
        if self.jump:
            excess[self.jump.periods] = self.jump.size * (1 - lasting)
        if not excess.any():
            return []
        amount = np.concatenate([self._amounts(excess), np.zeros(steps)])
        return [Effect(SHOCK, "shock", amount=amount)]

    def doubt(self, lasting: float) -> float:
        """The standard deviation, in the series' unit, of the level that follows the jump."""
        if not self.jump:
            return 0.0
        amounts = self._amounts(self.jump.size)[self.jump.periods]
        return float(abs(amounts.mean()) * np.sqrt(max(lasting * (1 - lasting), 0.05)))

    def _amounts(self, excess: Floats | float) -> Floats:
        amounts = excess * self.unit
        if self.lift:
            shares = 1 - np.exp(-excess)
            amounts = np.minimum((self.values + self.lift * self.unit) * shares, self.values)
        return np.where(np.isnan(self.values), 0.0, amounts)


def shocks_in(histories: Iterable[Series]) -> dict[Series, Shocks]:
    """For those that have any."""
    enough = (history for history in histories if len(history.values) >= tuning.FEWEST_FREAK_POINTS)
    return dict(found for block in by_length(enough) for found in _shocks(*block))


def _shocks(histories: list[Series], values: Floats) -> Iterator[tuple[Series, Shocks]]:
    counts = (~np.isnan(values)).sum(axis=1)
    zeros = (values == 0).sum(axis=1) / np.maximum(counts, 1)
    # In a sparse series, every sale is a spike.
    is_busy = (counts >= tuning.FEWEST_FREAK_POINTS) & (zeros < tuning.SPARSE_SHARE)
    freaks = _freaks(values) & is_busy[:, None]
    is_busy &= (counts >= tuning.FEWEST_SHOCK_POINTS) | freaks.any(axis=1)
    # In logs, the low start of a straight line would look like a slump.
    is_bent = _range(_changes(values)) > 1e-11 * np.fmax.reduce(np.abs(values), 1)
    if not len(rows := np.flatnonzero(is_busy & is_bent)):
        return
    values, zeros, freaks = values[rows], zeros[rows], freaks[rows]
    units = _medians(np.abs(values))
    lifts = np.where(zeros < 0.02, 0.02, 1.0) * ~(values < 0).any(axis=1)
    scaled = values / units[:, None] + lifts[:, None]
    scaled[lifts > 0] = np.log(scaled[lifts > 0])
    excess, jumps = np.where(freaks, scaled - _medians(scaled)[:, None], 0), {}
    if values.shape[1] >= tuning.FEWEST_SHOCK_POINTS:
        search = _Search(scaled - excess, histories[0].frequency)
        excess, jumps = excess + search.excess, search.jumps
    for row in {*np.flatnonzero(excess.any(axis=1)).tolist(), *jumps}:
        history, jump = histories[rows[row]], jumps.get(row)
        yield history, Shocks(history.values, units[row], lifts[row], excess[row].copy(), jump)


def _freaks(values: Floats) -> Flags:
    """A past value that dwarfs all the others needs no second year to show that it is no season."""
    sizes = np.nan_to_num(np.abs(values))
    is_past = (sizes > 0)[:, ::-1].cumsum(axis=1)[:, ::-1] > 1
    return np.asarray(is_past & (sizes > tuning.FREAK * np.partition(sizes, -2)[:, -2, None]))


class _Search:
    """A row is a series. It is judged against medians, which pass over a spike and follow a step.

    Runs of periods are given by their rows, starts and lengths.
    """

    def __init__(self, values: Floats, frequency: Frequency) -> None:
        self._seen, self._length = ~np.isnan(values), values.shape[1]
        self._frequency, self._spans = frequency, frequency.spans
        adjusted = self._adjusted(values)
        self.excess = self._abnormal(adjusted, self._spans.stretch, tuning.STRETCH_DEVIATIONS)
        spiky = adjusted - self.excess
        self.excess += self._abnormal(spiky, self._spans.spike, tuning.SPIKE_DEVIATIONS)
        self.jumps = self._last_jumps(adjusted - self.excess)

    def _adjusted(self, values: Floats) -> Floats:
        """Without its season and its drift, and with its gaps bridged."""
        cycle, length = self._spans.cycle, self._length
        lag = cycle if length >= 2 * cycle else 1
        # The usual step of a zigzag is no drift: a drift that steep would leave the range.
        steepest = 2 * _range(values) / length
        drifts = (_medians(values[:, lag:] - values[:, :-lag]) / lag).clip(-steepest, steepest)
        values = values - drifts[:, None] * np.arange(length)
        if cycle > 1 and length >= 3 * cycle:
            swings = values - running_median(self._bridged(values), 2 * cycle + 1)
            values = values - median_by_position(swings, cycle)
        return self._bridged(values)

    def _bridged(self, values: Floats) -> Floats:
        values, time = values.copy(), np.arange(self._length)
        for row in np.flatnonzero(~self._seen.all(axis=1)):
            values[row] = np.interp(time, time[self._seen[row]], values[row, self._seen[row]])
        return values

    def _abnormal(self, adjusted: Floats, width: int, limit: float) -> Floats:
        rest = adjusted - running_median(adjusted, width)
        sizes, noise = np.abs(rest), _noise(np.where(self._seen, rest, np.nan))
        if not (is_far := sizes > limit * noise).any():
            return np.zeros(rest.shape)
        sides = np.sign(rest) * (sizes > tuning.EDGE_DEVIATIONS * noise)
        is_first = np.ones(rest.shape, bool)
        is_first[:, 1:] = sides[:, 1:] != sides[:, :-1]
        firsts = np.flatnonzero(is_first)
        lengths = np.append(firsts[1:], rest.size) - firsts
        is_shock = np.logical_or.reduceat(is_far.ravel(), firsts)
        rows, starts = np.divmod(firsts[is_shock], self._length)
        # With too many, spikes are its nature.
        is_rare = np.bincount(rows)[rows] <= max(3, tuning.SHOCK_SHARE * self._length)
        runs = rest, rows, starts, lengths[is_shock]
        is_shock[is_shock] = is_rare & self._have_ended(*runs) & ~self._recur(*runs)
        return np.where(is_shock.repeat(lengths).reshape(rest.shape), rest, 0.0)

    def _have_ended(self, rest: Floats, rows: Ints, starts: Ints, lengths: Ints) -> Flags:
        firsts, steps = rows * self._length + starts, np.arange(lengths.max())
        during = rest.take(firsts[:, None] + steps, mode="clip")
        during[steps >= lengths[:, None]] = np.nan
        seen = np.append(np.flatnonzero(self._seen), rest.size)
        nexts = seen.searchsorted(firsts + lengths)[:, None] + np.arange(self._spans.patience)
        at = seen.take(nexts, mode="clip")
        after = np.where(at // self._length == rows[:, None], rest.take(at, mode="clip"), np.nan)
        return ~np.isnan(after[:, 0]) & (_medians(after) / _medians(during) < 0.4)

    def _recur(self, rest: Floats, rows: Ints, starts: Ints, lengths: Ints) -> Flags:
        """In half of the other years, or in none that could be seen."""
        year = self._frequency.per_year
        if year == 1 or self._length <= year:
            return np.zeros(len(rows), bool)
        slack = 0 if self._frequency.months else round(7 / self._frequency.days)
        totals = np.hstack([np.zeros((len(rest), 1)), rest.cumsum(axis=1)])
        sizes = totals[rows, starts + lengths] - totals[rows, starts]
        others, lasts = np.rint(starts + year * _OTHER_YEARS).astype(int), self._length - lengths
        years, runs = ((others >= 0) & (others <= lasts)).nonzero()
        at = (others[years, runs] + np.arange(-slack, slack + 1)[:, None]).clip(0, lasts[runs])
        swings = totals[rows[runs], at + lengths[runs]] - totals[rows[runs], at]
        shares = swings / np.where(sizes, sizes, np.nan)[runs]
        votes = np.where(shares.max(axis=0) > tuning.RECURRING_SHARE, 1, -1)
        return np.asarray((sizes != 0) & (np.bincount(runs, votes, len(rows)) >= 0))

    def _last_jumps(self, adjusted: Floats) -> dict[int, Jump]:
        """By row. Each length that a jump might have is tried, and the longest that fits is it."""
        spans = self._spans
        lengths, back = np.arange(spans.patience - 1, 0, -1), max(spans.spike // 2, 3)
        changes = _changes(np.where(self._seen, adjusted, np.nan))
        noise = _noise(changes[:, 1 - 12 * spans.spike :])
        ends = self._length - self._seen[:, ::-1].argmax(axis=1)[:, None]
        at = ends + np.arange(-back - len(lengths), 0)
        tails = np.where(at < 0, np.nan, adjusted[np.arange(len(at))[:, None], at.clip(0)])
        levels = _medians(windows(tails[:, :-1], back))
        is_since = lengths <= lengths[:, None]
        since = np.where(is_since, tails[:, None, back:] - levels[..., None], 0)
        sizes = since.sum(axis=2) / lengths
        is_jump = (np.abs(sizes) > tuning.JUMP_DEVIATIONS * noise) & (lengths < ends // 3)
        sizes[~is_jump] = np.nan
        is_jump &= (since / sizes[..., None] > 0.5).all(axis=2, where=is_since)
        is_jump &= (tails[:, back - 1 : -1] - levels) / sizes < 0.5
        if not len(rows := is_jump.any(axis=1).nonzero()[0]):
            return {}
        longest = is_jump[rows].argmax(axis=1)
        sizes, lengths = sizes[rows, longest], lengths[longest]
        starts, deviations = ends[rows, 0] - lengths, np.abs(sizes) / noise[rows, 0]
        rest = adjusted[rows] - running_median(adjusted[rows], spans.stretch)
        is_new = ~self._recur(rest, np.arange(len(rows)), starts, lengths)
        jumps = (column[is_new].tolist() for column in (rows, starts, lengths, sizes, deviations))
        return {
            row: Jump(slice(start, start + length), size, far, length * self._frequency.days)
            for row, start, length, size, far in zip(*jumps, strict=True)
        }


def _changes(values: Floats) -> Floats:
    """From each observed value to the next. A row's gaps come first, as NaN."""
    if (is_gap := np.isnan(values)).any():
        values = np.take_along_axis(values, (~is_gap).argsort(kind="stable"), 1)
    return values[:, 1:] - values[:, :-1]


def _range(values: Floats) -> Floats:
    return np.asarray(np.fmax.reduce(values, 1) - np.fmin.reduce(values, 1))


def _noise(misses: Floats) -> Floats:
    """A column. A running median fits some points exactly, so it is read above the middle."""
    sizes, counts = np.sort(np.abs(misses)), (~np.isnan(misses)).sum(axis=1)
    quartiles: Floats = sizes[np.arange(len(sizes)), 3 * counts // 4, None]
    return np.maximum(quartiles / 1.15, _LEAST_NOISE)


def _medians(values: Floats) -> Floats:
    """Of each row; zero for one that is all NaN."""
    found = medians(values)[..., 0]
    return np.where(np.isnan(found), 0, found)
