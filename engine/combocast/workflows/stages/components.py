"""Write each published figure as a baseline and the amounts that are added to it."""

from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa

from combocast.project.version import column_list
from combocast.runtime import Frame
from combocast.tables.results import FORECAST_COMPONENTS
from combocast.tables.table import Table
from combocast.workflows.job import Job
from combocast.workflows.stages.batches import Block
from combocast.workflows.stages.hierarchy import Structure
from combocast.workflows.stages.issuing import Issuer
from combocast.workflows.stages.rows import ComboResult, derive

_OURS = BASELINE, SKEW, RECONCILIATION, OVERRIDES = (
    "baseline",
    "skew",
    "reconciliation",
    "overrides",
)
_TURNS = {BASELINE: 0, SKEW: 2, RECONCILIATION: 3, OVERRIDES: 4}  # effects come second, by name
_ROUNDING = 1e-12


def components_of(job: Job, issuer: Issuer) -> Frame:
    """Before formulas. `reconciled_forecasts` must be written, if there is to be one."""
    own = derive(job, partial(_rows, issuer), FORECAST_COMPONENTS.schema(job.layout), "is_leaf")
    changes = {
        RECONCILIATION: "model_forecast - coalesce(base_forecast, 0)",
        OVERRIDES: "forecast - model_forecast",
    }
    later = [
        f"SELECT combo, `date`, '{name}', {amount} FROM {{reconciled_forecasts}} "
        f"WHERE is_leaf AND {amount} <> 0"
        for name, amount in changes.items()
    ]
    later.append(
        f"SELECT combo, `date`, '{BASELINE}', 0 * horizon FROM {{reconciled_forecasts}} "
        "WHERE is_leaf AND base_forecast IS NULL"
    )
    query = " UNION ALL ".join(["SELECT combo, `date`, component, amount FROM {own}", *later])
    return job.sql(query, own=own)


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


def _rows(issuer: Issuer, result: ComboResult) -> Iterator[Block]:
    forecast, effects = result.outcome.forecast, result.outcome.components
    if forecast is None:
        return
    dates = result.combo.series.dates_ahead(len(forecast))
    yield {"date": dates, "component": BASELINE, "amount": forecast - sum(effects.values())}
    if issuer.point != "auto":
        skew = issuer.forecast(result).point - forecast
        yield {"date": dates[skew != 0], "component": SKEW, "amount": skew[skew != 0]}
    for name, amounts in effects.items():
        component = component_name(name)
        yield {"date": dates[amounts != 0], "component": component, "amount": amounts[amounts != 0]}
