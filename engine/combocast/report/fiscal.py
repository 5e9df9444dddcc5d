"""Each node by fiscal quarter and year, beside last year, the budget and labelled versions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from combocast.report.selection import Selection
from combocast.report.totals import total_then, totals_of
from combocast.report.version import ReportedVersion, Row
from combocast.tables.intervals import INTERVALS


@dataclass(frozen=True)
class FiscalSpan:
    year: int
    quarter: int  # 0 for the whole year
    label: str
    is_complete: bool  # or else the horizon stops inside it
    is_ahead: bool

    def find(self, rows: Sequence[Row]) -> Row | None:
        wanted = self.year, self.quarter
        found = (row for row in rows if (row["fiscal_year"], row["fiscal_quarter"] or 0) == wanted)
        return next(found, None)


def fiscal_spans(version: ReportedVersion) -> list[FiscalSpan]:
    rows = version.rows(
        f"""
        SELECT fiscal_year, coalesce(fiscal_quarter, 0) AS quarter,
            bool_and(is_complete) AS is_complete,
            max(last_date) >= {version.start_of(version.layout.end + 1)} AS is_ahead
        FROM {{forecast_totals}} GROUP BY fiscal_year, fiscal_quarter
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
    version: ReportedVersion, span: FiscalSpan, totals: Sequence[Row], bridged: Sequence[Row]
) -> dict[str, Any]:
    """One node's, from its `fiscal_rows` and its `bridged_rows`."""
    if not (own := span.find(totals)):
        return {}
    labelled = (
        span.find([row for row in bridged if row["start"] == run.agent_version])
        for _, run in version.labelled
    )
    ahead = {"forecast": "forecast", "low": INTERVALS[0].low, "high": INTERVALS[0].high}
    figures = {
        "actual": own["actual"] or None,
        "total": own["total"],
        **{name: own[column] for name, column in ahead.items() if span.is_ahead},
        "budget": own["budget_amount"],
        "lastYear": own["last_year"],
        "labelled": [row and total_then(row, version.timeline) for row in labelled],
    }
    return {name: value for name, value in figures.items() if value not in (None, [])}
