"""Give each scenario's series their outcomes, and issue those as any job issues its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.core.arrays import Floats
from combocast.core.codec import decode, encode
from combocast.core.outcome import Decision, Outcome
from combocast.core.series import Combo
from combocast.core.task import Task
from combocast.hierarchy.overrides import Override
from combocast.inputs.wording import amount, warn
from combocast.pipeline.batches import Block
from combocast.pipeline.fitting.rivals import beside_rivals
from combocast.pipeline.job import Job
from combocast.pipeline.results.assumptions import assumption_rows
from combocast.pipeline.results.components import work_out_formulas
from combocast.pipeline.results.issuing import as_calibrated, once_solved
from combocast.pipeline.results.result_tables import issue
from combocast.pipeline.totals.hierarchy import Structure, structure_of
from combocast.pipeline.totals.solving import findings_of, solve
from combocast.planning.scenarios import WhatIf, rivals_if
from combocast.runtime import Frame
from combocast.statements.overrides import unmet
from combocast.statements.scenarios import Future
from combocast.tables.comparing import BRIDGE
from combocast.tables.hierarchy import RECONCILED
from combocast.tables.results import FORECAST_COMPONENTS, FORECASTS
from combocast.tables.scenarios import (
    SCENARIO_ASSUMPTIONS,
    SCENARIO_CHANGES,
    SCENARIO_COMPONENTS,
    SCENARIO_FORECASTS,
    SCENARIO_RECONCILED,
)
from combocast.tables.table import Table
from combocast.tables.work import OUTCOMES, SERIES

_DOUBTS = {
    "far": "goes far outside the history of {:,} series, where its effect is a guess and is capped",
    "no_effect": "has no effect in the model of {:,} series, so it changes nothing there",
}


@dataclass(frozen=True)
class _Supposing(Job):
    """The version under one scenario: the stages read its changes."""

    scenario: str = field(kw_only=True)

    def read(self, table: Table, version: int | None = None) -> Frame:
        if table is RECONCILED:
            return self._own(SCENARIO_RECONCILED)
        if table is not SERIES and table is not OUTCOMES:
            return super().read(table, version)
        kept, changed = ("is_leaf, digest", "series") if table is SERIES else ("status", "outcome")
        query = f"""
            SELECT combo, {kept}, coalesce(_new, {changed}) AS {changed} FROM {{given}} LEFT JOIN (
                SELECT combo, {changed} AS _new FROM {{own}} WHERE outcome IS NOT NULL
            ) AS changes USING (combo)
        """
        return self.sql(query, given=super().read(table), own=self._own(SCENARIO_CHANGES))

    def add(self, table: Table, rows: Frame) -> None:
        query = "SELECT scenario, given.* FROM {given} AS given CROSS JOIN {name}"
        self.append(table, self.sql(query, given=rows, name=self._name))

    def _own(self, table: Table) -> Frame:
        query = "SELECT * FROM {given} WHERE scenario IN (SELECT scenario FROM {name})"
        return self.sql(query, given=super().read(table), name=self._name)

    @property
    def _name(self) -> pa.Table:
        return pa.table({"scenario": [self.scenario]})


class ScenarioStage:
    """`faults` is known before anything public is written, which `write` then does."""

    def __init__(self, job: Job, futures: Sequence[Future]) -> None:
        job.progress.stage("Working out the scenarios")
        self._job, self._own = job, as_calibrated(job)
        self._structure = structure_of(job)
        self._views: list[_Supposing] = []
        self.faults: dict[str, str] = {}
        due, versions = [future for future in futures if not future.is_over], overrides_held(job)
        self._due = due
        _store_changes(job, self._structure, due)
        _clear(job, SCENARIO_RECONCILED)
        for future in due:
            view = _Supposing(job.runtime, job.run, job.settings, scenario=future.name)
            overrides = future.overrides_with(versions)
            if self._structure.is_linked or overrides:
                view.add(SCENARIO_RECONCILED, solve(view, self._structure, overrides, self._own))
            findings = findings_of(view, view.read(RECONCILED)) if overrides else None
            if findings and (faults := unmet(findings.verdicts)):
                self.faults[future.name] = f"In the scenario {future.name}: {faults}"
            else:
                self._views.append(view)

    def write(self) -> None:
        """In place of any that the version has, and without those that have faults."""
        job = self._job
        if job.count(BRIDGE, of="scenario"):
            job.write(BRIDGE, job.sql("SELECT * FROM {bridge} WHERE scenario IS NULL"))
        _clear(job, SCENARIO_FORECASTS, SCENARIO_COMPONENTS)
        sound = (future for future in self._due if future.name not in self.faults)
        job.write(SCENARIO_ASSUMPTIONS, assumption_rows(sound))
        for view in self._views:
            issuer = once_solved(view, self._structure, self._own)
            rows = issue(view, issuer, (FORECASTS, FORECAST_COMPONENTS))
            view.add(SCENARIO_FORECASTS, rows[FORECASTS.name])
            view.add(SCENARIO_COMPONENTS, rows[FORECAST_COMPONENTS.name])
        work_out_formulas(job, self._structure, SCENARIO_COMPONENTS, ["scenario"])
        query = """
            SELECT scenario, component, doubt, count(*) AS combos, min(combo) AS example
            FROM {_scenario_changes} WHERE doubt IS NOT NULL
            GROUP BY scenario, component, doubt ORDER BY scenario, component, doubt
        """
        for row in job.query(query).itertuples():
            doubt = _DOUBTS[row.doubt].format(row.combos)
            warn(f"In the scenario {row.scenario}, {row.component} {doubt}. One is {row.example}.")
        for faults in self.faults.values():
            warn(faults)


def overrides_held(job: Job) -> list[Override]:
    verdicts = findings.verdicts if (findings := findings_of(job)) else ()
    return [x.override for x in verdicts if x.status not in ("conflict", "no_forecast")]


def _clear(job: Job, *tables: Table) -> None:
    for table in filter(job.count, tables):
        job.write(table, table.schema(job.layout).empty_table())


def _store_changes(job: Job, structure: Structure, futures: Sequence[Future]) -> None:
    """The totals come second, since each gains what the drivers have added to its leaves."""
    work, schema = partial(_changes, futures, job.task), SCENARIO_CHANGES.schema(job.layout)
    nodes = "SELECT combo, series, outcome FROM {_series} JOIN {_outcomes} USING (combo)"
    leaves = job.sql(f"{nodes} WHERE is_leaf")
    if any(future.drivers for future in futures):
        leaves = beside_rivals(job, leaves)
    job.write(SCENARIO_CHANGES, job.map_combos(leaves, work, schema))
    if not structure.has_totals:
        return
    gains = job.sql(
        f"""
        SELECT * FROM (
            SELECT scenario, combo, horizon, amount AS _gain FROM {{_scenario_changes}}
            WHERE amount IS NOT NULL
        ) AS gains
        JOIN (SELECT DISTINCT combo, {structure.keys} FROM {{input_data}}) AS named USING (combo)
        """
    )
    rows = job.sql(
        f"""
        SELECT combo, CAST(NULL AS STRING) AS series, CAST(NULL AS STRING) AS outcome,
            scenario, horizon, _gain AS amount FROM {{gains}}
        UNION ALL SELECT *, NULL, NULL, NULL FROM ({nodes} WHERE NOT is_leaf) AS totals
        """,
        gains=structure.upper.rolled_up(gains, {"_gain": "sum(_gain)"}, ["scenario", "horizon"]),
    )
    job.append(SCENARIO_CHANGES, job.map_combos(rows, work, schema))


def _changes(futures: Sequence[Future], task: Task, rows: pd.DataFrame) -> Iterator[Block]:
    gains: dict[tuple[str, str], Floats] = {}
    for row in rows[rows["series"].isna()].itertuples():
        steps = gains.setdefault((row.scenario, row.combo), np.zeros(task.horizon))
        steps[int(row.horizon) - 1] = row.amount
    rows = rows.dropna(subset="series")
    combos = [decode(Combo, text) for text in rows["series"]]
    rivals = [rivals_if(combos, future.drivers_of, task.horizon) for future in futures]
    for combo, text in zip(combos, rows["outcome"], strict=True):
        stored = decode(Outcome, text)
        what_if = WhatIf(combo.series, stored, task)
        for future, others in zip(futures, rivals, strict=True):
            about = {"scenario": future.name, "combo": combo.name}
            told = future.with_events(combo)
            outcome = stored if told is combo else what_if.outcome(told)[0]
            drivers = future.drivers_of(combo.stored_labels) if combo.is_leaf else []
            if outcome.members and (drivers or combo in others):
                without = outcome
                outcome, doubts = what_if.outcome(told, drivers, others.get(combo))
                gain = np.asarray(outcome.reviewed.forecast) - np.asarray(without.reviewed.forecast)
                yield {**about, "horizon": np.arange(1, task.horizon + 1), "amount": gain}
                yield from ({**about, "component": name, "doubt": doubt} for name, doubt in doubts)
            elif outcome.members and (future.name, combo.name) in gains:
                forecast = gains[future.name, combo.name] + np.asarray(outcome.forecast)
                outcome = replace(outcome, forecast=forecast)
            if outcome is not stored or told is not combo:
                lean = replace(outcome, members=(), trials=(), eda=(), decision=Decision())
                series = None if told is combo else encode(told)
                yield {**about, "series": series, "outcome": encode(lean)}


def scenario_lines(job: Job, futures: Sequence[Future]) -> list[str]:
    """What each one changes over the horizon, and what has expired of it."""
    query = """
        SELECT scenario, sum(other.forecast - base.forecast) AS gain, sum(base.forecast) AS total,
            count(DISTINCT CASE WHEN abs(other.forecast - base.forecast) > 1e-9 * abs(base.forecast)
                THEN combo END) AS combos
        FROM {scenario_forecasts} AS other JOIN {forecasts} AS base USING (combo, horizon)
        GROUP BY scenario
    """
    measures, lines = job.layout.measures, []
    leading = job.leading.query(query).set_index("scenario")
    everything = job.query(query).set_index("scenario") if measures else leading
    for future in futures:
        change = "left out" if future.is_over else "left out, since its overrides cannot hold"
        if future.name in leading.index:
            gain, total = leading.loc[future.name, ["gain", "total"]]
            combos = int(everything.loc[future.name, "combos"])
            change = f"{combos:,} series change" if combos else "no change"
            if combos and measures.lead.kind == "flow":  # no other kind has a sum
                share = f" ({gain / abs(total):+.1%})" if total else ""
                change = f"{measures.lead.name} {amount(gain, '+')}{share}; {change}".lstrip()
        lines.append(f"  {future.name}: {'; '.join([change, *future.remarks])}")
    return lines
