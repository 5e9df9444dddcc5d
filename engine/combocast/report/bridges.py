"""Why each node's fiscal years changed, since the last close and since each labelled version."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from combocast.project.runs import Run
from combocast.report.selection import Selection
from combocast.report.timeline import Timeline
from combocast.report.version import ReportedVersion, Row
from combocast.runtime import Frame
from combocast.tables.comparing import PARTS, PRICE_PARTS

# Rows like those of the table `bridge`, to the reported version from another, or from last year.
BridgeFrom = Callable[[Run | None], Frame]

_PART_NAMES = {
    "restated": "Restated history",
    "actuals": "Actuals against forecast",
    "no_actual": "Forecast with no actual",
    "new_series": "Combos that came",
    "lost_series": "Combos that went",
}
PART_NAMES = [_PART_NAMES.get(part, part.capitalize()) for part in PARTS]


@dataclass(frozen=True)
class Bridge:
    start: int  # the version that it starts from, or 0
    name: str  # of that version
    rows: Frame


def bridges_to(version: ReportedVersion, bridge_from: BridgeFrom) -> list[Bridge]:
    runs = [version.comparable, *(run for _, run in version.labelled)]
    starts = {run.agent_version: run for run in runs if run}
    bridges = [
        Bridge(number, version.labels.get(number, f"Version {number}"), bridge_from(run))
        for number, run in starts.items()
    ]
    if version.layout.measures.volumes:  # for price, volume and mix alone
        bridges.append(Bridge(0, "Last year", bridge_from(None)))
    return bridges


def bridged_rows(selection: Selection, bridges: Sequence[Bridge]) -> dict[int, list[Row]]:
    """By node. `nth` and `start` say which bridge a row belongs to.

    Quarters are shown only beside a labelled version.
    """
    labelled = {run.agent_version for _, run in selection.version.labelled}
    found: dict[int, list[Row]] = defaultdict(list)
    for nth, bridge in enumerate(bridges):
        query = f"""
            SELECT *, {nth} AS nth, {bridge.start} AS `start`
            FROM {{given}} JOIN {{chosen}} USING (combo)
            WHERE (period = 'year' OR {bridge.start in labelled})
                AND (price IS NOT NULL OR {bridge.start > 0}) ORDER BY place, fiscal_year
        """
        for place, rows in selection.by_place(query, given=bridge.rows).items():
            found[place] += rows
    return found


def bridged_years(rows: Sequence[Row], timeline: Timeline) -> list[dict[str, Any]]:
    """`parts` follows `PART_NAMES`."""
    return [_year(row, timeline) for row in rows if row["period"] == "year"]


def _year(row: Row, timeline: Timeline) -> dict[str, Any]:
    name = timeline.fiscal_label(row["fiscal_year"], None)
    if not row["is_complete"]:
        name += f", to {timeline.label(timeline.step_of(str(row['last_date'])))}"
    ends = row["total_before"], row["total_after"]
    parts = {"parts": [row[part] for part in PARTS]} if row["start"] else {}
    prices = {} if row["price"] is None else {"prices": [row[part] for part in PRICE_PARTS]}
    return {"nth": row["nth"], "name": name, "ends": ends, **parts, **prices}
