"""Write each published figure as a baseline and the amounts that are added to it."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from combocast.core.arrays import Floats, Ints
from combocast.evaluation.grids import by_step
from combocast.pipeline.batches import Block
from combocast.pipeline.job import Job
from combocast.pipeline.results.issuing import Issued
from combocast.pipeline.totals.hierarchy import Structure
from combocast.project.version import column_list
from combocast.tables.table import Table

_OURS = BASELINE, REVIEW, SKEW, RECONCILIATION, OVERRIDES = (
    "baseline",
    "review",
    "skew",
    "reconciliation",
    "overrides",
)
# Effects come second, by name.
_TURNS = {BASELINE: 0, REVIEW: 2, SKEW: 3, RECONCILIATION: 4, OVERRIDES: 5}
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
        names=pa.table({"_name": [measure.name for measure in measures.formulas]}),
    )
    job.write(table, rows)


def component_name(effect: str) -> str:
    return f"{effect} (driver)" if effect in _OURS else effect


def component_rows(issued: Issued) -> Iterator[Block]:
    """The leaves', before formulas."""
    results, point, dates = issued.results, issued.forecast.point, issued.forecast.dates
    outcomes, steps = results.outcomes, results.horizon
    own, model = (
        results.reconciled(figure, point) for figure in ("base_forecast", "model_forecast")
    )
    blend = by_step((outcome.forecast for outcome in outcomes), steps)
    has_own = ~np.isnan(own + blend)
    review = by_step((outcome.review for outcome in outcomes), steps, absent=0)
    own, blend, review = np.where(has_own, [own, blend, review], 0)
    effects = [
        (at, component_name(name), part)
        for at in np.flatnonzero(has_own[:, 0])
        for name, part in outcomes[at].components.items()
    ]
    of, parts = np.array([at for at, *_ in effects], int), by_step((x for *_, x in effects), steps)
    explained = np.zeros_like(blend)
    np.add.at(explained, of, parts)

    def rows(names: Sequence[str], amounts: Floats, of: Ints | None = None) -> Block:
        named = np.array(names, dtype=object)[:, None]
        counts = (np.abs(amounts) > 0) | (named == BASELINE)
        is_leaf = results.is_leaf if of is None else results.is_leaf[of]
        columns = {"date": dates, "component": named, "amount": amounts}
        return results.rows(counts & is_leaf[:, None], columns, of)

    yield rows([BASELINE], blend - review - explained)
    yield rows([name for _, name, _ in effects], parts, of)
    yield rows([REVIEW], review)
    yield rows([SKEW], own - blend)
    yield rows([RECONCILIATION], model - own)
    yield rows([OVERRIDES], point - model)
