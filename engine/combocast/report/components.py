"""What each node's forecast is made of: a baseline, and the amounts that are added to it."""

from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from combocast.report.lines import Chart
from combocast.report.selection import Selection
from combocast.report.version import Row
from combocast.report.wording import component, shortened
from combocast.tables.results import FORECAST_COMPONENTS

_MOST_EFFECTS = 6
_FIRST, _LAST = "baseline", ("review", "reconciliation", "overrides")


def component_rows(selection: Selection) -> dict[int, list[Row]]:
    """By node, in the order in which they act. The smallest effects share the name null."""
    version = selection.version
    if not version.has(FORECAST_COMPONENTS):
        return {}
    stages = " ".join(f"WHEN '{name}' THEN {at}" for at, name in enumerate(_LAST, 2))
    rows = version.sql(
        "SELECT * FROM {forecast_components} JOIN {days} USING (`date`)", days=version.days
    )
    return selection.by_place(
        f"""
        WITH sized AS (
            SELECT *, CASE component WHEN '{_FIRST}' THEN 0 {stages} ELSE 1 END AS stage,
                sum(abs(value)) OVER (PARTITION BY place, component) AS size,
                min(component) OVER node <> max(component) OVER node AS has_several
            FROM {{sums}} WINDOW node AS (PARTITION BY place)
        ), ranked AS (
            SELECT *, dense_rank() OVER (PARTITION BY place, stage ORDER BY size DESC, component)
                AS nth FROM sized WHERE has_several
        ), named AS (
            SELECT place, stage, least(nth, {_MOST_EFFECTS + 1}) AS nth, step, value,
                CASE WHEN nth <= {_MOST_EFFECTS} THEN component END AS name FROM ranked
        )
        SELECT place, name, step, sum(value) AS value FROM named
        GROUP BY place, stage, nth, name, step ORDER BY place, stage, nth, step
        """,
        sums=selection.sums(rows, ["component", "step"], {"value": "amount"}),
    )


def components_of(rows: Sequence[Row], chart: Chart, outlook: range) -> list[dict[str, Any]]:
    """Each with its line, and its sum over the outlook. Empty if the baseline is all there is."""
    components = []
    for name, group in groupby(rows, itemgetter("name")):
        steps = list(group)
        line = chart.line_of(steps)
        if line and (name == _FIRST or any(line[1])):
            total = sum(row["value"] for row in steps if row["step"] in outlook)
            title = shortened(component(name)) if name else "Other effects"
            components.append({"name": title, "total": total, "line": line})
    return components if len(components) > 1 and outlook else []
