"""Show what became of each note and each proposal, in tables and in the job's summary."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd
import pyarrow as pa

from combocast.core.calendar import Calendar
from combocast.core.codec import decode
from combocast.core.notes import Proposal
from combocast.core.outcome import Decision
from combocast.inputs import combo_name
from combocast.inputs.wording import counted, quoted, some
from combocast.pipeline.batches import Block, map_combos
from combocast.pipeline.job import Job
from combocast.pipeline.notes.job_notes import JobNotes
from combocast.pipeline.results.fit_rows import steps_of
from combocast.runtime import Frame
from combocast.statements.event_placer import event_columns
from combocast.tables.notes import NOTES, PROPOSED_EVENTS, READINGS
from combocast.tables.results import TRANSCRIPTS

_NOUNS = {"add": "event", "amend": "amendment", "withdraw": "withdrawal"}


def write_note_tables(job: Job, job_notes: JobNotes) -> None:
    checker, withdrawals = job_notes.checker, job_notes.withdrawals

    def action(proposal: Proposal) -> dict[str, object]:
        if proposal in withdrawals:
            return {"action": "withdraw", "statement": checker.by_handle[proposal.id][0].id}
        if rows := checker.corrected_by(proposal):
            return {"action": "amend", "statement": rows[0].id}
        return {"action": "add"}

    proposals = [
        {"status": status, "objection": job_notes.refusals.get(one.id, one.objection) or None}
        | action(one)
        | _proposal(one, job.layout.calendar)
        for one, status in job_notes.statuses().items()
    ]
    for table, rows in ((PROPOSED_EVENTS, proposals), (NOTES, list(_notes(job_notes)))):
        job.write(table, pa.Table.from_pylist(rows, table.schema(job.layout)))


def _proposal(proposal: Proposal, calendar: Calendar) -> dict[str, object]:
    texts = {"from_combo": proposal.like, "quote": proposal.quote, "note": proposal.note}
    return {
        **event_columns(proposal.keys, proposal, True, calendar),
        **{name: text or None for name, text in texts.items()},
        "proposal": proposal.id,
        "reason": proposal.reason,
    }


def _notes(job_notes: JobNotes) -> Iterator[dict[str, object]]:
    remarks: dict[str, list[str]] = defaultdict(list)
    routes, unread = defaultdict(list), set(job_notes.unread)
    for reading in sorted(job_notes.readings, key=lambda one: one.combo or ""):
        for route in reading.routes:
            routes[route.note].append(combo_name(route.keys))
        for note_id in reading.notes:
            remarks[note_id] += [reading.remark, *(f"Refused: {one}" for one in reading.refused)]
    for note in job_notes.notes:
        yield {
            "note": note.id,
            "source": note.source,
            "combo": combo_name(note.keys),
            "written_on": note.written and note.written.isoformat(),
            "text": note.text,
            "is_read": note not in unread,
            "routed_to": ", ".join(routes[note.id]) or None,
            "remark": "\n".join(filter(None, dict.fromkeys(remarks[note.id]))) or None,
        }


def transcripts_of_notes(job: Job) -> Frame | None:
    if not (chats := job.count(READINGS, of="chat")):
        return None
    query = """
        SELECT coalesce(combo, chat) AS combo, chat, transcript FROM {_readings}
        WHERE chat IS NOT NULL
    """
    return map_combos(job.runtime, job.sql(query), _steps, TRANSCRIPTS.schema(), chats, job.layout)


def _steps(rows: pd.DataFrame) -> Iterator[Block]:
    for row in rows.itertuples():
        for step in steps_of(decode(Decision, row.transcript)):
            yield {**step, "combo": row.combo if "review" in row.chat else None, "chat": row.chat}


def note_lines(job: Job) -> dict[str, str]:
    """For the summary, by label."""
    if not (job.settings.llm_events and job.runtime.exists(NOTES.name)):
        return {}
    notes = job.query("SELECT count(*), count(CASE WHEN is_read THEN 1 END) FROM {notes}")
    tokens = job.query("SELECT coalesce(sum(tokens), 0) FROM {_readings} WHERE combo IS NULL")
    given, read = map(int, notes.iloc[0])
    cost = f"; the reader took {int(tokens.iat[0, 0]):,} tokens"
    reasons = job.query(
        """
        SELECT status, action, min(reason) AS reason, count(objection) > 0 AS has_objection
        FROM {proposed_events} GROUP BY status, action, proposal ORDER BY max(known_on) DESC, reason
        """
    )

    reasons.loc[reasons["has_objection"] & (reasons["status"] == "proposed"), "status"] = "waits"

    def listed(status: str, advice: str = "") -> str:
        groups = reasons[reasons["status"] == status].groupby("action")["reason"]
        parts = [
            f"{counted(len(named), _NOUNS[str(action)])} ({some(named.map(quoted))})"
            for action, named in groups
        ]
        return ", ".join(parts) + advice * bool(parts)

    return {
        "Notes": f"{read:,} of {given:,} read" + cost * (job.run.kind != "reconcile"),
        "LLM applied": listed("applied"),
        "LLM proposes": listed(
            "proposed", "; see the table proposed_events, and keep them with `combocast accept`"
        ),
        "LLM doubted": listed("waits", ", which an override may hold already; see proposed_events"),
        "LLM refused": listed("refused", "; proposed_events has the objections"),
    }
