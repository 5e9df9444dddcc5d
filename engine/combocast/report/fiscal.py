"""Each node by fiscal quarter and year, beside last year, the budget and labelled versions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from combocast.report.selection import Selection
from combocast.report.version import ReportedVersion, Row
from combocast.runtime import Frame
from combocast.tables.hierarchy import FORECAST_TOTALS
from combocast.tables.intervals import INTERVALS

_SPAN = "fiscal_year, quarter"
_AMOUNTS = ("actual", "forecast", "total")
_QUARTER = "coalesce(fiscal_quarter, 0) AS quarter"


@dataclass(frozen=True)
class FiscalSpan:
    year: int
    quarter: int  # 0 for the whole year
    label: str
    is_complete: bool  # or else the horizon stops inside it
    steps: Sequence[int]

    @property
    def is_ahead(self) -> bool:
        return any(step > 0 for step in self.steps)


def fiscal_spans(version: ReportedVersion) -> list[FiscalSpan]:
    timeline = version.timeline
    rows = version.rows(
        f"""
        SELECT fiscal_year, {_QUARTER}, bool_and(is_complete) AS is_complete
        FROM {{forecast_totals}} GROUP BY fiscal_year, fiscal_quarter
        ORDER BY fiscal_year, fiscal_quarter NULLS LAST
        """
    )
    compared = range(timeline.first_compared, timeline.horizon + 1)
    quarters = {step: timeline.fiscal_quarter(step) for step in compared}

    def span(year: int, quarter: int, is_complete: bool) -> FiscalSpan:
        wanted = {(year, one) for one in ([quarter] if quarter else range(1, 5))}
        steps = [step for step in compared if quarters[step] in wanted]
        return FiscalSpan(year, quarter, timeline.fiscal_label(year, quarter), is_complete, steps)

    return [span(*row.values()) for row in rows]


def fiscal_totals(
    selection: Selection, points: Frame, spans: Sequence[FiscalSpan]
) -> list[list[dict[str, Any]]]:
    """For each node, its figures in each of `spans`."""
    if not spans:
        return [[] for _ in selection.nodes]
    totals, pairs = _totals(selection), _against_last_year(selection, points, spans)
    return [
        [_figures(selection.version, span, totals[place], pairs[place]) for span in spans]
        for place in range(len(selection.nodes))
    ]


def _figures(
    version: ReportedVersion, span: FiscalSpan, totals: Sequence[Row], pairs: Sequence[Row]
) -> dict[str, Any]:
    def is_in_span(row: Row) -> bool:
        return (row["fiscal_year"], row["quarter"]) == (span.year, span.quarter)

    by_version = {row["agent_version"]: row for row in filter(is_in_span, totals)}
    if not (own := by_version.get(version.version)):
        return {}
    pair = next(filter(is_in_span, pairs), None)
    labelled = (by_version.get(run.agent_version) for _, run in version.labelled)
    figures = {
        "actual": own["actual"] or None,
        "total": own["total"],
        **{name: own[name] for name in ("forecast", "low", "high") if span.is_ahead},
        "budget": own["budget"],
        # Neither may be cut short, since a part would pass for the whole.
        "lastYear": [pair["compared"], pair["last_year"]]
        if pair and pair["steps"] == len(span.steps)
        else None,
        "labelled": [
            row["total"] if row and row["last_date"] == own["last_date"] else None
            for row in labelled
        ],
    }
    return {name: value for name, value in figures.items() if value not in (None, [])}


def _totals(selection: Selection) -> dict[int, list[Row]]:
    """A node's own rows of `forecast_totals` where it has them, and otherwise its combos' sums."""
    version, interval = selection.version, INTERVALS[0]
    versions = {version.version, *(run.agent_version for _, run in version.labelled)}
    amounts = (f"coalesce(own.{x}, means.{x}, summed.{x}) AS {x}" for x in _AMOUNTS)
    lone = "CASE WHEN count(*) = 1 THEN min({}) END"
    return selection.by_place(
        f"""
        WITH totals AS (
            SELECT agent_version, combo, is_leaf, fiscal_year, {_QUARTER}, last_date, actual,
                forecast, total, {interval.low} AS low, {interval.high} AS high, budget_amount
            FROM {{stored}} WHERE agent_version IN ({", ".join(map(str, sorted(versions)))})
        ), summed AS (
            SELECT place, agent_version, {_SPAN}, max(last_date) AS last_date,
                sum(actual) AS actual, sum(forecast) AS forecast, sum(total) AS total,
                {lone.format("low")} AS low, {lone.format("high")} AS high,
                CASE WHEN bool_and(budget_amount IS NOT NULL OR total = 0)
                    THEN sum(budget_amount) END AS budget_amount
            FROM totals JOIN {{members}} USING (combo) WHERE is_leaf
            GROUP BY place, agent_version, {_SPAN}
        ), own AS (SELECT * FROM totals JOIN {{chosen}} USING (combo))
        SELECT place, agent_version, {_SPAN}, summed.last_date, {", ".join(amounts)},
            coalesce(own.low, summed.low) AS low, coalesce(own.high, summed.high) AS high,
            CASE WHEN own.combo IS NULL AND means.combo IS NULL THEN summed.budget_amount
                ELSE own.budget_amount END AS budget
        FROM summed LEFT JOIN own USING (place, agent_version, {_SPAN})
            LEFT JOIN (SELECT * FROM {{means}} JOIN {{chosen}} USING (combo)) AS means
            USING (place, agent_version, {_SPAN})
        """,
        stored=version.read_all(FORECAST_TOTALS),
        means=_totals_of_rates(version),
    )


def _totals_of_rates(version: ReportedVersion) -> Frame:
    """From their combos' rows, for a project with no hierarchy to hold them."""
    has_any = version.layout.measures.has_rates and len(version.levels) > 1
    columns = ", ".join(["agent_version", "fiscal_year", *_AMOUNTS])
    leaves = version.sql(
        f"""
        SELECT combo, {version.renamed_keys}, {columns}, {_QUARTER}
        FROM {{stored}} WHERE is_leaf AND {has_any}
        """,
        stored=version.read_all(FORECAST_TOTALS),
    )
    if not has_any:
        return leaves
    by = ["agent_version", "fiscal_year", "quarter"]
    totals = version.totaller.totals(leaves, _AMOUNTS, version.levels[:-1], by)
    query = f"SELECT {version.node_name} AS combo, {columns}, quarter FROM {{given}}"
    return version.sql(f"{query} WHERE _kind = 'rate'", given=version.totaller.with_kinds(totals))


def _against_last_year(
    selection: Selection, points: Frame, spans: Sequence[FiscalSpan]
) -> dict[int, list[Row]]:
    steps = [
        {"step": step, "fiscal_year": span.year, "quarter": span.quarter}
        for span in spans
        for step in span.steps
    ]
    version, sides, by = selection.version, ["compared", "last_year"], ["fiscal_year", "quarter"]
    query = "SELECT * FROM {points} JOIN {spans} USING (step)"
    spanned = version.sql(query, points=points, spans=pa.Table.from_pylist(steps))
    keys = ", ".join(version.keys)
    pairs = version.sql(
        f"""
        SELECT place, {keys}, {_SPAN}, sum(compared) AS compared, sum(last_year) AS last_year,
            count(last_year) AS steps
        FROM {{spanned}} JOIN {{chosen}} USING (combo) GROUP BY place, {keys}, {_SPAN}
        """,
        spanned=spanned,
        chosen=selection.chosen,
    )
    if version.layout.measures:
        by_kind = version.totaller.totals(spanned, sides, version.levels[-1:], by, "step")
        pairs = version.totaller.merged(pairs, by_kind, sides, by)
    return selection.by_place("SELECT * FROM {pairs} WHERE place IS NOT NULL", pairs=pairs)
