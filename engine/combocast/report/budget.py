"""Where each node's gap to its budget comes from, step by step."""

from collections.abc import Sequence
from typing import Any

from combocast.report.bridges import PART_NAMES
from combocast.report.fiscal import FiscalSpan
from combocast.report.nodes import Comparison
from combocast.report.selection import Selection
from combocast.report.version import Row
from combocast.runtime import Frame
from combocast.tables.comparing import BRIDGE, PARTS

_NAMES = dict(zip(PARTS, PART_NAMES, strict=True)) | {
    "actuals": "Actuals against budget",
    "baseline": "Baseline against budget",
}
# The columns after a bridge's end divide the same change in another way.
_SPLIT = [*BRIDGE.columns][[*BRIDGE.columns].index("total_after") + 1 :]


def gap_rows(selection: Selection, from_budget: Frame | None) -> dict[int, list[Row]]:
    """By node, for the open years, or else quarters. A total with no bridge sums its combos'."""
    if from_budget is None:
        return {}
    version = selection.version
    return selection.by_place(
        f"""
        SELECT * FROM (
            SELECT place, is_own, period, fiscal_year, coalesce(fiscal_quarter, 0) AS quarter,
                {", ".join(f"sum(`{part}`) AS `{part}`" for part in (*PARTS, *_SPLIT))},
                max(period) OVER (PARTITION BY place, is_own) AS longest,
                bool_or(is_own) OVER (PARTITION BY place) AS has_own
            FROM {{given}} JOIN (
                SELECT place, combo, true AS is_own FROM {{chosen}}
                UNION ALL SELECT place, combo, false FROM {{members}}
            ) AS parts USING (combo)
            WHERE period IN ('year', 'quarter')
                AND last_date >= {version.start_of(version.layout.end + 1)}
            GROUP BY place, is_own, period, fiscal_year, fiscal_quarter
        ) AS summed WHERE period = longest AND is_own = has_own
        """,
        given=from_budget,
    )


def budget_gaps(
    rows: Sequence[Row], spans: Sequence[FiscalSpan], figures: Sequence[Row], adds_up: bool
) -> list[dict[str, Any]]:
    """One node's. `at` is a place in `spans`, and in its `figures`, which have both ends."""
    by_span = {(x["fiscal_year"], x["quarter"]): x for x in rows if adds_up or x["is_own"]}
    gaps = []
    for at, (span, ends) in enumerate(zip(spans, figures, strict=True)):
        if (row := by_span.get((span.year, span.quarter))) and {"total", "budget"} <= ends.keys():
            steps = [(name, row[part]) for part, name in _NAMES.items() if row[part]]
            rest = Comparison(ends["total"], ends["budget"] + sum(size for _, size in steps))
            if rest.difference and not row["is_own"]:
                steps.append(("Combos with no forecast", rest.difference))
            split = [(part.capitalize(), row[part]) for part in _SPLIT if row[part]]
            gaps.append({"at": at, "steps": steps} | ({"split": split} if split else {}))
    return gaps
