"""Where each node's gap to its budget comes from, step by step."""

from collections.abc import Sequence
from typing import Any

from combocast.project.version import column_list
from combocast.report.bridges import PART_NAMES
from combocast.report.fiscal import FiscalSpan
from combocast.report.selection import Selection
from combocast.report.version import Row
from combocast.runtime import Frame
from combocast.tables.comparing import PARTS, PRICE_PARTS

_NAMES = dict(zip(PARTS, PART_NAMES, strict=True)) | {
    "actuals": "Actuals against budget",
    "baseline": "Baseline against budget",
}


def gap_rows(selection: Selection, from_budget: Frame | None) -> dict[int, list[Row]]:
    """By node, for the open years, or else quarters."""
    if from_budget is None:
        return {}
    version = selection.version
    return selection.by_place(
        f"""
        SELECT * FROM (
            SELECT place, period, fiscal_year, coalesce(fiscal_quarter, 0) AS quarter,
                {column_list([*PARTS, *PRICE_PARTS])},
                max(period) OVER (PARTITION BY place) AS longest
            FROM {{given}} JOIN {{chosen}} USING (combo)
            WHERE last_date >= {version.start_of(version.layout.end + 1)}
        ) AS ahead WHERE period = longest
        """,
        given=from_budget,
    )


def budget_gaps(rows: Sequence[Row], spans: Sequence[FiscalSpan]) -> list[dict[str, Any]]:
    """One node's. `at` is a place in `spans`, and in its fiscal figures, which have both ends."""
    by_span, gaps = {(row["fiscal_year"], row["quarter"]): row for row in rows}, []
    for at, span in enumerate(spans):
        if row := by_span.get((span.year, span.quarter)):
            steps = [(name, row[part]) for part, name in _NAMES.items() if row[part]]
            split = [(part.capitalize(), row[part]) for part in PRICE_PARTS if row[part]]
            gaps.append({"at": at, "steps": steps} | ({"split": split} if split else {}))
    return gaps
