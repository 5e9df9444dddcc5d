"""What people and the LLM have stated: events, overrides, and proposals that await approval."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from combocast.core.series import Keys
from combocast.inputs.combos import keys_named
from combocast.report.timeline import Timeline
from combocast.report.version import ReportedVersion, Row
from combocast.report.wording import (
    amount,
    component,
    label_of,
    shortened,
    signed_amount,
    signed_percent,
)
from combocast.tables.events import EVENTS
from combocast.tables.hierarchy import OVERRIDES
from combocast.tables.notes import PROPOSED_EVENTS
from combocast.tables.table import Table

MOST_OF_A_KIND = 1_000
_LONGEST_TEXT = 400
_FAILURES = {"conflict": "it conflicts with another", "no_forecast": "there is no forecast"}
_NOTE_SOURCES = """
    SELECT proposal, min(source) AS source FROM {proposed_events}
    JOIN (SELECT note, source FROM {notes}) AS written USING (note) GROUP BY proposal
"""

Kind = Literal["event", "override", "proposal"]


@dataclass(frozen=True)
class Statement:
    kind: Kind
    keys: Keys
    step: int
    when: str
    what: str
    reason: str
    source: str


@dataclass(frozen=True)
class Statements:
    listed: list[Statement]  # in order of time
    counts: dict[Kind, int]  # whether listed or not
    overrides_applied: int

    @property
    def left_out(self) -> int:
        return sum(self.counts.values()) - len(self.listed)


def statements_of(version: ReportedVersion) -> Statements:
    """Of each kind, the latest events or the largest overrides."""
    latest = "start_date DESC, combo, kind, reason, percent, amount"
    events = f"{{events}} LEFT JOIN ({_NOTE_SOURCES}) AS sources USING (proposal)"
    proposals = (
        f"{{proposed_events}} LEFT JOIN ({_NOTE_SOURCES}) AS sources USING (proposal) "
        "WHERE status = 'proposed'"
    )
    overrides = """(
        SELECT *, count(CASE WHEN status = 'applied' THEN 1 END) OVER () AS _applied
        FROM {overrides} WHERE status NOT IN ('expired', 'beyond_horizon')
    ) AS in_horizon"""
    largest = "abs(forecast - model_forecast) DESC NULLS LAST, combo, `date`, reason"
    found: dict[Kind, list[Row]] = {
        "event": _first_rows(version, EVENTS, events, latest),
        "override": _first_rows(version, OVERRIDES, overrides, largest),
        "proposal": _first_rows(version, PROPOSED_EVENTS, proposals, latest),
    }
    listed = [
        _DESCRIBERS[kind](kind, row, version.timeline) for kind in found for row in found[kind]
    ]
    return Statements(
        sorted(listed, key=lambda one: one.step),
        {kind: rows[0]["_peers"] if rows else 0 for kind, rows in found.items()},
        found["override"][0]["_applied"] if found["override"] else 0,
    )


def _first_rows(version: ReportedVersion, table: Table, rows: str, order: str) -> list[Row]:
    query = f"SELECT *, count(*) OVER () AS _peers FROM {rows} ORDER BY {order}"
    return version.rows(f"{query} LIMIT {MOST_OF_A_KIND}") if version.has(table) else []


def _event(kind: Kind, row: Row, timeline: Timeline) -> Statement:
    first = timeline.step_of(str(row["start_date"]))
    last = timeline.step_of(str(row["end_date"])) if row["end_date"] else None
    when = f"From {timeline.label(first)}" if last is None else timeline.span(first, last)
    what = " ".join([component(row["kind"]), *_sizes(row, timeline)])
    reason = shortened(row["reason"] or "", _LONGEST_TEXT)
    return Statement(kind, keys_named(row["combo"]), first, when, what, reason, _source(row))


def _sizes(row: Row, timeline: Timeline) -> list[str]:
    sizes = []
    if row["percent"] is not None:
        is_share = row["kind"] in ("moved", "renamed", "launch")
        sizes.append(f"{row['percent']:g}%" if is_share else signed_percent(row["percent"] / 100))
    if row["amount"] is not None:
        sizes.append((amount if row["kind"] == "moved" else signed_amount)(row["amount"]))
    if row["moved_to"]:
        sizes.append(f"to {timeline.label(timeline.step_of(str(row['moved_to'])))}")
    if row["from_combo"]:
        link = "like" if row["kind"] == "launch" else "from"
        sizes.append(f"{link} {shortened(label_of(keys_named(row['from_combo'])))}")
    return sizes


def _source(row: Row) -> str:
    if not row["proposal"]:
        return "Stated in the events file"
    if not row["quote"]:
        return "The LLM, from the figures alone"
    note = f"the note in {shortened(row['source'])}" if row["source"] else "a note"
    return f"The LLM, from {note}: “{shortened(row['quote'], _LONGEST_TEXT)}”"


def _override(kind: Kind, row: Row, timeline: Timeline) -> Statement:
    step = timeline.step_of(str(row["date"]))
    if row["status"] == "applied":
        what = f"Overridden to {amount(row['forecast'])}, from the model’s "
        what += amount(row["model_forecast"])
    else:
        what = f"Override not applied: {_FAILURES.get(row['status'], row['status'])}"
    when, reason = row["period"] or timeline.label(step), row["reason"] or ""
    keys, source = keys_named(row["combo"]), "Set by hand in the overrides file"
    return Statement(kind, keys, step, when, what, shortened(reason, _LONGEST_TEXT), source)


_DESCRIBERS: dict[Kind, Callable[[Kind, Row, Timeline], Statement]] = {
    "event": _event,
    "override": _override,
    "proposal": _event,
}
