"""Write `forecast_totals`. Each total is summed from its leaves', so all of them add up."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pyarrow as pa

from combocast.core.arrays import Floats
from combocast.core.calendar import Calendar, periods_of
from combocast.core.fiscal import FiscalCalendar
from combocast.planning.fiscal import Span, fiscal_spans
from combocast.project.version import with_added_columns
from combocast.runtime import Frame
from combocast.tables.hierarchy import FORECAST_TOTALS
from combocast.tables.intervals import BOUNDS, bound_columns
from combocast.tables.table import NUMBER, TEXT, WHOLE
from combocast.workflows.job import Job
from combocast.workflows.stages.batches import Block
from combocast.workflows.stages.hierarchy import Structure, distinct_dates
from combocast.workflows.stages.issuing import Issued, Issuer

_SPAN = "period, fiscal_year, fiscal_quarter"
_FIGURES = {**BOUNDS, "expected_value": NUMBER}
_FUTURE = pa.schema(
    {"combo": TEXT, "period": TEXT, "fiscal_year": WHOLE, "fiscal_quarter": WHOLE} | _FIGURES
)


def write_totals(job: Job, structure: Structure, issued: Frame, issuer: Issuer) -> None:
    """`issued` is like `reconciled_forecasts`."""
    amounts = _amounts(job, structure)
    spans = job.runtime.frame(pa.Table.from_pylist(list(_dated_spans(job, amounts))))
    *bounds, expected = (f"actual + coalesce({name}, forecast) AS {name}" for name in _FIGURES)
    totals = job.sql(
        f"""
        SELECT combo, {structure.keys}, level, is_leaf, period, fiscal_year,
            nullif(fiscal_quarter, 0) AS fiscal_quarter, last_date, is_complete,
            actual, forecast, total, {", ".join(bounds)},
            last_year, (total - last_year) / nullif(abs(last_year), 0) AS change,
            missing_actuals, leaves_left_out, left_out, {expected}
        FROM (
            SELECT *, actual + coalesce(_forecast, 0) AS total,
                CASE WHEN leaves_left_out >= 0 THEN coalesce(_forecast, 0) END AS forecast
            FROM {{sums}} LEFT JOIN {{future}} USING (combo, {_SPAN}) LEFT JOIN (
                SELECT combo, leaves_left_out, left_out FROM {{issued}} WHERE horizon = 1
            ) AS forecast_nodes USING (combo)
        ) AS joined
        """,
        sums=_sums(job, structure, amounts, spans),
        future=issuer.derive(job, partial(_future_sums, job.layout.fiscal), _FUTURE),
        issued=issued,
    )
    job.write(FORECAST_TOTALS, with_added_columns(job.runtime, totals, FORECAST_TOTALS))


def _amounts(job: Job, structure: Structure) -> Frame:
    """The leaves' recent actuals, excluded periods too, and their forecasts."""
    layout = job.layout
    return job.sql(
        f"""
        SELECT {structure.keys}, `date`, target AS actual, CAST(NULL AS DOUBLE) AS forecast
        FROM {{input_data}}
        WHERE `date` < {job.start_of(layout.end + 1)}
            AND year(`date`) >= {layout.hist_end_date.year - 2}
        UNION ALL SELECT {structure.keys}, `date`, NULL, forecast FROM {{forecasts}}
        """,
    )


def _dated_spans(job: Job, amounts: Frame) -> Iterator[dict[str, object]]:
    """A row for each date and each span that it counts in, this year or as last year's."""
    layout, dates_in = job.layout, defaultdict[Calendar, list[np.datetime64]](list)
    for day in distinct_dates(job.runtime, layout, amounts):
        dates_in[replace(Calendar.fitting([day], layout.frequency), day=1)].append(day)
    for dates in dates_in.values():
        calendar = Calendar.fitting(dates, layout.frequency)
        periods = periods_of(dates, layout.frequency).tolist()
        for span in fiscal_spans(
            calendar, layout.end, job.settings.forecast_horizon, layout.fiscal
        ):
            facts = {
                "period": span.period,
                "fiscal_year": span.fiscal_year,
                "fiscal_quarter": span.fiscal_quarter or 0,
                "last_date": calendar.dates(span.periods[-1]).item(),
                "is_complete": span.is_complete,
                "_elapsed": int((span.periods <= layout.end).sum()),
            }
            now, counted = set(span.periods.tolist()), {*span.periods, *span.last_year}
            for day, period in zip(dates, periods, strict=True):
                if period in counted:
                    yield {"date": day.item(), "_now": period in now, **facts}


def _sums(job: Job, structure: Structure, amounts: Frame, spans: Frame) -> Frame:
    blank = "count(CASE WHEN _now AND actual IS NULL AND forecast IS NULL THEN 1 END)"
    unseen = "max(_elapsed) - count(CASE WHEN _now THEN actual END)"
    leaves = job.sql(
        f"""
        SELECT {structure.keys}, {_SPAN}, max(last_date) AS last_date,
            bool_and(is_complete) AS is_complete, sum(forecast) AS forecast,
            sum(CASE WHEN _now THEN actual END) AS actual,
            sum(CASE WHEN NOT _now THEN actual END) AS last_year,
            {blank if job.settings.absent_rows == "zero" else unseen} AS missing_actuals
        FROM {{amounts}} JOIN {{spans}} USING (`date`)
        WHERE _now OR forecast IS NULL
        GROUP BY {structure.keys}, {_SPAN}
        """,
        amounts=amounts,
        spans=spans,
    )
    columns = [_SPAN, "last_date, is_complete, forecast, actual, last_year, missing_actuals"]
    return job.sql(
        f"""
        SELECT {structure.node_name} AS combo, {structure.keys}, level, is_leaf, {_SPAN},
            max(last_date) AS last_date, bool_and(is_complete) AS is_complete,
            coalesce(sum(actual), 0) AS actual, sum(forecast) AS _forecast,
            sum(last_year) AS last_year, CAST(sum(missing_actuals) AS BIGINT) AS missing_actuals
        FROM {{nodes}} GROUP BY {structure.keys}, level, is_leaf, {_SPAN}
        """,
        nodes=structure.at_each_level(leaves, columns),
    )


def _future_sums(fiscal: FiscalCalendar, issued: Issued) -> Iterator[Block]:
    series = issued.combo.series
    spans, shares = _spans_ahead(series.calendar, series.end, len(issued.expected), fiscal)
    bounds = bound_columns(issued.forecast.distribution.sums(shares))
    yield {
        "period": [span.period for span in spans],
        "fiscal_year": [span.fiscal_year for span in spans],
        "fiscal_quarter": [span.fiscal_quarter or 0 for span in spans],
        "expected_value": shares @ issued.expected,
        **bounds,
    }


@cache
def _spans_ahead(
    calendar: Calendar, end: int, horizon: int, fiscal: FiscalCalendar
) -> tuple[list[Span], Floats]:
    """And for each, the steps that it holds."""
    spans = list(fiscal_spans(calendar, end, horizon, fiscal))
    periods = end + 1 + np.arange(horizon)
    return spans, np.array([np.isin(periods, span.periods) for span in spans], dtype=float)
