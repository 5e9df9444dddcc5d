"""Reconcile the forecasts made at one origin, by bottom-up or by MinT.

MinT never forms the shrunk covariance. The sample one has no more rank than there are backtest
errors per node, so the shrunk one is a diagonal plus a few common factors, and removing the
factors leaves a diagonal problem.
"""

from functools import cached_property
from typing import Literal, get_args

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Flags, Floats, mean_of
from combocast.core.signs import bounds_of
from combocast.hierarchy.panel import Panel
from combocast.hierarchy.reliability import (
    capped,
    changed_makeup,
    leaf_variance,
    runaways,
    total_variance,
    unaware_of_events,
)
from combocast.hierarchy.solver import LeastSquares

Method = Literal["bottom_up", "mint_structural", "mint_variance", "mint_shrink", "mint_average"]
Used = Method | Literal["mixed"]  # where the parts of a large hierarchy chose differently
METHODS: tuple[Method, ...] = get_args(Method)

_LEAST_INTENSITY = 0.01  # some diagonal must remain, for the solver to work with


class Reconciler:
    """`errors` has a row per node: the backtest errors from which weights may be estimated."""

    def __init__(
        self, panel: Panel, origin: int, errors: Floats, base: Floats | None = None
    ) -> None:
        self._panel = panel
        self._origin = origin
        self._errors = errors
        self._base = panel.base(origin) if base is None else base
        self._past = panel.past(origin)
        self._leaves = slice(panel.totals, None)

    def leaves(self, method: Method) -> Floats:
        """The reconciled leaves, whose sums are the totals. NaN where a leaf has no forecast."""
        base = self._base[self._leaves]
        if method == "bottom_up" or not self._panel.totals:
            return base
        if method == "mint_average":
            return (self.leaves("mint_variance") + self.leaves("mint_shrink")) / 2
        return np.where(np.isnan(base), np.nan, self._minimum_trace(method))

    @cached_property
    def runaways(self) -> Flags:
        return runaways(self._base, self._past, self._panel.season) & ~self._panel.is_told

    @cached_property
    def set_aside(self) -> Flags:
        """The totals whose own forecasts would mislead their leaves."""
        changed = changed_makeup(self._panel, self._origin, self._base)
        changed |= unaware_of_events(self._panel, self._origin, self._base)
        return changed | self.runaways[: self._panel.totals]

    @cached_property
    def _heard(self) -> Flags:
        """The nodes whose own forecasts take part: all leaves, and the totals that can help."""
        can_move = self._panel.summing @ self._variance[self._leaves] > 0
        useful = (can_move & ~np.isnan(self._base[:, 0]))[: self._panel.totals] & ~self.set_aside
        return np.append(useful, np.ones(len(self._base) - len(useful), dtype=bool))

    @cached_property
    def _forecasts(self) -> Floats:
        return np.nan_to_num(capped(self._panel, self._base, self._past))

    @cached_property
    def _variance(self) -> Floats:
        """Zero for a leaf that must stay as it is; vast for a runaway, so that it gives way."""
        panel, (errors, leaf_errors) = self._panel, np.split(self._errors, [self._panel.totals])
        closed = [node.combo.discontinued for node in panel.nodes[self._leaves]]
        leaves = leaf_variance(leaf_errors, self._past[self._leaves], panel.season)
        leaves[np.isnan(self._base[self._leaves, 0]) | closed] = 0.0
        totals = total_variance(errors, panel.summing[: panel.totals], leaf_errors, leaves)
        doubt = self.runaways * np.abs(self._forecasts).max(axis=1) ** 2
        return np.asarray(np.append(totals, leaves) + doubt)

    def _minimum_trace(self, method: Method) -> Floats:
        heard = self._heard
        sums = self._panel.summing[: self._panel.totals][heard[: self._panel.totals]]
        totals, forecasts = sums.shape[0], self._forecasts[heard]
        lower, upper = self._limits()
        if not totals:
            return np.asarray(np.clip(forecasts, lower, upper))
        variance = (self._structural() if method == "mint_structural" else self._variance)[heard]
        if method == "mint_shrink":
            factors, intensity = common_factors(self._errors[heard], variance)
            variance = intensity * variance
        problem = LeastSquares(sums, variance[:totals], variance[totals:])
        if method == "mint_shrink":
            forecasts = forecasts - common_errors(problem, factors, forecasts)
        steps = zip(forecasts[:totals].T, forecasts[totals:].T, lower.T, upper.T, strict=True)
        return np.column_stack([problem.solve(*step) for step in steps])

    def _structural(self) -> Floats:
        """In proportion to the number of leaves that can move, but for runaways."""
        leaves = self._variance[self._leaves]
        counts = self._panel.summing @ (leaves > 0).astype(float)
        usual = np.median(leaves[leaves > 0])
        return np.asarray(counts * usual + self.runaways * self._variance)

    def _limits(self) -> tuple[Floats, Floats]:
        """However wrong a total is, no leaf is dragged far beyond its own errors, or opened."""
        forecasts = self._forecasts[self._leaves]
        reach = tuning.FURTHEST_MOVE * np.sqrt(self._variance[self._leaves])[:, None]
        reach = reach * (self._panel.factors(self._origin)[self._leaves] != 0)
        bounds = bounds_of(self._panel.sides(self._origin)[:, None])
        return np.clip(forecasts - reach, *bounds), np.clip(forecasts + reach, *bounds)


def common_factors(errors: Floats, variance: Floats) -> tuple[Floats, float]:
    """`factors` and `intensity`, such that the covariance is factors·factorsᵀ + intensity·variance.

    `errors` has a row per node, and NaN counts as zero. The intensity is Schäfer and
    Strimmer's, with sums over pairs of nodes rewritten as sums over pairs of errors.
    """
    scores = _standardised(errors)
    count = scores.shape[1]
    if count < 3:
        return scores[:, :0], 1.0
    squares = scores**2
    products = (np.sum((scores.T @ scores) ** 2) - np.sum(squares.sum(axis=1) ** 2)) / count**2
    spread = (np.sum(squares.sum(axis=0) ** 2) - np.sum(squares**2)) / count - products
    share = spread / (count - 1) / products if products > 0 else 1.0
    intensity = float(np.clip(share, _LEAST_INTENSITY, 1.0))
    return scores * np.sqrt((1 - intensity) * variance / count)[:, None], intensity


def _standardised(errors: Floats) -> Floats:
    """Not centred: a bias that nodes share is among the things worth correcting."""
    errors = np.nan_to_num(errors)
    sizes = np.sqrt(mean_of(errors**2))[:, None]
    return np.asarray(np.divide(errors, sizes, out=np.zeros_like(errors), where=sizes > 0))


def common_errors(problem: LeastSquares, factors: Floats, forecasts: Floats) -> Floats:
    """The part of each forecast that the factors explain, judging by how the forecasts disagree.

    `factors` and `forecasts` have a row per total of `problem`, then a row per leaf.
    """
    totals = problem.sums.shape[0]
    exposure = factors[:totals] - problem.sums @ factors[totals:]
    disagreement = forecasts[:totals] - problem.sums @ forecasts[totals:]
    weighted = np.array([problem.multipliers(column) for column in exposure.T])
    weighted = weighted.reshape(exposure.T.shape)
    precision = np.eye(factors.shape[1]) + weighted @ exposure
    return np.asarray(factors @ np.linalg.solve(precision, weighted @ disagreement))
