"""Read the notes that belong to no one series. A rename changes the input, so this comes first."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from combocast.agent.notes.chat import ChatResult
from combocast.agent.notes.reader import Reader, in_batches
from combocast.core.notes import Reading, carried_on
from combocast.inputs import combo_name
from combocast.inputs.combos import keys_named
from combocast.inputs.wording import counted, quoted, some, warn
from combocast.llm.chat import connect
from combocast.pipeline.earlier import renames_by_version
from combocast.pipeline.job import Job
from combocast.pipeline.notes.job_notes import JobNotes
from combocast.pipeline.progress import Progress
from combocast.project.readings import (
    clear_set_aside,
    reading_rows,
    readings_of,
    recalled,
    set_aside,
    those_set_aside,
)
from combocast.project.request import Request, matching_run
from combocast.project.runs import Run
from combocast.project.version import Version
from combocast.runtime import Runtime
from combocast.statements.renames import Router
from combocast.tables.notes import READINGS
from combocast.tables.work import SERIES

_MOST_FAILURES = 3  # in a row, after which the provider is taken to be down


def read_up(
    runtime: Runtime, job_notes: JobNotes, request: Request, follows: Run | None, progress: Progress
) -> JobNotes:
    """A version that is being resumed keeps to what it had read."""
    settings, run = request.settings, matching_run(runtime, request)
    if settings.llm and settings.llm_events:
        endpoint = connect(settings.llm)
        endpoint.check(tools=Reader.tool_specs(settings.llm.send_values))
        job_notes = replace(job_notes, endpoint=endpoint)
    if run and not run.is_complete and (begun := Version(runtime, run)).count(SERIES):
        return job_notes.with_readings(readings_of(begun))
    job_notes = job_notes.with_readings(recalled(runtime, settings, follows))
    job_notes = job_notes.with_results(those_set_aside(runtime, settings))
    if job_notes.for_reader:
        progress.stage("Reading the notes")
        _warn_of_unknown_keys(job_notes)
        job_notes = _read(runtime, job_notes)
    return job_notes


def _read(runtime: Runtime, job_notes: JobNotes) -> JobNotes:
    """In turn and by date, since a note may correct an earlier one."""
    waiting, failures = list(in_batches(job_notes.for_reader)), 0
    while waiting and failures < _MOST_FAILURES and not _is_spent(job_notes):
        notes = waiting.pop(0)
        assert job_notes.endpoint
        context = job_notes.context(job_notes.endpoint)
        result = Reader(context, notes, job_notes.known, job_notes.index).hold()
        set_aside(runtime, job_notes.settings, result)
        job_notes = job_notes.with_results([result])
        if result.trouble and not result.is_outage and (half := len(notes) // 2):
            waiting[:0] = [notes[:half], notes[half:]]  # a filter may object to just one
        elif result.trouble:
            failures += 1
            warn(f"The LLM did not read {some([note.source for note in notes])}: {result.trouble}")
        else:
            failures = 0
    warn_of_refusals(job_notes.fresh)
    return job_notes


def _is_spent(job_notes: JobNotes) -> bool:
    budget = job_notes.settings.token_budget
    return budget is not None and sum(reading.tokens for reading in job_notes.fresh) >= budget


def warn_of_refusals(held: Sequence[ChatResult]) -> None:
    if refused := [fault for one in held for fault in one.reading.refused]:
        warn(
            f"The engine refused {counted(len(refused), 'claim')} of the LLM's, such as "
            f"{refused[0]} The table `reviews` has the remarks."
        )


def _warn_of_unknown_keys(job_notes: JobNotes) -> None:
    named = job_notes.index.leaves_named([note.keys for note in job_notes.for_reader])
    if strays := [note for note in job_notes.for_reader if not named[note.keys]]:
        rows = [f"{note.source} ({quoted(combo_name(note.keys))})" for note in strays]
        warn(f"No series has the keys of the notes in {some(rows)}, so the LLM places them.")


def store_readings(job: Job, job_notes: JobNotes) -> None:
    """Before the snapshot, which marks a version as begun."""
    if (job_notes.readings or job_notes.retried) and not job.count(SERIES):
        held = {f"notes {number}": [reading] for number, reading in enumerate(job_notes.fresh, 1)}
        held |= job_notes.retried
        new = {reading.reading for reading in job_notes.fresh}
        carried = carried_on([reading for reading in job_notes.readings if reading not in new])
        job.write(READINGS, reading_rows(held, list(_as_renamed(job, job_notes, carried))))
        if job_notes.fresh:
            clear_set_aside(job.runtime)


def _as_renamed(job: Job, job_notes: JobNotes, readings: Sequence[Reading]) -> Iterator[Reading]:
    """A revision follows its share of the history. One of a part says nothing of a merger."""
    renames = job_notes.placed[1].names.renames
    had = renames_by_version(job)[job.run.follows or 0] if renames else []
    done = {(rename.old, rename.new) for rename in had}
    renames = [rename for rename in renames if (rename.old, rename.new) not in done]
    router, mergers = Router(renames), {rename.new for rename in renames if rename.is_merged}
    for reading in readings:
        if reading.combo is None:
            yield reading
        for heir in router.heirs(reading.combo) if reading.combo else ():
            scale = job.layout.measures.of(keys_named(heir.new)).scale(heir.share)
            made = None if heir.is_merged or heir.new in mergers else reading.revision
            yield replace(reading, combo=heir.new, revision=made and made.times(scale))
