"""Write `forecast_totals`. Each total is summed from its leaves', so all of them add up."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from combocast.core.calendar import Calendar, periods_of
from combocast.planning.fiscal import fiscal_spans
from combocast.project.version import with_added_columns
from combocast.runtime import Frame
from combocast.tables.hierarchy import FORECAST_TOTALS
from combocast.tables.intervals import INTERVALS, Interval
from combocast.workflows.job import Job
from combocast.workflows.stages.hierarchy import Structure, distinct_dates

# Summed errors partly cancel. With no backtest, the share that remains of k is k to this power.
_USUAL_POWER = -0.2
_USUAL_FOLDS = 2  # that guess counts as this many folds

_SPAN = "period, fiscal_year, fiscal_quarter"


def write_totals(job: Job, structure: Structure, issued: Frame, errors: Frame) -> None:
    """`issued` is like `reconciled_forecasts`; `errors` has combo, origin, horizon and error."""
    amounts = _amounts(job, structure)
    spans = job.runtime.frame(pa.Table.from_pylist(list(_dated_spans(job, amounts))))
    # `greatest` skips a null, so the floor is null with no forecast, or with negatives allowed.
    floor = "NULL" if job.settings.negative_forecast else "0 * forecast"
    lows = (f"greatest(forecast - {_margin(one)}, {floor}) AS {one.low}" for one in INTERVALS[::-1])
    highs = (f"forecast + {_margin(one)} AS {one.high}" for one in INTERVALS)
    bounds = ", ".join(f"actual + {bound}" for bound in (*lows, *highs))
    totals = job.sql(
        f"""
        SELECT combo, {structure.keys}, level, is_leaf, period, fiscal_year,
            nullif(fiscal_quarter, 0) AS fiscal_quarter, last_date, is_complete,
            actual, forecast, total, {bounds},
            last_year, (total - last_year) / nullif(abs(last_year), 0) AS change,
            missing_actuals, leaves_left_out, left_out
        FROM (
            SELECT *, actual + coalesce(_forecast, 0) AS total,
                CASE WHEN leaves_left_out >= 0 THEN coalesce(_forecast, 0) END AS forecast
            FROM {{sums}} LEFT JOIN {{margins}} USING (combo, {_SPAN}) LEFT JOIN (
                SELECT combo, leaves_left_out, left_out FROM {{issued}} WHERE horizon = 1
            ) AS forecast_nodes USING (combo)
        ) AS joined
        """,
        sums=_sums(job, structure, amounts, spans),
        margins=_margins(job, issued, errors, spans),
        issued=issued,
    )
    job.write(FORECAST_TOTALS, with_added_columns(job.runtime, totals, FORECAST_TOTALS))


def _margin(interval: Interval) -> str:
    return f"coalesce(_{interval.percent}, 0)"


def _each_margin(template: str) -> str:
    """`template` makes an interval's margin, whose column is `{0}`, from its upper bound `{1}`."""
    columns = ((f"_{one.percent}", one.high) for one in INTERVALS)
    return ", ".join(f"{template.format(name, high)} AS {name}" for name, high in columns)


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


def _margins(job: Job, issued: Frame, errors: Frame, spans: Frame) -> Frame:
    """As wide against the errors summed over a span as each step's interval is against its own."""
    remaining = f"""(
        coalesce(folds * summed / apart, 0) + {_USUAL_FOLDS} * power(steps, {_USUAL_POWER})
    ) / (coalesce(folds, 0) + {_USUAL_FOLDS})"""
    return job.sql(
        f"""
        WITH ahead AS (
            SELECT combo, {_SPAN}, horizon, {_each_margin("{1} - forecast")}
            FROM {{issued}} JOIN {{spans}} USING (`date`) WHERE _now
        ), by_fold AS (
            SELECT combo, {_SPAN}, abs(sum(error)) AS summed, sum(abs(error)) AS apart
            FROM ahead JOIN {{errors}} USING (combo, horizon) GROUP BY combo, {_SPAN}, origin
        )
        SELECT combo, {_SPAN}, {_each_margin("{0} * " + remaining)}
        FROM (
            SELECT combo, {_SPAN}, count(*) AS steps, {_each_margin("sum({0})")}
            FROM ahead GROUP BY combo, {_SPAN}
        ) AS widths LEFT JOIN (
            SELECT combo, {_SPAN}, count(*) AS folds, sum(summed) AS summed, sum(apart) AS apart
            FROM by_fold WHERE apart > 0 GROUP BY combo, {_SPAN}
        ) AS tested USING (combo, {_SPAN})
        """,
        issued=issued,
        errors=errors,
        spans=spans,
    )
