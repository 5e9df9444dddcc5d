"""Review the combos that have new notes or a surprise, those with the most to gain first.

The driver holds these chats, a wave at a time. They fit nothing, and workers may have no network.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pyarrow as pa

from combocast.agent.notes.chat import ChatResult
from combocast.agent.notes.reader import in_batches
from combocast.agent.notes.review import MOST_CHARACTERS, MOST_NOTES, Review, surprise_in
from combocast.core.codec import decode
from combocast.core.notes import Note
from combocast.core.outcome import Outcome
from combocast.core.series import Combo
from combocast.inputs.placed_events import share_a_leaf
from combocast.inputs.wording import counted, some, warn
from combocast.pipeline.batches import Block
from combocast.pipeline.fitting.search import search_tokens
from combocast.pipeline.job import Job
from combocast.pipeline.notes.job_notes import TOKENS_PER_CHAT, JobNotes
from combocast.pipeline.notes.note_tables import write_note_tables
from combocast.pipeline.notes.reading import warn_of_refusals
from combocast.pipeline.notes.revision import compare_without_llm, revise
from combocast.pipeline.rows import ComboResult, derive
from combocast.project.readings import reading_rows, readings_of
from combocast.project.runs import earlier_runs
from combocast.tables.notes import READINGS
from combocast.tables.table import NUMBER, TEXT

_SURPRISES = pa.schema({"combo": TEXT, "surprise": NUMBER})
_MOST_SURPRISES = 1000
_WAVE_PER_CHAT = 25


def review_stage(job: Job, job_notes: JobNotes) -> None:
    if job_notes.endpoint is None:
        return
    _hold_reviews(job, job_notes)
    job_notes = job_notes.with_readings(readings_of(job))
    if unread := job_notes.unread:
        warn(
            f"The next job will read what this one could not: {some([x.source for x in unread])}. "
            "If the token_budget was spent, raise it."
        )
    _, events = job_notes.placed
    reviews = readings_of(job, "chat = 'review'")
    if job.settings.llm_events == "apply" and any(x.proposals or x.withdrawn for x in reviews):
        revise(job, events)
    compare_without_llm(job, events)
    write_note_tables(job, job_notes)


def _hold_reviews(job: Job, job_notes: JobNotes) -> None:
    assert job_notes.endpoint
    if not (waiting := _due(job, job_notes)):
        return
    at_once, budget = job_notes.endpoint.llm.max_concurrency, job.settings.token_budget
    spent = job.query("SELECT coalesce(sum(tokens), 0) FROM {_readings}").iat[0, 0]
    left = float("inf") if budget is None else budget - search_tokens(job) - int(spent)
    job.progress.stage("Reviewing", len(waiting))
    while waiting and left > 0:
        size = int(min(_WAVE_PER_CHAT * at_once, max(left / TOKENS_PER_CHAT, 1)))
        wave, waiting = waiting[:size], waiting[size:]
        with ThreadPoolExecutor(at_once) as pool:
            held = list(pool.map(Review.hold, _reviews(job, job_notes, wave)))
        job.append(READINGS, reading_rows({"review": held}))
        job.progress.advance(len(wave))
        left -= sum(one.tokens for one in held)
        warn_of_refusals(held)
        if _warn_of_failures(held) and len(held) > 1:
            return


def _warn_of_failures(held: Sequence[ChatResult]) -> bool:
    """Whether the provider seems to be down."""
    if failed := [one for one in held if one.trouble]:
        warn(f"The LLM did not finish {counted(len(failed), 'review')}: {failed[0].trouble}")
    return all(one.is_outage for one in held)


def _due(job: Job, job_notes: JobNotes) -> list[str]:
    noted = pa.table({"combo": pa.array(job_notes.for_reviews, TEXT)})
    since = _reviewed_until(job)
    assert job_notes.endpoint
    has_news = job_notes.endpoint.llm.send_values and since < job.layout.end
    surprises = (
        derive(job, partial(_surprise, since), _SURPRISES, "is_leaf")
        if has_news
        else _SURPRISES.empty_table()
    )
    due = job.query(
        f"""
        SELECT combo FROM (
            SELECT combo, true AS has_notes, stake AS gain
            FROM {{_series}} JOIN {{noted}} USING (combo)
            UNION ALL SELECT * FROM (
                SELECT combo, false, surprise FROM {{surprises}}
                ORDER BY surprise DESC, combo LIMIT {_MOST_SURPRISES}
            ) AS largest
        ) AS reasons
        WHERE combo NOT IN (SELECT combo FROM {{_readings}} WHERE chat = 'review')
        ORDER BY has_notes DESC, gain DESC, combo
        """,
        noted=noted,
        surprises=surprises,
    )
    return list(dict.fromkeys(due["combo"]))


def _reviewed_until(job: Job) -> int:
    earlier = earlier_runs(job.runtime, job.run)[-1:] if job.run.follows else []
    ends = [
        run.read_layout().end
        for run in earlier
        if run.read_settings()["llm_events"] and run.has_same_subject(job.run)
    ]
    return ends[0] if ends else job.layout.end - job.layout.frequency.spans.patience


def _surprise(since: int, result: ComboResult) -> Iterator[Block]:
    if surprise := surprise_in(result.combo.series, result.outcome, since):
        yield {"surprise": surprise}


def _reviews(job: Job, job_notes: JobNotes, wave: Sequence[str]) -> Iterator[Review]:
    query = """
        SELECT series, outcome FROM {_series} JOIN {_outcomes} USING (combo)
        JOIN {wave} USING (combo) ORDER BY combo
    """
    rows = job.query(query, wave=pa.table({"combo": wave}))
    context, known, earlier = job_notes.context(), job_notes.known, _read_before(job_notes)
    for series, outcome in rows.itertuples(index=False):
        combo = decode(Combo, series)
        due = job_notes.for_reviews.get(combo.name, [])
        notes = next(in_batches(due, MOST_NOTES, MOST_CHARACTERS), [])
        own = [one for one in known if share_a_leaf(one.keys, combo.stored_labels)]
        yield Review(context, combo, decode(Outcome, outcome), notes, earlier[combo.name], own)


def _read_before(job_notes: JobNotes) -> dict[str | None, list[Note]]:
    readers, notes = defaultdict(list), defaultdict(list)
    for reading in job_notes.readings:
        for note_id in reading.notes:
            readers[note_id].append(reading.combo)
    for note in job_notes.notes:
        for combo in readers[note.id]:
            notes[combo].append(note)
    return notes
