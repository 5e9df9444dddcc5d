"""Every node's history and base forecasts as matrices: a row per total, then a row per leaf."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from combocast.core import tuning
from combocast.core.arrays import Flags, Floats, Ints
from combocast.core.outcome import Backtest, Folds
from combocast.core.series import Combo, Series
from combocast.core.task import Task
from combocast.hierarchy.levels import level_of, summing_matrix


@dataclass(frozen=True, eq=False)
class Node:
    """A leaf or a total, with as much of its outcome as reconciliation needs."""

    combo: Combo
    forecast: Floats | None
    backtest: Backtest = field(default_factory=dict)
    folds: Folds = field(default_factory=Folds)
    factors: Backtest = field(default_factory=dict)
    doubt: float = 0.0
    guessed: Floats | None = None
    spreads: Backtest = field(default_factory=dict)
    expected: Floats | None = None  # the mean, where that is not `forecast`
    point: Floats | None = None  # likewise, the figure that is to be issued
    review: Floats | None = None  # the part of `forecast` that a review added


class Panel:
    def __init__(self, nodes: Sequence[Node], end: int, task: Task) -> None:
        self.nodes = sorted(nodes, key=_place)
        self.end = end
        self.task = task
        self.totals = sum(not node.combo.is_leaf for node in nodes)
        keys = [node.combo.keys for node in self.nodes]
        self.summing: csr_array = summing_matrix(keys, keys[self.totals :])
        self.levels = [level_of(node) for node in keys]
        self.origins = sorted({origin for node in nodes for origin in node.backtest})
        calendar = nodes[0].combo.series.calendar
        self.season = calendar.season
        self.memory = max(int(2 * calendar.frequency.per_year), tuning.LEAST_MEMORY)
        self._first = min(self.origins, default=end) - self.memory

    @cached_property
    def holdout(self) -> int:
        """The origin of most nodes' holdout. Without one, the end of history."""
        counts = Counter(node.folds.holdout or self.end for node in self.nodes if node.backtest)
        return max(sorted(counts), key=counts.__getitem__, default=self.end)

    @cached_property
    def is_told(self) -> Flags:
        """The nodes with a stated change, which may rightly take them far beyond their history."""
        every = (node.combo.series.events for node in self.nodes)
        return np.array([any(one.is_sized or one.to is not None for one in own) for own in every])

    def base(self, origin: int) -> Floats:
        """The nodes' own forecasts from `origin`, NaN for those that made none."""
        if origin == self.end:
            return self.instead(lambda node: None)
        return self._stacked([node.backtest.get(origin) for node in self.nodes])

    def instead(self, figure: Callable[[Node], Floats | None]) -> Floats:
        """The final forecasts, but with another figure for each node that has one."""
        made = [node.forecast if (other := figure(node)) is None else other for node in self.nodes]
        return self._told_of_reviews(self._stacked(made))

    def _stacked(self, rows: Sequence[Floats | None]) -> Floats:
        none = np.full(self.task.horizon, np.nan)
        return np.array([none if row is None else row for row in rows], dtype=float)

    def _told_of_reviews(self, forecasts: Floats) -> Floats:
        """A total takes what it lacks of its leaves' revisions, or their siblings would pay."""
        reviews = [leaf.review for leaf in self.nodes[self.totals :]]
        if any(review is not None for review in reviews):
            added = self.summing @ np.nan_to_num(self._stacked(reviews))
            lacking = np.nan_to_num(self.summed(forecasts[self.totals :]) - forecasts)
            forecasts += np.clip(lacking, np.minimum(added, 0), np.maximum(added, 0))
        return forecasts

    def factors(self, origin: int) -> Floats:
        """By which effects multiplied each of those forecasts: zero where a node is shut."""
        none = np.ones(self.task.horizon)
        return np.array([node.factors.get(origin, none) for node in self.nodes])

    def sides(self, origin: int) -> Floats:
        """The sign that each leaf's forecasts from `origin` keep, or 0."""
        sides = self._last_sides.copy()
        for at, series in self._ever_negative.items():  # the others' never change
            sides[at] = series.until(origin).side(self.task.negative_forecast)
        return sides

    @cached_property
    def _last_sides(self) -> Floats:
        setting, leaves = self.task.negative_forecast, self.nodes[self.totals :]
        return np.array([leaf.combo.series.side(setting) for leaf in leaves], dtype=float)

    @cached_property
    def _ever_negative(self) -> dict[int, Series]:
        every = enumerate(leaf.combo.series for leaf in self.nodes[self.totals :])
        return {at: series for at, series in every if (series.values < 0).any()}

    def periods(self, origin: int) -> Ints:
        return origin + np.arange(1, self.task.horizon + 1)

    def past(self, origin: int) -> Floats:
        """The recent history up to `origin`: as much as is likely to sway a forecast."""
        return self._undisturbed[:, origin - self._first - self.memory : origin - self._first]

    @property
    def history(self) -> Floats:
        """All that any origin needs of it."""
        return self._values[:, : -self.task.horizon]

    def actuals(self, origin: int, undisturbed: bool = False) -> Floats:
        values = self._undisturbed if undisturbed else self._values
        return values[:, origin - self._first :][:, : self.task.horizon]

    def summed(self, leaves: Floats) -> Floats:
        """A row per node from a row per leaf. NaN is left out, and stays if nothing else is."""
        present = self.summing @ (~np.isnan(leaves)).astype(float)
        return np.where(present > 0, self.summing @ np.nan_to_num(leaves), np.nan)

    @cached_property
    def guessed(self) -> Floats:
        """An event's size is one guess for all of its leaves, so their doubts add up in full."""
        none, leaves = np.zeros(self.task.horizon), self.nodes[self.totals :]
        return self.summed(
            np.array([none if leaf.guessed is None else leaf.guessed for leaf in leaves])
        )

    def left_out(self, forecasts: Floats) -> dict[int, list[str]]:
        """By row, the names of the leaves under it that have none of these forecasts."""
        leaves, names = self.nodes[self.totals :], defaultdict(list)
        skipped = np.flatnonzero(np.isnan(forecasts[self.totals :, 0]))
        for row, column in zip(*self.summing[:, skipped].nonzero(), strict=True):
            names[int(row)].append(leaves[skipped[column]].combo.name)
        return {row: sorted(names[row]) for row in names}

    @cached_property
    def _values(self) -> Floats:
        return self._laid_out([node.combo.series for node in self.nodes])

    @cached_property
    def _undisturbed(self) -> Floats:
        if not any(node.combo.series.events for node in self.nodes):
            return self._values
        return self._laid_out([node.combo.series.undisturbed for node in self.nodes])

    def _laid_out(self, histories: Sequence[Series]) -> Floats:
        steps = self.end + self.task.horizon - self._first
        return np.array([series.after(self._first, steps) for series in histories])


def _place(node: Node) -> tuple[object, ...]:
    level = level_of(node.combo.keys)
    return len(level), level, node.combo.keys
