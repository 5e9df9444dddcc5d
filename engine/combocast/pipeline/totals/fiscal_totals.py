"""Write `forecast_totals`. Each total is made from its leaves', so all of them agree."""

import pyarrow as pa

from combocast.pipeline.job import Job
from combocast.pipeline.totals.hierarchy import Structure
from combocast.pipeline.totals.measures import totalled
from combocast.planning.fiscal import SPAN_NAMES, dated_spans, has_month_totals
from combocast.runtime import Frame
from combocast.statements.gaps import actuals_to_total
from combocast.statements.history import distinct_dates
from combocast.tables.hierarchy import AGAINST_BUDGET, RECONCILED_FORECASTS
from combocast.tables.intervals import BOUNDS
from combocast.tables.results import INPUT_DATA
from combocast.tables.table import NUMBER, TEXT, WHOLE, Table

_FIGURES = {**BOUNDS, "expected_value": NUMBER}
FUTURE = Table(
    "future",
    "Never stored: what each node's forecast adds to a span, and the periods that it lacks there.",
    {"combo": TEXT, "_span": WHOLE, **_FIGURES, "_unknown": WHOLE},
)


def fiscal_totals(job: Job, structure: Structure, future: Frame, is_solved: bool) -> Frame:
    none_left_out = "CAST(0 AS BIGINT) AS leaves_left_out, CAST(NULL AS STRING) AS left_out"
    unsolved = f"SELECT *, {none_left_out} FROM {{forecasts}}"
    issued = job.read(RECONCILED_FORECASTS) if is_solved else job.sql(unsolved)
    amounts = recent_amounts(job, structure, job.read(INPUT_DATA))
    layout, horizon = job.layout, job.settings.forecast_horizon
    days = distinct_dates(job.runtime, layout, amounts)
    months = has_month_totals(layout.frequency)
    spans = dated_spans(days, layout.frequency, layout.end, horizon, layout.fiscal, months)
    sums = _by_kind(job, structure, _sums(job, structure, amounts, spans, future), spans)
    *bounds, expected = (
        f"""CASE WHEN _is_flow THEN actual + coalesce({name}, forecast) ELSE total + {name} END
            AS {name}"""
        for name in _FIGURES
    )
    is_closed = f"last_date < {job.start_of(job.layout.end + 1)}"
    return job.sql(
        f"""
        SELECT combo, {structure.keys}, level, is_leaf, {SPAN_NAMES}, last_date, is_complete,
            CASE WHEN leaves_left_out >= 0 OR _has_actuals THEN actual END AS actual,
            forecast, total, {", ".join(bounds)},
            last_year, (total - last_year) / nullif(abs(last_year), 0) AS change,
            missing_actuals, leaves_left_out, left_out, {expected},
            {", ".join(f"CAST(NULL AS DOUBLE) AS {name}" for name in AGAINST_BUDGET)},
            nullif(_span % 100, 0) AS fiscal_month
        FROM (
            SELECT *, CASE WHEN leaves_left_out >= 0 THEN _forecast END AS forecast,
                CASE WHEN leaves_left_out >= 0 OR {is_closed} AND _has_actuals THEN _total
                END AS total
            FROM {{sums}} LEFT JOIN {{future}} USING (combo, _span) LEFT JOIN (
                SELECT combo, leaves_left_out, left_out FROM {{issued}} WHERE horizon = 1
            ) AS forecast_nodes USING (combo)
        ) AS joined
        """,
        sums=sums,
        future=future,
        issued=issued,
    )


def recent_amounts(job: Job, structure: Structure, actuals: Frame) -> Frame:
    """The leaves' recent actuals, excluded periods too, and their forecasts."""
    layout = job.layout
    return job.sql(
        f"""
        SELECT combo, {structure.keys}, `date`, target AS actual, CAST(NULL AS DOUBLE) AS forecast
        FROM {{actuals}}
        WHERE `date` < {job.start_of(layout.end + 1)}
            AND year(`date`) >= {layout.hist_end_date.year - 2}
        UNION ALL SELECT combo, {structure.keys}, `date`, NULL, forecast FROM {{forecasts}}
        """,
        actuals=actuals,
    )


def _sums(job: Job, structure: Structure, amounts: Frame, spans: pa.Table, future: Frame) -> Frame:
    blank = "count(CASE WHEN _now AND actual IS NULL AND forecast IS NULL THEN 1 END)"
    unseen = "max(_elapsed) - count(CASE WHEN _now THEN actual END)"
    leaves = job.sql(
        f"""
        SELECT combo, {structure.keys}, _span, max(last_date) AS last_date,
            bool_and(is_complete) AS is_complete, sum(forecast * _share) AS forecast,
            sum(CASE WHEN _now THEN actual * _share END) AS actual,
            sum(CASE WHEN NOT _now THEN actual * _share END) AS last_year,
            {blank if job.settings.absent_rows == "zero" else unseen} AS _gaps
        FROM {{amounts}} JOIN {{spans}} USING (`date`)
        WHERE _now OR forecast IS NULL
        GROUP BY combo, {structure.keys}, _span
        """,
        amounts=amounts,
        spans=spans,
    )
    # Only a leaf's series tells which of its `_gaps` are zeros, since they recur by a rhythm.
    query = """
        SELECT *, least(_gaps, _unknown) AS missing_actuals
        FROM {leaves} LEFT JOIN {future} USING (combo, _span)
    """
    leaves = job.sql(query, leaves=leaves, future=future)
    figures = {"last_date": "max(last_date)", "is_complete": "bool_and(is_complete)"}
    figures |= {x: f"sum({x})" for x in ("forecast", "actual", "last_year", "missing_actuals")}
    return job.sql(
        f"""
        SELECT combo, {structure.keys}, level, is_leaf, _span, last_date, is_complete,
            coalesce(actual, 0) AS actual, coalesce(forecast, 0) AS _forecast,
            coalesce(actual, 0) + coalesce(forecast, 0) AS _total,
            true AS _is_flow, actual IS NOT NULL AS _has_actuals,
            last_year, CAST(missing_actuals AS BIGINT) AS missing_actuals
        FROM {{nodes}}
        """,
        nodes=structure.rolled_up(leaves, figures, ["_span"]),
    )


def _by_kind(job: Job, structure: Structure, sums: Frame, spans: pa.Table) -> Frame:
    """Balances and rates get their own kind of total in the place of the sum."""
    if all(measure.kind == "flow" for measure in job.layout.measures.listed):
        return sums
    amounts = recent_amounts(job, structure, actuals_to_total(job))
    rows = job.sql("SELECT *, coalesce(actual, forecast) AS total FROM {given}", given=amounts)
    named = spans.select(["date", "_share", "_span", "_now"])
    figures = {
        "actual": "CASE WHEN _now THEN actual END",
        "_forecast": "CASE WHEN _now THEN forecast END",
        "_total": "CASE WHEN _now THEN total END",
        "last_year": "CASE WHEN NOT _now THEN actual END",
    }
    chosen = {x: f"CASE _kind WHEN 'flow' THEN sums.{x} ELSE own.{x} END" for x in figures}
    chosen["_is_flow"] = "_kind = 'flow'"
    columns = (f"{chosen.get(x, f'`{x}`')} AS `{x}`" for x in job.runtime.schema(sums).names)
    return job.sql(
        f"""
        SELECT {", ".join(columns)} FROM {{sums}} AS sums LEFT JOIN (
            SELECT combo, _span, {", ".join(f"max({one}) AS {x}" for x, one in figures.items())}
            FROM {{totals}} GROUP BY combo, _span
        ) AS own USING (combo, _span)
        """,
        sums=structure.totaller.with_kinds(sums),
        totals=totalled(structure, rows, ["actual", "forecast", "total"], named),
    )
