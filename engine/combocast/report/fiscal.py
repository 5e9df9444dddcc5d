"""Each node by fiscal quarter and year, beside last year, the budget and labelled versions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from combocast.report.selection import Selection
from combocast.report.totals import total_then, totals_of
from combocast.report.version import ReportedVersion, Row
from combocast.tables.intervals import INTERVALS

# The page's name for each column of `totals_of`. A span that is still ahead has more of them.
_PAST = {"actual": "actual", "total": "total", "budget": "budget_amount", "lastYear": "last_year"}
_AHEAD = _PAST | {"forecast": "forecast", "low": INTERVALS[0].low, "high": INTERVALS[0].high}


@dataclass(frozen=True)
class FiscalSpan:
    year: int
    quarter: int  # 0 for the whole year
    label: str
    is_complete: bool  # or else the horizon stops inside it
    is_ahead: bool


def fiscal_spans(version: ReportedVersion) -> list[FiscalSpan]:
    rows = version.rows(
        f"""
        SELECT fiscal_year, coalesce(fiscal_quarter, 0) AS quarter,
            bool_and(is_complete) AS is_complete,
            max(last_date) >= {version.start_of(version.layout.end + 1)} AS is_ahead
        FROM {{forecast_totals}} WHERE period <> 'month' GROUP BY fiscal_year, fiscal_quarter
        ORDER BY fiscal_year, fiscal_quarter NULLS LAST
        """
    )
    return [
        FiscalSpan(year, quarter, version.timeline.fiscal_label(year, quarter), *facts)
        for year, quarter, *facts in (row.values() for row in rows)
    ]


def fiscal_rows(selection: Selection) -> dict[int, list[Row]]:
    query = "SELECT * FROM {totals} JOIN {chosen} USING (combo)"
    return selection.by_place(query, totals=totals_of(selection.version))


def fiscal_figures(
    version: ReportedVersion,
    spans: Sequence[FiscalSpan],
    totals: Sequence[Row],
    bridged: Sequence[Row],
) -> list[dict[str, Any]]:
    """One node's in each span, from its `fiscal_rows` and its `bridged_rows`."""
    own = _by_span(totals)
    labelled = [
        _by_span(row for row in bridged if row["start"] == run.agent_version)
        for _, run in version.labelled
    ]
    figures = []
    for span in spans:
        key, found = (span.year, span.quarter), {}
        if row := own.get(key):
            columns = _AHEAD if span.is_ahead else _PAST
            found = {name: row[column] for name, column in columns.items()}
            found["actual"] = found["actual"] or None
        if row and labelled:
            then = (by_span.get(key) for by_span in labelled)
            found["labelled"] = [start and total_then(start, version.timeline) for start in then]
        figures.append({name: value for name, value in found.items() if value is not None})
    return figures


def _by_span(rows: Iterable[Row]) -> dict[tuple[int, int], Row]:
    return {(row["fiscal_year"], row["fiscal_quarter"] or 0): row for row in rows}
