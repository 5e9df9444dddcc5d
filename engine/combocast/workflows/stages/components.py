"""Write each published figure as a baseline and the amounts that are added to it."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from combocast.core.outcome import Outcome, ReconciledOutcome
from combocast.project.version import column_list
from combocast.tables.table import Table
from combocast.workflows.job import Job
from combocast.workflows.stages.batches import Block
from combocast.workflows.stages.hierarchy import Structure
from combocast.workflows.stages.issuing import Issued

_OURS = BASELINE, SKEW, RECONCILIATION, OVERRIDES = (
    "baseline",
    "skew",
    "reconciliation",
    "overrides",
)
_TURNS = {BASELINE: 0, SKEW: 2, RECONCILIATION: 3, OVERRIDES: 4}  # effects come second, by name
_ROUNDING = 1e-12


def work_out_formulas(job: Job, structure: Structure, table: Table, by: Sequence[str] = ()) -> None:
    """A formula's components are what each of its operands' adds to it, when added in turn."""
    measures, keys, parts = job.layout.measures, job.layout.stored_keys, job.read(table)
    if not measures.formulas or measures.key is None:
        return
    cell, series = column_list(["date", *by]), column_list(["combo", "date", *by])
    group = column_list([*keys[: measures.key], *keys[measures.key + 1 :], "date", *by])
    turns = " ".join(f"WHEN '{name}' THEN {turn}" for name, turn in _TURNS.items())
    in_turn = f"OVER (PARTITION BY {series} ORDER BY _turn, component)"
    running = job.sql(
        f"""
        WITH keyed AS (
            SELECT * FROM {{parts}} JOIN (SELECT combo, {structure.keys} FROM {{best_runs}})
            AS named USING (combo)
        ), grid AS (
            SELECT *, CASE component {turns} ELSE 1 END AS _turn
            FROM (SELECT DISTINCT combo, {structure.keys}, {cell} FROM keyed) AS cells
            JOIN (SELECT DISTINCT {group}, component FROM keyed) AS components USING ({group})
        )
        SELECT combo, {structure.keys}, {cell}, component, _turn,
            CASE WHEN abs(sum(amount) {in_turn}) > {_ROUNDING} * sum(abs(amount)) {in_turn}
                THEN sum(amount) {in_turn} ELSE 0e0 END AS _sum
        FROM grid LEFT JOIN (SELECT {series}, component, amount FROM keyed) AS amounts
        USING ({series}, component)
        """,
        parts=parts,
    )
    worked = structure.totaller.with_formulas(running, ["_sum"], ["date", *by, "component"])
    rows = job.sql(
        f"""
        WITH formulas AS (
            SELECT combo FROM {{best_runs}} JOIN {{names}} ON `{keys[measures.key]}` = _name
        ), added AS (
            SELECT *, _sum - coalesce(lag(_sum) {in_turn}, 0) AS amount
            FROM {{worked}} WHERE combo IN (SELECT combo FROM formulas)
        )
        SELECT {series}, component, amount FROM {{parts}}
        WHERE combo NOT IN (SELECT combo FROM formulas)
        UNION ALL SELECT {series}, component, amount FROM added
        WHERE _turn = 0 OR abs(amount) > {_ROUNDING} * abs(_sum)
        """,
        parts=parts,
        worked=worked,
        names=pa.table({"_name": [one.name for one in measures.formulas]}),
    )
    job.write(table, rows)


def component_name(effect: str) -> str:
    return f"{effect} (driver)" if effect in _OURS else effect


def component_rows(outcome: Outcome, issued: Issued) -> Iterator[Block]:
    """A leaf's, before formulas. `outcome` is its own, from before any reconciling."""
    settled, dates, changes = issued.outcome, issued.forecast.dates, []
    own = settled.base_forecast if isinstance(settled, ReconciledOutcome) else issued.forecast.point
    if outcome.forecast is None or own is None:
        own = baseline = np.zeros(len(dates))
    else:
        baseline = outcome.forecast - sum(outcome.components.values())
        changes = [(component_name(name), part) for name, part in outcome.components.items()]
        changes.append((SKEW, own - outcome.forecast))
    if isinstance(settled, ReconciledOutcome):
        changes.append((RECONCILIATION, settled.model_forecast - own))
        changes.append((OVERRIDES, settled.issued - settled.model_forecast))
    yield {"date": dates, "component": BASELINE, "amount": baseline}
    for name, amounts in changes:
        if (counts := np.abs(amounts) > 0).any():
            yield {"date": dates[counts], "component": name, "amount": amounts[counts]}
