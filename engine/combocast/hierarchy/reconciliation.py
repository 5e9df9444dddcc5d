"""From every node's own forecast to forecasts that add up, with their errors."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from combocast.core.arrays import Floats
from combocast.core.outcome import Folds, ReconciledOutcome
from combocast.core.series import Combo, Keys
from combocast.hierarchy.backtest import Accuracy, Replay
from combocast.hierarchy.methods import METHODS, Method, Reconciler, Used
from combocast.hierarchy.overrides import Leaves, Override, Verdict, apply_overrides
from combocast.hierarchy.panel import Panel
from combocast.hierarchy.reliability import capped

NAMES_KEPT = 10  # of the leaves that a total leaves out
_LARGEST_SHRINKAGE = 2_000_000  # nodes times backtest errors per node


@dataclass(frozen=True)
class Findings:
    """What the user should be told."""

    method: Used
    accuracy: tuple[Accuracy, ...] = ()
    verdicts: tuple[Verdict, ...] = ()
    runaways: tuple[str, ...] = ()
    set_aside: int = 0  # totals whose own forecast was not used
    by_hand: tuple[str, ...] = ()  # leaves that have no forecast but their overrides
    measure: str = ""  # that chose the method, and that the accuracy is of
    parts: int = 1  # in which the hierarchy was reconciled
    spanning: int = 0  # totals that are sums over those parts


@dataclass(frozen=True, eq=False)
class Reconciliation:
    """Arrays have a row per node of the panel, NaN for one with no forecast."""

    blend: Floats  # the figures that the errors are of
    model_forecast: Floats
    forecast: Floats
    model_expected: Floats
    expected: Floats
    errors: Floats  # by node, origin and step
    findings: Findings


@dataclass(frozen=True, eq=False)
class ReconciledNode:
    """What reconciling made of one node."""

    combo: Combo
    outcome: ReconciledOutcome | None  # if it has a forecast
    left_out: tuple[str, ...]  # the first few of its leaves that have none
    leaves_left_out: int

    @classmethod
    def of(
        cls, combo: Combo, outcome: ReconciledOutcome | None, left_out: list[str], count: int
    ) -> Self:
        first = tuple(sorted(left_out)[:NAMES_KEPT])
        outcome = outcome and replace(outcome, left_out=first, leaves_left_out=count)
        return cls(combo, outcome, first, count)


def reconcile(
    panel: Panel,
    wanted: Method | None = None,
    overrides: Sequence[Override] = (),
    moved: Mapping[Keys, Floats] | None = None,
) -> Reconciliation:
    """Use the method that is `wanted`, or else the one that does best in the backtest.

    `moved` has the leaves' figures where overrides were applied elsewhere.
    """
    methods = [wanted] if wanted and panel.totals else _candidates(panel)
    replay = Replay(panel, methods)
    method = min(methods, key=lambda one: round(replay.relative_error(one) or 1.0, 6))
    reconciler = Reconciler(panel, panel.end, replay.base_errors)
    blend = reconciler.leaves(method)

    def likewise(base: Floats) -> Floats:
        if np.array_equal(base, panel.base(panel.end), equal_nan=True):
            return blend
        return Reconciler(panel, panel.end, replay.base_errors, base).leaves(method)

    model = likewise(panel.instead(lambda node: node.point))
    mean = likewise(panel.instead(lambda node: node.expected))
    adjusted, verdicts = apply_overrides(overrides, as_leaves(panel, model))
    if moved:
        leaves = zip(panel.nodes[panel.totals :], adjusted, strict=True)
        adjusted = np.array([moved.get(leaf.combo.keys, figures) for leaf, figures in leaves])
    has_forecast = ~np.isnan(panel.base(panel.end)[: panel.totals, 0])
    by_hand = np.flatnonzero(np.isnan(model[:, 0]) & ~np.isnan(adjusted[:, 0]))
    blend, model, mean = (
        np.where(np.isnan(one), 0 * np.abs(adjusted), one) for one in (blend, model, mean)
    )
    findings = Findings(
        method,
        tuple(row for one in methods if panel.totals for row in replay.accuracy(one)),
        tuple(verdicts),
        tuple(panel.nodes[row].combo.name for row in np.flatnonzero(reconciler.runaways)),
        int((reconciler.set_aside & has_forecast).sum()),
        tuple(panel.nodes[panel.totals + column].combo.name for column in by_hand),
    )
    figures = blend, model, adjusted, mean, _adjusted_mean(mean, model, adjusted)
    blend, model, adjusted, mean, adjusted_mean = map(panel.summed, figures)
    errors = replay.errors(method)
    return Reconciliation(blend, model, adjusted, mean, adjusted_mean, errors, findings)


def reconciled_nodes(panel: Panel, reconciled: Reconciliation) -> Iterator[ReconciledNode]:
    left_out = panel.left_out(reconciled.forecast)
    for row, node in enumerate(panel.nodes):
        names = left_out.get(row, [])
        outcome = (
            None if np.isnan(reconciled.forecast[row, 0]) else _outcome(panel, reconciled, row)
        )
        yield ReconciledNode.of(node.combo, outcome, names, len(names))


def _outcome(panel: Panel, reconciled: Reconciliation, row: int) -> ReconciledOutcome:
    node = panel.nodes[row]
    backtest = {
        origin: panel.actuals(origin)[row] - errors
        for origin, errors in zip(panel.origins, reconciled.errors[row], strict=True)
        if not np.isnan(errors).all()
    }
    holdout = node.folds.holdout if node.combo.is_leaf else panel.holdout
    return ReconciledOutcome(
        "ok",
        forecast=reconciled.blend[row],
        folds=_folds(list(backtest), holdout),
        backtest=backtest,
        factors=node.factors,
        spreads=node.spreads,
        doubt=node.doubt,
        guessed=panel.guessed[row] if panel.guessed[row].any() else None,
        base_forecast=node.point,
        model_forecast=reconciled.model_forecast[row],
        issued=reconciled.forecast[row],
        model_expected=reconciled.model_expected[row],
        expected=reconciled.expected[row],
    )


def _folds(origins: list[int], holdout: int | None) -> Folds:
    if holdout is None or holdout not in origins:
        return Folds(tuple(origins))
    at = origins.index(holdout)
    return Folds(tuple(origins[:at]), holdout, tuple(origins[at + 1 :]))


def _adjusted_mean(mean: Floats, model: Floats, adjusted: Floats) -> Floats:
    """A cut takes its share of the skew with it, so that an override to zero leaves nothing."""
    is_cut = (adjusted * model >= 0) & (np.abs(adjusted) < np.abs(model))
    kept = np.divide(adjusted, model, out=np.ones_like(model), where=is_cut)
    return np.asarray(adjusted + kept * (mean - model))


def _candidates(panel: Panel) -> list[Method]:
    """Simplest first, since a tie goes to the first."""
    # Correlations rest on few errors, which the folds share, so they get only half a say.
    methods: list[Method] = [method for method in METHODS if method != "mint_shrink"]
    if not panel.totals:
        return ["bottom_up"]
    if len(panel.nodes) * len(panel.origins) * panel.task.horizon > _LARGEST_SHRINKAGE:
        methods.remove("mint_average")
    base = panel.base(panel.end)
    if (np.abs(capped(panel, base, panel.past(panel.end))) < np.abs(base))[panel.totals :].any():
        methods.remove("bottom_up")  # it would pass a runaway forecast up to every total
    return methods


def as_leaves(panel: Panel, forecasts: Floats) -> Leaves:
    combos = [node.combo for node in panel.nodes[panel.totals :]]
    has_ended = np.array([[combo.discontinued] for combo in combos])
    shut = np.where(has_ended, 2.0, panel.factors(panel.end)[panel.totals :] == 0)
    return Leaves([combo.keys for combo in combos], forecasts, shut, panel.sides(panel.end))
