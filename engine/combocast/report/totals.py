"""Each node's fiscal quarters and years, as both the report and the workbook show them."""

import pyarrow as pa

from combocast.planning.fiscal import fiscal_spans
from combocast.planning.totals import GAP
from combocast.report.rollup import Rollup
from combocast.report.timeline import Timeline
from combocast.report.version import ReportedVersion, Row
from combocast.runtime import Frame
from combocast.statements.gaps import actuals_to_total
from combocast.tables.intervals import INTERVALS

_SPAN = ["fiscal_year", "fiscal_quarter"]
_SUMMED = ["actual", "forecast", "total", "last_year", "budget_amount"]
_UNSUMMED = [INTERVALS[0].low, INTERVALS[0].high, "budget_chance", "expected_value"]


def totals_of(version: ReportedVersion) -> Frame:
    """The rows of `forecast_totals`, and the like for each total of `levels` that it lacks.

    Such a total has a budget if each of its combos that comes to anything has, and an interval
    if it has just one combo. A year's `fiscal_quarter` is 0.
    """
    levels = [level for level in version.levels[:-1] if level not in version.stored_levels]
    span, unsummed = ", ".join(_SPAN), ", ".join(_UNSUMMED)
    stored = version.sql(
        f"""
        SELECT combo, {version.renamed_keys}, is_leaf, fiscal_year,
            coalesce(fiscal_quarter, 0) AS fiscal_quarter, {", ".join(_SUMMED)}, {unsummed}
        FROM {{forecast_totals}} WHERE period <> 'month'
        """
    )
    query = f"SELECT combo, {span}, {', '.join(_SUMMED)}, {unsummed} FROM {{stored}}"
    if not levels:
        return version.sql(query, stored=stored)
    # A combo with no forecast has no total of its own, but its actuals count in those above it.
    leaves = version.sql(
        f"""
        SELECT combo, {", ".join(version.keys)}, {span}, {unsummed}, forecast, budget_amount,
            total AS own_total, coalesce(actual, _now) AS actual,
            coalesce(last_year, _before) AS last_year,
            coalesce(total, _now, CASE WHEN _kind <> 'balance' THEN actual END) AS total
        FROM {{given}} LEFT JOIN {{gaps}} USING (combo, {span}) WHERE is_leaf
        """,
        given=version.totaller.with_kinds(stored),
        gaps=_gaps(version),
    )
    counts = {
        "combos": "1",
        "with_total": "CAST(own_total IS NOT NULL AS INT)",
        "unbudgeted": "CASE WHEN budget_amount IS NULL AND total <> 0 THEN 1 ELSE 0 END",
    }
    facts = f"SELECT combo, {span}, {unsummed}, own_total, total, budget_amount FROM {{leaves}}"
    return version.sql(
        f"""
        WITH named AS (SELECT {version.node_name} AS combo, * FROM {{sums}}
        ), parts AS (SELECT {version.node_name} AS combo, * FROM {{counts}})
        {query} UNION ALL
        SELECT combo, {span}, actual, forecast, CASE WHEN with_total > 0 THEN total END,
            last_year, CASE WHEN unbudgeted = 0 THEN budget_amount END,
            {", ".join(f"CASE WHEN combos = 1 THEN {name} END" for name in _UNSUMMED)}
        FROM named JOIN parts USING (combo, {span})
        """,
        stored=stored,
        sums=version.totaller.totals(leaves, _SUMMED, levels, _SPAN),
        counts=Rollup(version, levels).sums(
            version.sql(facts, leaves=leaves), _SPAN, counts | {name: name for name in _UNSUMMED}
        ),
    )


def _gaps(version: ReportedVersion) -> Frame:
    """By combo and span, a `GAP` under `_now` or `_before` if it has one then or a year earlier."""
    layout, span = version.layout, ", ".join(_SPAN)
    steps = [
        (one.fiscal_year, one.fiscal_quarter or 0, int(period) - layout.end, is_now)
        for one in fiscal_spans(
            layout.calendar, layout.end, version.timeline.horizon, layout.fiscal
        )
        for is_now, periods in ((True, one.periods), (False, one.last_year))
        for period in periods
    ]
    columns = dict(zip([*_SPAN, "step", "is_now"], zip(*steps, strict=True), strict=True))
    return version.sql(
        f"""
        SELECT combo, {span}, max(CASE WHEN is_now THEN target END) AS _now,
            max(CASE WHEN NOT is_now THEN target END) AS _before
        FROM (SELECT combo, `date`, target FROM {{marked}} WHERE target = {GAP}) AS gaps
        JOIN {{days}} USING (`date`) JOIN {{steps}} USING (step) GROUP BY combo, {span}
        """,
        marked=actuals_to_total(version),
        days=version.days,
        steps=pa.table(columns),
    )


def total_then(bridged: Row, timeline: Timeline) -> float | None:
    """Where a bridge's row starts from, if that version forecast the node for as long."""
    reaches = timeline.step_of(str(bridged["last_date"])) == timeline.horizon
    is_new = bridged["new_series"] and (bridged["is_leaf"] or not bridged["total_before"])
    return bridged["total_before"] if (bridged["is_complete"] or reaches) and not is_new else None
