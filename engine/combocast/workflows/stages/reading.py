"""Read the notes that belong to no one series. A rename changes the input, so this comes first."""

from collections.abc import Sequence
from dataclasses import replace

from combocast.agent.notes.reader import Reader, in_batches
from combocast.agent.notes.sitting import Minutes
from combocast.inputs import combo_name
from combocast.inputs.wording import counted, quoted, some, warn
from combocast.llm.chat import connect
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
from combocast.tables.notes import READINGS
from combocast.tables.work import SERIES
from combocast.workflows.job import Job
from combocast.workflows.notebook import Notebook
from combocast.workflows.progress import Progress

_MOST_FAILURES = 3  # in a row, after which the provider is taken to be down


def read_up(
    runtime: Runtime, notebook: Notebook, request: Request, follows: Run | None, progress: Progress
) -> Notebook:
    """A version that is being resumed keeps to what it had read."""
    settings, run = request.settings, matching_run(runtime, request)
    if settings.llm and settings.llm_events:
        endpoint = connect(settings.llm)
        endpoint.check(tools=Reader.tool_specs(settings.llm.send_values))
        notebook = replace(notebook, endpoint=endpoint)
    if run and not run.is_complete and (begun := Version(runtime, run)).count(SERIES):
        return notebook.with_readings(readings_of(begun))
    notebook = notebook.with_readings(recalled(runtime, settings, follows))
    notebook = notebook.with_minutes(those_set_aside(runtime, settings))
    if notebook.for_reader:
        progress.stage("Reading the notes")
        _warn_of_unknown_keys(notebook)
        notebook = _read(runtime, notebook)
    return notebook


def _read(runtime: Runtime, notebook: Notebook) -> Notebook:
    """In turn and by date, since a note may correct an earlier one."""
    waiting, failures = list(in_batches(notebook.for_reader)), 0
    while waiting and failures < _MOST_FAILURES and not _is_spent(notebook):
        notes = waiting.pop(0)
        minutes = Reader(notebook.context(), notes, notebook.known, notebook.index).hold()
        set_aside(runtime, notebook.settings, minutes)
        notebook = notebook.with_minutes([minutes])
        if minutes.trouble and not minutes.is_outage and (half := len(notes) // 2):
            waiting[:0] = [notes[:half], notes[half:]]  # a filter may object to just one
        elif minutes.trouble:
            failures += 1
            warn(f"The LLM did not read {some([one.source for one in notes])}: {minutes.trouble}")
        else:
            failures = 0
    warn_of_refusals(notebook.fresh)
    return notebook


def _is_spent(notebook: Notebook) -> bool:
    budget = notebook.settings.token_budget
    return budget is not None and sum(one.tokens for one in notebook.fresh) >= budget


def warn_of_refusals(held: Sequence[Minutes]) -> None:
    if refused := [fault for one in held for fault in one.reading.refused]:
        warn(
            f"The engine refused {counted(len(refused), 'claim')} of the LLM's, such as "
            f"{refused[0]} The table `notes` has the remarks."
        )


def _warn_of_unknown_keys(notebook: Notebook) -> None:
    named = notebook.index.leaves_named([note.keys for note in notebook.for_reader])
    if strays := [note for note in notebook.for_reader if not named[note.keys]]:
        rows = [f"{note.source} ({quoted(combo_name(note.keys))})" for note in strays]
        warn(f"No series has the keys of the notes in {some(rows)}, so the LLM places them.")


def store_readings(job: Job, notebook: Notebook) -> None:
    """Before the snapshot, which marks a version as begun."""
    if notebook.readings and not job.count(SERIES):
        held = {f"notes {number}": [one] for number, one in enumerate(notebook.fresh, 1)}
        new = {one.reading for one in notebook.fresh}
        job.write(READINGS, reading_rows(held, [x for x in notebook.readings if x not in new]))
        if notebook.fresh:
            clear_set_aside(job.runtime)
