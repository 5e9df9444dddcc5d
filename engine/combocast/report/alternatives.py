"""Other forecasts of the same periods: those of labelled versions, and of scenarios."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from combocast.report.lines import Chart
from combocast.report.selection import Selection
from combocast.report.version import ReportedVersion, Row
from combocast.runtime import Frame
from combocast.tables.scenarios import SCENARIO_FORECASTS

MOST_SCENARIOS = 6


@dataclass(frozen=True)
class Alternative:
    name: str
    forecasts: Frame
    is_scenario: bool


def scenario_names(version: ReportedVersion) -> list[str]:
    if not version.has(SCENARIO_FORECASTS):
        return []
    rows = version.rows("SELECT DISTINCT scenario FROM {scenario_forecasts} ORDER BY scenario")
    return [row["scenario"] for row in rows]


def alternatives_of(version: ReportedVersion, scenarios: Sequence[str]) -> list[Alternative]:
    query = "SELECT * FROM {scenario_forecasts} JOIN {named} USING (scenario)"
    imagined = [
        Alternative(name, version.sql(query, named=pa.table({"scenario": [name]})), True)
        for name in scenarios[:MOST_SCENARIOS]
    ]
    labelled = [
        Alternative(label, version.forecasts_of(run), False) for label, run in version.labelled
    ]
    return [*imagined, *labelled]


def alternative_rows(
    selection: Selection, alternatives: Sequence[Alternative]
) -> dict[int, list[Row]]:
    """By node, alternative and step ahead: both sums, over the combos that both forecast."""
    if not alternatives:
        return {}
    frames = {f"other{at}": one.forecasts for at, one in enumerate(alternatives)}
    others = " UNION ALL ".join(
        f"SELECT {at} AS nth, combo, `date`, forecast AS theirs FROM {{{name}}}"
        for at, name in enumerate(frames)
    )
    return selection.by_place(
        f"""
        SELECT place, nth, step, sum(theirs) AS value, sum(ours) AS ours
        FROM ({others}) AS other JOIN {{days}} USING (`date`)
            JOIN (SELECT combo, horizon AS step, forecast AS ours FROM {{forecasts}}) AS own
                USING (combo, step)
            JOIN {{members}} USING (combo)
        GROUP BY place, nth, step ORDER BY place, nth, step
        """,
        days=selection.version.days,
        **frames,
    )


def compared_with(rows: Sequence[Row], chart: Chart, outlook: range) -> list[dict[str, Any]]:
    """Each alternative's line, and the sums over the outlook. `nth` says which it is."""
    compared = []
    for nth in sorted({row["nth"] for row in rows}):
        steps = [row for row in rows if row["nth"] == nth]
        if within := [row for row in steps if row["step"] in outlook]:
            theirs, ours = (sum(row[side] for row in within) for side in ("value", "ours"))
            span = within[0]["step"], within[-1]["step"]
            line = chart.line_of(steps)
            compared.append({"nth": nth, "span": span, "sums": (theirs, ours), "line": line})
    return compared
