"""A planner's last word on the leaves: percentages, then amounts, and then values, which pin."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from combocast.core.arrays import Flags, Floats, Ints
from combocast.core.series import Keys
from combocast.core.signs import bounds_of
from combocast.hierarchy.levels import level_of, summing_matrix
from combocast.hierarchy.solver import LeastSquares

Status = Literal[
    "applied", "expired", "beyond_horizon", "no_forecast", "conflict", "overruled", "repeated"
]

_GIVE = 1e-9  # values yield this little, so that those in conflict show by missing their mark
_NEAR_ENOUGH = 1e-6


@dataclass(frozen=True)
class Override:
    """A value, or else a percentage or an amount to add to the model's forecast."""

    keys: Keys
    date: date | datetime
    step: int  # 0 is the first period of the horizon
    value: float | None = None
    percent: float | None = None
    reason: str = ""
    row: int = 0  # where the planner wrote it
    amount: float | None = None
    period: str | None = None  # the fiscal quarter or year whose total it is for
    steps: int = 1  # for a value: those of that period which are still open
    shares: tuple[float, ...] = ()  # how much of each counts, as of a week that it cuts
    actual: float = 0.0  # of those which are not
    spread: tuple[int, int] | None = None  # for an amount: the range of steps that share it
    share: float = 1.0  # of that amount, which falls to those steps
    id: str = ""  # of its statement
    merged: str = ""  # the series that it named, if that is but a part of this one
    combo: str = field(default="", compare=False)  # its node's name
    written: str = field(default="", compare=False)  # the range that it is a part of, if any


@dataclass(frozen=True)
class Verdict:
    """The figures are its node's, before and after all the overrides."""

    override: Override
    status: Status
    model_forecast: float | None = None
    forecast: float | None = None
    change: float | None = None  # what this one added


@dataclass(frozen=True, eq=False)
class Leaves:
    keys: Sequence[Keys]
    forecasts: Floats  # by leaf and step; NaN for a leaf with none
    shut: Floats  # likewise: 0 where it is open, 1 where it is closed, and 2 if it has ended
    sides: Floats  # the sign that each one keeps, or 0


def apply_overrides(overrides: Sequence[Override], leaves: Leaves) -> tuple[Floats, list[Verdict]]:
    """The adjusted leaves, and what became of each override. Those in conflict are left out."""
    if not overrides:
        return leaves.forecasts, []
    grid = _Grid(overrides, leaves)
    model, statuses = grid.figures.copy(), list(_statuses(overrides, grid))
    due = {at: override for at, override in enumerate(overrides) if statuses[at] == "applied"}
    values = {at: override for at, override in due.items() if override.value is not None}
    changes = {at: override for at, override in due.items() if override.value is None}
    for at in _overruled(changes, list(values.values())):
        statuses[at] = "overruled"
        del changes[at]
    added = grid.scale({at: one for at, one in changes.items() if one.percent is not None})
    added |= grid.add({at: one for at, one in changes.items() if one.percent is None})
    for group in _sharing_steps(values):
        added |= grid.pin(group)

    def verdict(at: int, override: Override) -> Verdict:
        if at not in due:
            return Verdict(override, statuses[at])
        cells, shares = grid.of(override), grid.shares(override)
        before, after = (float(x[cells] @ shares) + override.actual for x in (model, grid.figures))
        is_unmet = statuses[at] == "applied" and at not in added
        status = "conflict" if is_unmet else statuses[at]
        return Verdict(override, status, before, after, added.get(at))

    verdicts = [verdict(at, override) for at, override in enumerate(overrides)]
    return grid.figures.reshape(leaves.forecasts.shape), verdicts


def _statuses(overrides: Sequence[Override], grid: "_Grid") -> Iterator[Status]:
    """As far as they can be told before any is applied."""
    seen = set()
    for override in overrides:
        said = replace(override, row=0, id="")
        if override.step < 0:
            yield "expired"
        elif override.step + override.steps > grid.horizon:
            yield "beyond_horizon"
        elif not len(grid.of(override)):
            yield "no_forecast"
        else:
            yield "repeated" if said in seen else "applied"
        seen.add(said)


def _overruled(changes: dict[int, Override], values: Sequence[Override]) -> set[int]:
    """A change to only some steps of a value still moves figures between them."""
    by_figure = defaultdict(list)
    for at, change in changes.items():
        by_figure[change.keys, change.step].append(at)
    void = set()
    for value in values:
        alike = defaultdict(list)
        for step in range(value.step, value.step + value.steps):
            for at in by_figure.get((value.keys, step), ()):
                change = changes[at]
                if value.steps == 1 or change.percent is not None or change.spread:
                    alike[change.percent, change.amount, change.spread, change.reason].append(at)
                if value.period and change.written == value.period:  # though weeks straddle it
                    void.add(at)
        void |= {at for ats in alike.values() if len(ats) == value.steps for at in ats}
    return void


def _sharing_steps(values: dict[int, Override]) -> list[dict[int, Override]]:
    """A longer stretch ties its steps together, so their values are met as one."""
    groups: list[dict[int, Override]] = []
    stop = 0
    for at, value in sorted(values.items(), key=lambda pair: pair[1].step):
        if value.step >= stop:
            groups.append({})
        groups[-1][at], stop = value, max(stop, value.step + value.steps)
    return groups


def _widest_first(override: Override) -> tuple[object, ...]:
    """An order that owes nothing to that of the rows, or to names."""
    level, size = level_of(override.keys), override.percent or override.amount or 0
    ties = size, override.spread or (), override.reason
    return len(level), level, -override.steps, abs(size), ties


class _Grid:
    """Every leaf's figure at every step, in one row. The methods give what each override added."""

    def __init__(self, overrides: Sequence[Override], leaves: Leaves) -> None:
        self.horizon = horizon = leaves.forecasts.shape[1]
        nodes = list({override.keys for override in overrides})
        sums, forecasts = summing_matrix(nodes, leaves.keys), leaves.forecasts.copy()
        members = dict(zip(nodes, np.split(sums.indices, sums.indptr[1:-1]), strict=False))
        in_horizon = (x for x in overrides if 0 <= x.step <= horizon - x.steps)
        # A node with no forecast at all starts from zero, if it is given a figure.
        for keys in {override.keys for override in in_horizon if override.percent is None}:
            if np.isnan(leaves.forecasts[members[keys], 0]).all():
                forecasts[members[keys]] = 0.0
        self._members = {x: rows[~np.isnan(forecasts[rows, 0])] for x, rows in members.items()}
        self.figures, self._shut = forecasts.ravel(), leaves.shut.ravel()
        self._sides = np.repeat(leaves.sides, horizon)

    def of(self, override: Override, span: tuple[int, int] | None = None) -> Ints:
        """By leaf, and then by step."""
        steps = np.arange(*span or (override.step, override.step + override.steps))
        return np.ravel(self._members[override.keys][:, None] * self.horizon + steps)

    def shares(self, override: Override) -> Floats:
        return np.resize(override.shares or 1.0, len(self.of(override)))

    def scale(self, percents: dict[int, Override]) -> dict[int, float]:
        added = {}
        for at in sorted(percents, key=lambda at: _widest_first(percents[at])):
            cells = self.of(percents[at])
            gains = self.figures[cells] * ((percents[at].percent or 0.0) / 100)  # exact for -100
            if not self._crosses(cells, gains):
                self.figures[cells] += gains
                added[at] = float(gains.sum())
        return added

    def add(self, amounts: dict[int, Override]) -> dict[int, float]:
        """Pro rata to the figures before any amount, or else to what the others have left."""
        gains, shares, added = {}, {}, {}
        for at, override in amounts.items():
            first, stop = span = override.spread or (override.step, override.step + 1)
            if (override.keys, span) not in shares:
                cells = self.of(override, span)
                sizes = np.abs(self.figures[cells])
                sizes = sizes if sizes.any() else _evenly(self._shut[cells])
                shares[override.keys, span] = (sizes / sizes.sum()).reshape(-1, stop - first)
            share = shares[override.keys, span][:, override.step - first]
            gains[at] = (override.amount or 0.0) * override.share * share

        def turn(at: int) -> tuple[object, ...]:
            """Last come those that may run out of room, and of them the totals."""
            is_cut = bool((gains[at] * self._sides[self.of(amounts[at])] < 0).any())
            return is_cut, amounts[at].keys.count(None), _widest_first(amounts[at])

        for at in sorted(amounts, key=turn):
            cells, gain = self.of(amounts[at]), float(gains[at].sum())
            if not self._crosses(cells, gains[at]):
                self.figures[cells] += gains[at]
            elif self._meet([cells], np.array([self.figures[cells].sum() + gain])).any():
                continue
            added[at] = gain
        return added

    def pin(self, values: dict[int, Override]) -> dict[int, float]:
        """What a figure gains counts for the narrowest value that covers it."""
        order = sorted(values, key=lambda at: (_widest_first(values[at]), values[at].step))[::-1]
        covered, added = [self.of(values[at]) for at in order], {}
        used = np.unique(np.concatenate(covered))
        before = self.figures[used]
        targets = np.array([(values[at].value or 0.0) - values[at].actual for at in order])
        shares = np.concatenate([self.shares(values[at]) for at in order])
        conflicting = self._meet(covered, targets, shares)
        gains = self.figures[used] - before
        for at, cells, is_unmet in zip(order, covered, conflicting, strict=True):
            if not is_unmet:
                own = np.searchsorted(used, cells)
                added[at], gains[own] = float(gains[own].sum()), 0.0
        return added

    def _crosses(self, cells: Ints, gains: Floats) -> bool:
        sides = self._sides[cells]
        return bool((((self.figures[cells] + gains) * sides < 0) & (gains * sides < 0)).any())

    def _meet(self, covered: Sequence[Ints], targets: Floats, shares: Floats | float = 1) -> Flags:
        """Make the cells sum to every target but those that contradict each other."""
        used, columns = np.unique(np.concatenate(covered), return_inverse=True)
        starts = np.cumsum([0, *map(len, covered)])
        sums = csr_array((shares * np.ones(len(columns)), columns, starts))
        spreader = _Spreader(self.figures[used], self._shut[used], self._sides[used])
        conflicting = np.zeros(len(targets), dtype=bool)
        while len(kept := np.flatnonzero(~conflicting)):
            figures, missed = spreader.spread(sums[kept], targets[kept])
            if not missed.any():
                self.figures[used] = figures
                break
            conflicting[kept[missed]] = True
        return conflicting


def _evenly(shut: Floats) -> Floats:
    """A closed period takes a share only where none is open."""
    takes = shut == shut.min()
    return np.asarray(takes / takes.sum())


@dataclass(frozen=True, eq=False)
class _Spreader:
    forecasts: Floats
    shut: Floats
    sides: Floats

    def spread(self, sums: csr_array, targets: Floats) -> tuple[Floats, Flags]:
        """Pro rata, with the targets that were missed."""
        shares = np.abs(self.forecasts)
        leaves, missed = self._attempt(sums, targets, shares)
        if not missed.any():
            return leaves, missed
        # Pro rata gives nothing to a forecast of zero, so share the shortfall evenly.
        shortfall = np.abs(targets - sums @ leaves)
        for row in np.flatnonzero(missed):
            cells = sums.indices[sums.indptr[row] : sums.indptr[row + 1]]
            shares[cells] += shortfall[row] * _evenly(self.shut[cells])
        return self._attempt(sums, targets, shares)

    def _attempt(self, sums: csr_array, targets: Floats, shares: Floats) -> tuple[Floats, Flags]:
        weight = sums @ shares
        movable, aims = sums[weight > 0], targets[weight > 0]
        problem = LeastSquares(movable, _GIVE * weight[weight > 0], shares)
        floor, ceiling = bounds_of(self.sides)
        leaves = problem.solve(aims, self.forecasts, floor, ceiling)
        # Aim off by what was given, to land on the planner's own figures.
        leaves = problem.solve(2 * aims - movable @ leaves, self.forecasts, floor, ceiling)
        leaves[np.abs(leaves) < _GIVE * shares] = 0.0
        missed = np.abs(targets - sums @ leaves) > _NEAR_ENOUGH * np.fmax(np.abs(targets), weight)
        alone = (sums.sum(axis=1) == 1) & ~missed
        leaves[sums[alone].indices] = targets[alone]
        return leaves, missed
