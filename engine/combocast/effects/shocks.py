"""Abnormal periods, which should teach neither the level nor next year's season."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Flags, Floats, Ints, median, near_range
from combocast.core.frequency import Frequency
from combocast.core.series import Series
from combocast.effects.effect import Effect
from combocast.effects.smoothing import median_by_position, running_median

SHOCK = "shock"

_LEAST_NOISE = 0.01


def outages(history: Series, steps: int) -> list[Effect]:
    """Runs of zeros that have ended, and are far too long for so busy a series."""
    values, patience = history.values, history.frequency.spans.patience
    factor = np.ones(len(values) + steps)
    for run in empty_runs(values, history.frequency, max(patience, 3), tuning.OUTAGE_EVIDENCE):
        if np.count_nonzero(~np.isnan(values[run[-1] + 1 :])) >= patience:
            factor[run] = 0
    return [] if factor.all() else [Effect(SHOCK, "shock", factor=factor)]


def before_lull(history: Series) -> Series:
    """Without a last run of zeros that is no chance, for which any cause would get the blame."""
    if np.count_nonzero(history.observed[-2:]):
        return history
    values, last = history.values.copy(), len(history.values) - 1 - history.silence
    for run in empty_runs(history.values, history.frequency, 2, tuning.STOCK_OUT_EVIDENCE):
        if run[-1] == last:
            values[run] = np.nan
    return replace(history, values=values)


def overshoots(history: Series, rest: Floats, steps: int) -> list[Effect]:
    """What lies far outside the history's range in the `rest`, once the effects are out."""
    seen = ~np.isnan(rest)
    if not seen.any():
        return []
    # A lift that siblings lent to all of a short history rightly moves all of it.
    near = near_range(rest, np.concatenate([history.observed, [median(rest[seen])]]))
    amount = np.concatenate([np.where(seen, rest - near, 0), np.zeros(steps)])
    return [Effect(SHOCK, "shock", amount=amount)] if amount.any() else []


def empty_runs(values: Floats, frequency: Frequency, shortest: int, odds: float) -> Iterator[Ints]:
    """The positions of each run of zeros that is no chance, by these log odds, and no season."""
    if len(values) - np.count_nonzero(values) < shortest:
        return
    seen = np.flatnonzero(~np.isnan(values))
    zeros, reach = values[seen] == 0, 4 * frequency.spans.level
    so_far = [0, *zeros.cumsum().tolist()]
    for start, stop in runs_of(zeros, shortest):
        low, high, length = max(start - reach, 0), min(stop + reach, len(zeros)), stop - start
        share_around = (so_far[high] - so_far[low] - length + 1) / (high - low - length + 2)
        evidence = -length * math.log(share_around)
        if evidence > odds and not _is_off_season(values, frequency.year_lag, seen[start:stop]):
            yield seen[start:stop]


def _is_off_season(values: Floats, year: int, run: Ints) -> bool:
    at = run + year * np.array([[-1], [1]])
    others = values[at[(at >= 0) & (at < len(values))]]
    return len(run) < year and len(others) > 0 and bool(np.mean(others == 0) > 0.7)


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


class Shocks:
    """Judged against medians, which pass over a spike and follow a step."""

    def __init__(self, history: Series) -> None:
        self._values, self._frequency = history.values, history.frequency
        self._spans, self._seen = history.frequency.spans, ~np.isnan(history.values)
        self._excess = np.zeros(len(self._values))
        self.jump: Jump | None = None
        observed = history.observed
        # In a sparse series, every sale is a spike.
        if len(observed) < tuning.FEWEST_SHOCK_POINTS or history.is_sparse:
            return
        low, high, changes = observed.min(), observed.max(), observed[1:] - observed[:-1]
        # In logs, the low start of a straight line would look like a slump.
        if changes.max() - changes.min() <= 1e-11 * max(high, -low):
            return
        self._unit, self._has_gaps = median(np.abs(observed)), len(observed) < len(self._values)
        zero_share = np.count_nonzero(observed == 0) / len(observed)
        self._lift = None if low < 0 else 0.02 if zero_share < 0.02 else 1.0
        scaled = self._values / self._unit
        adjusted = self._adjusted(scaled if self._lift is None else np.log(scaled + self._lift))
        for width, limit in (
            (self._spans.stretch, tuning.STRETCH_DEVIATIONS),
            (self._spans.spike, tuning.SPIKE_DEVIATIONS),
        ):
            self._excess += self._abnormal(adjusted - self._excess, width, limit)
        self.jump = self._last_jump(adjusted - self._excess)

    def effects(self, steps: int, lasting: float) -> list[Effect]:
        """`lasting` is the share of the jump that stays in the baseline."""
        excess = self._excess.copy()
        if self.jump:
            excess[self.jump.periods] = self.jump.size * (1 - lasting)
        if not excess.any():
            return []
        return [Effect(SHOCK, "shock", amount=np.append(self._amounts(excess), np.zeros(steps)))]

    def doubt(self, lasting: float) -> float:
        """The standard deviation, in the series' unit, of the level that follows the jump."""
        if not self.jump:
            return 0.0
        amounts = self._amounts(np.full(len(self._values), self.jump.size))[self.jump.periods]
        return float(abs(amounts.mean()) * np.sqrt(max(lasting * (1 - lasting), 0.05)))

    def _amounts(self, excess: Floats) -> Floats:
        if self._lift is None:
            return excess * self._unit * self._seen
        values = np.where(self._seen, self._values, 0)
        amounts: Floats = (values + self._lift * self._unit) * (1 - np.exp(-excess))
        return np.minimum(amounts, values) * self._seen

    def _adjusted(self, values: Floats) -> Floats:
        """Without its season and its drift, and with its gaps bridged."""
        cycle, time = self._spans.cycle, np.arange(len(values))
        lag = cycle if len(values) >= 2 * cycle else 1
        changes = values[lag:] - values[:-lag]
        changes = changes[~np.isnan(changes)]
        # The usual step of a zigzag is no drift: a drift that steep would leave the range.
        steepest = 2 * (np.fmax.reduce(values) - np.fmin.reduce(values)) / len(values)
        drift = median(changes) / lag if len(changes) else 0
        values = values - min(max(drift, -steepest), steepest) * time
        if cycle > 1 and len(values) >= 3 * cycle:
            swings = values - running_median(self._bridged(values), 2 * cycle + 1)
            values = values - median_by_position(swings, cycle)
        return self._bridged(values)

    def _bridged(self, values: Floats) -> Floats:
        time = np.arange(len(values))
        return np.interp(time, time[self._seen], values[self._seen]) if self._has_gaps else values

    def _abnormal(self, adjusted: Floats, width: int, limit: float) -> Floats:
        rest = adjusted - running_median(adjusted, width)
        noise = _noise(rest[self._seen])
        excess = np.zeros(len(rest))
        if np.abs(rest).max() < limit * noise:
            return excess
        found = [
            slice(start, stop)
            for sign in (1, -1)
            for start, stop in runs_of(
                sign * rest > tuning.EDGE_DEVIATIONS * noise, within=sign * rest > limit * noise
            )
        ]
        if len(found) > max(3, tuning.SHOCK_SHARE * len(rest)):  # then spikes are its nature
            return excess
        for run in found:
            if self._has_ended(rest, run) and not self._recurs(rest, run):
                excess[run] = rest[run]
        return excess

    def _has_ended(self, rest: Floats, run: slice) -> bool:
        after = rest[run.stop :][self._seen[run.stop :]][: self._spans.patience]
        return bool(len(after)) and median(after) / median(rest[run]) < 0.4

    def _recurs(self, rest: Floats, run: slice) -> bool:
        """In half of the other years, or in none that could be seen."""
        year, size = self._frequency.per_year, rest[run].mean()
        if year == 1 or len(rest) <= year or not size:
            return False
        slack = 0 if self._frequency.months else round(7 / self._frequency.days)
        length = run.stop - run.start
        mean = np.full(length, 1 / length)
        starts = [round(run.start + year * years) for years in (-3, -2, -1, 1, 2, 3)]
        others = [
            np.convolve(rest[max(at - slack, 0) : at + slack + length] / size, mean, "valid").max()
            > tuning.RECURRING_SHARE
            for at in starts
            if 0 <= at <= len(rest) - length
        ]
        return 2 * sum(others) >= len(others)

    def _last_jump(self, adjusted: Floats) -> Jump | None:
        seen, width = self._seen.nonzero()[0][-12 * self._spans.spike :], self._spans.spike
        end, noise = int(seen[-1]) + 1, _noise(adjusted[seen[1:]] - adjusted[seen[:-1]])
        for start in range(end - min(self._spans.patience, end // 3) + 1, end):
            level = median(adjusted[:start][-max(width // 2, 3) :])
            before, since = adjusted[start - 1] - level, adjusted[start:end] - level
            size = float(since.sum()) / len(since)
            if (
                abs(size) > tuning.JUMP_DEVIATIONS * noise
                and (since / size).min() > 0.5 > before / size
            ):
                rest = adjusted - running_median(adjusted, self._spans.stretch)
                days = len(since) * self._frequency.days
                jump = Jump(slice(start, end), size, abs(size) / noise, days)
                return None if self._recurs(rest, jump.periods) else jump
        return None


def _noise(misses: Floats) -> float:
    # A running median fits some points exactly, so the spread is read above the middle.
    return max(float(np.sort(np.abs(misses))[int(0.75 * len(misses))]) / 1.15, _LEAST_NOISE)


def runs_of(
    marks: Flags, shortest: int = 1, within: Flags | None = None
) -> Iterator[tuple[int, int]]:
    """The start and stop of each run of marks, if it is long enough and holds one of `within`."""
    padded = np.concatenate([[False], marks, [False]])
    starts, stops = (padded[1:] != padded[:-1]).nonzero()[0].reshape(-1, 2).T
    wanted = stops - starts >= shortest
    if within is not None:
        held = np.concatenate([[0], within.cumsum()])
        wanted &= held[stops] > held[starts]
    return zip(starts[wanted].tolist(), stops[wanted].tolist(), strict=True)
