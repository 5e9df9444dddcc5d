"""The data inside the page, as lines of JSON that stay within a size."""

from collections.abc import Iterable, Iterator
from typing import Any

from pydantic_core import to_json

from combocast.report.assumptions import assumptions_of
from combocast.report.bridges import PART_NAMES
from combocast.report.details import details_of
from combocast.report.lines import shown
from combocast.report.nodes import Node
from combocast.report.overview import Overview
from combocast.report.points import Points
from combocast.report.quantiles import shown_quantiles
from combocast.report.selection import Selection

LIST_BYTES = 5_000_000
DETAIL_BYTES = 8_000_000
_MOST_POINTS = 300_000  # of charts, to collect: about what DETAIL_BYTES can hold
_FIRST_FLAGGED = 100
_LONGEST_NOTE = 400


def listing_of(overview: Overview) -> list[str]:
    entries = (shown(_entry(overview, node)) for node in overview.nodes)
    return list(_within(LIST_BYTES, entries))


def details_by_name(overview: Overview, points: Points) -> dict[str, str]:
    """By name: the total, the combos that most need attention, then all others by size."""
    by_size = sorted(overview.nodes, key=lambda node: -node.size)
    wanted = {
        one.name: one for one in [overview.total, *overview.flagged[:_FIRST_FLAGGED], *by_size]
    }
    timeline = overview.version.timeline
    lines_ahead = len(overview.alternatives) + len(shown_quantiles(overview.version))
    room = _MOST_POINTS // (len(timeline.steps) + timeline.horizon * lines_ahead)
    selection = Selection(overview.version, list(wanted.values())[: max(room, 1)])
    details = _within(DETAIL_BYTES, details_of(overview, points, selection))
    return dict(zip(wanted, details, strict=False))


def context_of(overview: Overview) -> str:
    version = overview.version
    timeline, layout = version.timeline, version.layout
    spans = [
        {"label": one.label, "isYear": not one.quarter, "isCut": not one.is_complete}
        for one in overview.spans
    ]
    return _encoded(
        {
            "keys": [key.name for key in layout.labels],
            "givenBy": [None] * len(layout.keys) + list(layout.given_by),
            "levels": [level for level in version.levels if level],
            "unit": layout.date_type,
            "outlook": timeline.span(1, timeline.outlook),
            "firstStep": timeline.steps.start,
            "labels": [timeline.label(step) for step in timeline.steps],
            "spans": spans,
            "isFiscal": not layout.fiscal.is_calendar_year,
            "previous": version.comparable and version.comparable.agent_version,
            "labelled": [label for label, _ in version.labelled],
            "bridges": [one.name for one in overview.bridges],
            "bridgeParts": PART_NAMES,
            "alternatives": [(one.name, one.is_scenario) for one in overview.alternatives],
            "assumptions": assumptions_of(version, overview.alternatives),
            "quantiles": shown_quantiles(version),
            "quantilesAsked": len(version.settings["quantiles"]),
            "statements": shown([vars(one) for one in overview.statements.listed]),
        }
    )


def _entry(overview: Overview, node: Node) -> dict[str, Any]:
    kind = overview.version.layout.measures.of(node.keys).kind
    flagged = overview.attention.flagged.get(node.name)
    accuracy, status = node.accuracy, node.choice["status"]
    entry = {
        "name": node.name,
        "keys": node.keys,
        "measure": None if kind == "flow" else kind,
        "combos": None if node.is_leaf else node.combos,
        "leftOut": None if node.is_leaf else node.skipped or None,
        "forecast": node.forecast,
        "change": node.on_last_year and node.on_last_year.change,
        "revision": node.on_previous and node.on_previous.change,
        "miss": node.since_previous and node.since_previous.change,
        "error": accuracy and accuracy.error,
        "naive": accuracy and accuracy.naive_error,
        "searched": accuracy and (not accuracy.is_holdout or None),
        "dormant": node.is_dormant or None,
        "model": node.choice["best_model"],
        "note": (node.choice["reason"] or "")[:_LONGEST_NOTE] if status == "ok" else None,
        "concerns": flagged and [[title, text[:_LONGEST_NOTE]] for title, text in flagged.concerns],
    }
    return {name: value for name, value in entry.items() if value not in (None, "")}


def _within(budget: int, records: Iterable[dict[str, Any]]) -> Iterator[str]:
    for line in map(_encoded, records):
        budget -= len(line.encode()) + 1
        if budget < 0:
            return
        yield line


def _encoded(record: dict[str, Any]) -> str:
    """Safe inside a script element."""
    text = to_json(record).decode()
    for mark in "<>&'":
        text = text.replace(mark, f"\\u{ord(mark):04x}")
    return text
