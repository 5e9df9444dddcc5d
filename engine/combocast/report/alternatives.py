"""Other forecasts of the same periods: those of labelled versions, and of scenarios."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from combocast.core import tuning
from combocast.report.lines import Chart
from combocast.report.selection import Selection
from combocast.report.version import ReportedVersion, Row
from combocast.report.wording import component, shortened
from combocast.runtime import Frame
from combocast.tables.scenarios import SCENARIO_FORECASTS

MOST_SCENARIOS = 6
_MOST_STEPS = 6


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
    both = selection.version.sql(
        f"""
        SELECT * FROM ({others}) AS other JOIN {{days}} USING (`date`)
            JOIN (SELECT combo, horizon AS step, forecast AS ours FROM {{forecasts}}) AS own
                USING (combo, step)
        """,
        days=selection.version.days,
        **frames,
    )
    sums = selection.sums(both, ["nth", "step"], {"value": "theirs", "ours": "ours"})
    return selection.by_place("SELECT * FROM {sums} ORDER BY place, nth, step", sums=sums)


def changed_components(
    selection: Selection, alternatives: Sequence[Alternative]
) -> dict[int, list[Row]]:
    """By node, scenario and component: what it adds over the outlook, and in its last step."""
    named = [{"scenario": x.name, "nth": at} for at, x in enumerate(alternatives) if x.is_scenario]
    if not named:
        return {}
    last = selection.version.timeline.outlook
    changes = selection.version.sql(
        f"""
        SELECT nth, combo, component, step, sum(amount) AS added FROM (
            SELECT nth, combo, `date`, component, amount
            FROM {{scenario_components}} JOIN {{named}} USING (scenario)
            WHERE combo IN (SELECT combo FROM {{forecasts}})
            UNION ALL SELECT nth, combo, `date`, component, -amount
            FROM {{forecast_components}} CROSS JOIN {{named}}
        ) AS sides JOIN {{days}} USING (`date`) WHERE step <= {last}
        GROUP BY nth, combo, component, step
        HAVING abs(sum(amount)) > {tuning.DUST} * max(abs(amount))
        """,
        named=pa.Table.from_pylist(named),
        days=selection.version.days,
    )
    amounts = {"in_all": "added", "at_end": f"CASE WHEN step = {last} THEN added ELSE 0 END"}
    sums = selection.sums(changes, ["nth", "component"], amounts)
    return selection.by_place("SELECT * FROM {sums} ORDER BY place, nth, component", sums=sums)


def compared_with(
    rows: Sequence[Row], changes: Sequence[Row], chart: Chart, outlook: range
) -> list[dict[str, Any]]:
    """Each alternative's line, and the sums over the outlook. `nth` says which it is."""
    compared = []
    for nth in sorted({row["nth"] for row in rows}):
        steps = [row for row in rows if row["nth"] == nth]
        if within := [row for row in steps if row["step"] in outlook]:
            theirs, ours = (sum(row[side] for row in within) for side in ("value", "ours"))
            span = within[0]["step"], within[-1]["step"]
            line = chart.line_of(steps)
            own = {"nth": nth, "span": span, "sums": (theirs, ours), "line": line}
            parts = _steps([row for row in changes if row["nth"] == nth], outlook)
            compared.append(own | {"steps": parts} if parts else own)
    return compared


def _steps(changes: Sequence[Row], outlook: range) -> list[tuple[str, float]]:
    """From the forecast to a scenario, largest first."""
    total = "in_all" if outlook.start == 1 else "at_end"
    steps = [(shortened(component(row["component"])), row[total]) for row in changes]
    steps.sort(key=lambda step: -abs(step[1]))
    rest = sum(size for _, size in steps[_MOST_STEPS:])
    return [step for step in [*steps[:_MOST_STEPS], ("Other effects", rest)] if step[1]]
