"""Hold a planner's adjustments fixed, and spread them over the leaves pro rata."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import Literal

import numpy as np
from scipy.sparse import csr_array, hstack

from combocast.core.arrays import Flags, Floats, Ints
from combocast.core.series import Keys
from combocast.core.signs import bounds_of
from combocast.hierarchy.levels import summing_matrix
from combocast.hierarchy.solver import LeastSquares

Status = Literal["applied", "expired", "beyond_horizon", "no_forecast", "conflict"]

_GIVE = 1e-9  # overrides yield this little, so that those in conflict show by missing their mark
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
    actual: float = 0.0  # of those which are not
    spread: tuple[int, int] | None = None  # for an amount: the range of steps that share it
    share: float = 1.0  # of that amount, which falls to those steps
    id: str = ""  # of its statement
    written: str = field(default="", compare=False)  # the range that it is a part of, if any

    def target(self, model_forecast: float) -> float:
        if self.value is not None:
            return self.value
        return model_forecast + model_forecast * (self.percent or 0.0) / 100 + (self.amount or 0.0)


@dataclass(frozen=True)
class Verdict:
    override: Override
    status: Status
    model_forecast: float | None = None
    forecast: float | None = None


@dataclass(frozen=True, eq=False)
class Leaves:
    keys: Sequence[Keys]
    forecasts: Floats  # by leaf and step; NaN for a leaf with none
    discontinued: Flags
    sides: Floats  # the sign that each one keeps, or 0


def apply_overrides(overrides: Sequence[Override], leaves: Leaves) -> tuple[Floats, list[Verdict]]:
    """The adjusted leaves, and what became of each override. Those in conflict are left out."""
    horizon = leaves.forecasts.shape[1]
    firsts = np.array([one.step for one in overrides], dtype=int)
    stops = firsts + np.array([one.steps for one in overrides], dtype=int)
    sums = summing_matrix([one.keys for one in overrides], leaves.keys)
    is_figure = np.array([one.percent is None for one in overrides], dtype=bool)
    model = _with_zeros(leaves.forecasts, sums[is_figure & (firsts >= 0) & (stops <= horizon)])
    made = ~np.isnan(model[:, 0])
    sums = sums[:, made]
    statuses = np.select(
        [firsts < 0, stops > horizon, sums.sum(axis=1) == 0],
        ["expired", "beyond_horizon", "no_forecast"],
        "applied",
    )
    adjusted, known = model.copy(), model[made]
    actuals = np.array([one.actual for one in overrides])
    before, after = np.full((2, len(overrides)), np.nan)
    for due in _sharing_steps(firsts, stops, np.flatnonzero(statuses == "applied")):
        steps = np.arange(firsts[due].min(), stops[due].max())
        covered = (firsts[due, None] <= steps) & (steps < stops[due, None])
        cells = csr_array(hstack([_only(sums, due, is_due) for is_due in covered.T]))
        forecasts = known[:, steps].T.ravel()
        before[due] = cells @ forecasts + actuals[due]
        shared = [_own_part(overrides[at], sums, at, known) for at in due.tolist()]
        targets = _targets(shared, before[due]) - actuals[due]
        closed = np.tile(leaves.discontinued[made], len(steps))
        sides = np.tile(leaves.sides[made], len(steps))
        met, conflicting = _Spreader(forecasts, closed, sides).meet(cells, targets)
        adjusted[np.ix_(made, steps)] = met.reshape(len(steps), -1).T
        statuses[due[conflicting]] = "conflict"
        after[due] = cells @ met + actuals[due]
    verdicts = zip(overrides, statuses.tolist(), _or_none(before), _or_none(after), strict=True)
    return adjusted, [Verdict(*verdict) for verdict in verdicts]


def _only(sums: csr_array, rows: Ints, kept: Flags) -> csr_array:
    """These rows, with no entry in those that are not `kept`."""
    chosen = sums[rows]
    chosen.data *= np.repeat(kept, np.diff(chosen.indptr))
    chosen.eliminate_zeros()
    return chosen.copy()  # or it would keep the room of the entries that have gone


def _with_zeros(forecasts: Floats, sums: csr_array) -> Floats:
    """A node with no forecast at all starts from zero, if it is given a figure."""
    is_empty = sums @ (~np.isnan(forecasts[:, 0])).astype(float) == 0
    return np.where((sums.T @ is_empty.astype(float) > 0)[:, None], 0.0, forecasts)


def _sharing_steps(firsts: Ints, stops: Ints, due: Ints) -> list[Ints]:
    """A fiscal period ties its steps together, so their overrides are met as one."""
    due = due[np.argsort(firsts[due], kind="stable")]
    breaks = np.flatnonzero(firsts[due][1:] >= np.maximum.accumulate(stops[due])[:-1])
    return np.split(due, breaks + 1) if len(due) else []


def _own_part(override: Override, sums: csr_array, row: int, forecasts: Floats) -> Override:
    """Of a fiscal period's amount: pro rata, or evenly where the forecasts are zero."""
    if override.spread is None or override.amount is None:
        return override
    sizes = np.abs(sums[[row]] @ forecasts)[0, slice(*override.spread)]
    part = (
        sizes[override.step - override.spread[0]] / sizes.sum() if sizes.any() else 1 / len(sizes)
    )
    return replace(override, amount=override.amount * override.share * part)


def _targets(overrides: list[Override], models: Floats) -> Floats:
    """Changes to one figure stack: the percentages compound, and then the amounts are added."""
    stacks: dict[tuple[Keys, int, int], dict[object, Override]] = defaultdict(dict)
    for one in sorted(
        overrides, key=lambda one: (one.percent is None, one.percent or one.amount or 0)
    ):
        if one.value is None:  # a row that is repeated, reason and all, counts once
            stacks[one.keys, one.step, one.steps][one.percent, one.amount, one.reason] = one
    targets = models.copy()
    for at, one in enumerate(overrides):
        stack = stacks[one.keys, one.step, one.steps].values() if one.value is None else [one]
        for change in stack:
            targets[at] = change.target(targets[at])
    return targets


def _or_none(values: Floats) -> list[float | None]:
    return [None if np.isnan(value) else value for value in values.tolist()]


@dataclass(frozen=True, eq=False)
class _Spreader:
    """The leaves on one date, or on each of several in turn."""

    forecasts: Floats
    discontinued: Flags
    sides: Floats

    def meet(self, sums: csr_array, targets: Floats) -> tuple[Floats, Flags]:
        """Leaves that sum to every target but those that contradict each other."""
        conflicting = np.zeros(len(targets), dtype=bool)
        while not conflicting.all():
            kept = np.flatnonzero(~conflicting)
            leaves, missed = self._spread(sums[kept], targets[kept])
            if not missed.any():
                return leaves, conflicting
            conflicting[kept[missed]] = True
        return self.forecasts, conflicting

    def _spread(self, sums: csr_array, targets: Floats) -> tuple[Floats, Flags]:
        shares = np.abs(self.forecasts)
        leaves, missed = self._attempt(sums, targets, shares)
        if not missed.any():
            return leaves, missed
        # Pro rata gives nothing to a forecast of zero, so share the shortfall evenly.
        counts = sums.sum(axis=1)
        is_open = ~self.discontinued | (sums.T @ (counts == 1).astype(float) > 0)
        shortfall = np.abs(targets - sums @ leaves) * missed / counts
        return self._attempt(sums, targets, shares + is_open * (sums.T @ shortfall))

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
