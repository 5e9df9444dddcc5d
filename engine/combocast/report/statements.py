"""What people and the LLM have stated: events, overrides, and proposals that await approval."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, isclose
from operator import itemgetter
from statistics import fmean
from typing import Literal

from combocast.core.series import Keys
from combocast.inputs.combos import keys_named
from combocast.project.version import Version
from combocast.report.timeline import Timeline
from combocast.report.version import ReportedVersion, Row, as_rows
from combocast.report.wording import (
    amount,
    component,
    label_of,
    shortened,
    signed_amount,
    signed_percent,
    typed,
)
from combocast.runtime import Frame
from combocast.tables.events import EVENTS
from combocast.tables.hierarchy import OVERRIDES
from combocast.tables.notes import PROPOSED_EVENTS
from combocast.tables.table import Table

MOST_OF_A_KIND = 1_000
_LONGEST_TEXT = 400
_FAILURES = {
    "conflict": "it conflicts with another",
    "no_forecast": "there is no forecast",
    "overruled": "a value takes its place",
    "repeated": "another row says the same",
}
_ACTIONS = {"amend": "Amend the stated event to:", "withdraw": "Withdraw the stated event:"}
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
    last: int
    when: str
    what: str
    reason: str
    source: str
    name: str  # of its node


@dataclass(frozen=True)
class Statements:
    listed: list[Statement]  # in order of time
    counts: dict[Kind, int]  # of rows, whether listed or not
    overrides_applied: int

    @property
    def left_out(self) -> int:
        return sum(max(count - MOST_OF_A_KIND, 0) for count in self.counts.values())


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
    largest = "abs(`change`) DESC NULLS LAST, combo, `date`, reason, override"
    found: dict[Kind, list[Row]] = {
        "event": _first_rows(version, EVENTS, events, latest),
        "override": _first_rows(version, OVERRIDES, overrides, largest),
        "proposal": _first_rows(version, PROPOSED_EVENTS, proposals, latest),
    }
    timeline = version.timeline
    listed = [
        *(_event("event", row, timeline) for row in found["event"]),
        *(_override(run, timeline) for run in _runs(found["override"], timeline)),
        *(_event("proposal", row, timeline) for row in found["proposal"]),
    ]
    return Statements(
        sorted(listed, key=lambda one: one.step),
        {kind: rows[0]["_peers"] if rows else 0 for kind, rows in found.items()},
        found["override"][0]["_applied"] if found["override"] else 0,
    )


def overrides_by_statement(version: Version, rows: Frame) -> list[Row]:
    """Of rows of the table `overrides`, largest first. `added` is None where it has no sum."""
    stated = "override, combo, `value`, `percent`, adjustment, period, reason, status"
    found = version.query(
        f"""
        SELECT {stated}, min(`date`) AS first_date, max(`date`) AS last_date,
            count(*) AS periods, sum(`change`) AS added
        FROM {{given}} WHERE status <> 'expired'
        GROUP BY {stated} ORDER BY abs(added) DESC NULLS LAST, {stated}
        """,
        given=rows,
    )
    records = as_rows(found)
    for row in records:
        kind = version.layout.measures.of(keys := keys_named(row["combo"])).kind
        if (kind != "flow" and row["periods"] > 1) or (kind == "rate" and None in keys):
            row["added"] = None
    return records


def _first_rows(version: ReportedVersion, table: Table, rows: str, order: str) -> list[Row]:
    query = f"SELECT *, count(*) OVER () AS _peers FROM {rows} ORDER BY {order}"
    return version.rows(f"{query} LIMIT {MOST_OF_A_KIND}") if version.has(table) else []


def _event(kind: Kind, row: Row, timeline: Timeline) -> Statement:
    first = timeline.step_of(str(row["start_date"]))
    last = timeline.step_of(str(row["end_date"])) if row["end_date"] else None
    when = f"From {timeline.label(first)}" if last is None else timeline.span(first, last)
    what = " ".join([component(row["kind"]), *_sizes(row, timeline)])
    what = f"{_ACTIONS[row['action']]} {what}" if row.get("action") in _ACTIONS else what
    reason = shortened(row["reason"] or "", _LONGEST_TEXT)
    steps = first, timeline.horizon if last is None else last
    return Statement(
        kind, keys_named(row["combo"]), *steps, when, what, reason, _source(row), row["combo"]
    )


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
    note = f"the note in {shortened(row['source'])}" if row["source"] else "a note"
    if row.get("action") == "withdraw":
        return f"The LLM, from {note}"
    if not row["quote"]:
        return "The LLM, from the figures alone"
    return f"The LLM, from {note}: “{shortened(row['quote'], _LONGEST_TEXT)}”"


def _runs(rows: Sequence[Row], timeline: Timeline) -> list[list[Row]]:
    """An override that holds for several periods has a row for each, and is told once."""
    runs: list[list[Row]] = []
    awaiting: dict[tuple[object, ...], list[Row]] = {}
    for row in sorted(rows, key=itemgetter("date")):
        step = timeline.step_of(str(row["date"]))
        subject = row["combo"], row["reason"], row["status"], row["period"], typed(row)
        if not (run := awaiting.pop((step, *subject), [])):
            runs.append(run)
        run.append(row | {"step": step})
        awaiting[step + 1, *subject] = run
    return runs


def _override(run: Sequence[Row], timeline: Timeline) -> Statement:
    row, steps = run[0], (run[0]["step"], run[-1]["step"])
    keys, what = keys_named(row["combo"]), f"Overridden {typed(row)}"
    if row["status"] != "applied":
        what = f"Override {typed(row)} not applied: {_FAILURES[row['status']]}"
    elif None not in keys or timeline.layout.measures.of(keys).kind != "rate":
        added, before = (fmean(x[name] for x in run) for name in ("change", "model_forecast"))
        each = f" on average per {timeline.layout.date_type}" if len(run) > 1 else ""
        is_as_typed = len(run) == 1 and isclose(added, row["adjustment"] or inf)
        what += f": {signed_amount(added)}{each}" * (not is_as_typed)
        what += f", on the model’s {amount(before)}"
    when, source = row["period"] or timeline.span(*steps), "Set by hand in the overrides file"
    reason = shortened(row["reason"] or "", _LONGEST_TEXT)
    return Statement("override", keys, *steps, when, what, reason, source, row["combo"])
