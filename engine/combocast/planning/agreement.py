"""Reconcile each measure by itself, and then work out the formulas and the totals of rates."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import cast

import numpy as np

from combocast.core.arrays import Floats
from combocast.core.series import Keys
from combocast.hierarchy.methods import Method
from combocast.hierarchy.overrides import Override, Verdict
from combocast.hierarchy.panel import Panel
from combocast.hierarchy.reconciliation import Findings, Reconciliation, reconcile
from combocast.planning.measures import Measure, Measures

_FIGURES = [one.name for one in fields(Reconciliation) if one.name not in ("errors", "findings")]


def reconcile_measures(
    panel: Panel, measures: Measures, wanted: Method | None, overrides: Sequence[Override]
) -> Reconciliation:
    """The first measure that adds up chooses the method, and the accuracy found is its own."""
    if not measures:
        return reconcile(panel, wanted, overrides)
    nodes, horizon = _Nodes(panel, measures), panel.task.horizon
    figures = {name: np.full((len(panel.nodes), horizon), np.nan) for name in _FIGURES}
    errors = np.full((len(panel.nodes), len(panel.origins), horizon), np.nan)
    findings: list[Findings] = []
    for measure, rows in nodes.to_reconcile():
        part = Panel([panel.nodes[row] for row in rows], panel.end, panel.task)
        own = [override for override in overrides if measures.of(override.keys) == measure]
        found = reconcile(part, cast(Method, findings[0].method) if findings else wanted, own)
        for name in _FIGURES:
            figures[name][rows] = getattr(found, name)
        errors[np.ix_(rows, [panel.origins.index(one) for one in part.origins])] = found.errors
        findings.append(replace(found.findings, measure=measure.name))
    agreed = {name: nodes.agreed(values) for name, values in figures.items()}
    for at, origin in enumerate(panel.origins):
        errors[:, at] = nodes.errors(panel.actuals(origin), errors[:, at])
    verdicts = [nodes.verdict(verdict, agreed) for part in findings for verdict in part.verdicts]
    together = replace(
        findings[0],
        verdicts=tuple(sorted(verdicts, key=lambda one: (one.override.row, one.override.step))),
        runaways=tuple(name for part in findings for name in part.runaways),
        set_aside=sum(part.set_aside for part in findings),
        by_hand=tuple(name for part in findings for name in part.by_hand),
    )
    return Reconciliation(**agreed, errors=errors, findings=together)


class _Nodes:
    """Arrays have a row per node of the panel, and a column per step."""

    def __init__(self, panel: Panel, measures: Measures) -> None:
        self._panel, self._measures = panel, measures
        self._keys = [node.combo.keys for node in panel.nodes]
        self._row_of = {keys: row for row, keys in enumerate(self._keys)}
        self._rows: dict[Measure, list[int]] = defaultdict(list)
        for row, keys in enumerate(self._keys):
            self._rows[measures.of(keys)].append(row)

    def to_reconcile(self) -> list[tuple[Measure, list[int]]]:
        """The totals of a rate or a formula follow from their leaves, whatever they forecast."""
        lead = self._measures.lead
        order = sorted(
            self._rows, key=lambda one: (not one.adds_up, one != lead, one.kind != "flow", one.name)
        )
        return [(one, self._rows[one] if one.adds_up else self._leaves(one)) for one in order]

    def agreed(self, values: Floats) -> Floats:
        """Where a formula cannot be worked out, its series keeps its own figure."""
        values = values.copy()
        for measure in self._measures.formulas:
            self._work_out(measure, self._leaves(measure), values)
        return self._totalled(values)

    def errors(self, actuals: Floats, errors: Floats) -> Floats:
        """Those that the agreed figures would have had."""
        made = self.agreed(actuals - errors)
        agreed = self._totalled(np.where(np.isnan(made), np.nan, actuals)) - made
        adds_up = np.array([self._measures.of(keys).adds_up for keys in self._keys])
        return np.where(adds_up[:, None], errors, agreed)

    def verdict(self, verdict: Verdict, figures: dict[str, Floats]) -> Verdict:
        """It came with the sum of a rate's leaves."""
        keys, step = verdict.override.keys, verdict.override.step
        if verdict.forecast is None or None not in keys or self._measures.of(keys).kind != "rate":
            return verdict
        if (row := self._row_of.get(keys)) is None:
            return replace(verdict, model_forecast=None, forecast=None)
        before, after = (float(figures[name][row, step]) for name in ("model_forecast", "forecast"))
        return replace(verdict, model_forecast=before, forecast=after)

    def _totalled(self, values: Floats) -> Floats:
        panel, measures = self._panel, self._measures
        leaves, keys = values[panel.totals :], self._keys[panel.totals :]
        totals = panel.summed(leaves)
        weights = self._siblings(values, [(node, measures.of(node).weight) for node in keys])
        weight = panel.summed(np.where(np.isnan(leaves), np.nan, weights))
        with np.errstate(divide="ignore", invalid="ignore"):
            weighted = panel.summed(leaves * weights) / weight
            plain = totals / panel.summed(np.where(np.isnan(leaves), np.nan, 1.0))
        rates = [row for row in range(panel.totals) if measures.of(self._keys[row]).kind == "rate"]
        totals[rates] = np.where(np.isfinite(weighted), weighted, plain)[rates]
        for measure in (one for one in measures.formulas if one.is_ratio):
            self._work_out(measure, [x for x in self._rows[measure] if x < panel.totals], totals)
        return totals

    def _work_out(self, measure: Measure, rows: list[int], values: Floats) -> None:
        operands = {
            name: self._siblings(values, [(self._keys[row], name) for row in rows])
            for name in measure.parsed.operands
        }
        worked = measure.parsed.of(operands)
        values[rows] = np.where(np.isfinite(worked), worked, values[rows])

    def _siblings(self, values: Floats, wanted: Sequence[tuple[Keys, str | None]]) -> Floats:
        """For each of some nodes, the values of another of its measures."""
        rows = [
            -1 if name is None else self._row_of.get(self._measures.sibling(keys, name), -1)
            for keys, name in wanted
        ]
        return np.where(np.array(rows)[:, None] < 0, np.nan, values[rows])

    def _leaves(self, measure: Measure) -> list[int]:
        return [row for row in self._rows[measure] if row >= self._panel.totals]
