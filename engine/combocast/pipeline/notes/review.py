"""The stage of reviews: hold the chats, apply what they conclude, and tell of it."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf

from combocast.agent.notes.chat import ChatResult
from combocast.agent.notes.review import Review
from combocast.core.errors import UserError
from combocast.core.notes import Reading
from combocast.hierarchy.overrides import Override
from combocast.inputs.wording import counted, some, warn
from combocast.llm.chat import Endpoint
from combocast.pipeline.fitting.search import checked, search_tokens
from combocast.pipeline.job import Job
from combocast.pipeline.notes.agenda import Due, agenda, due_after, within
from combocast.pipeline.notes.job_notes import JobNotes
from combocast.pipeline.notes.note_tables import write_note_tables
from combocast.pipeline.notes.reading import warn_of_refusals
from combocast.pipeline.notes.refitting import compare_without_llm, refit_with
from combocast.pipeline.notes.reviewer import Reviewer
from combocast.pipeline.notes.weighing import apply_revisions
from combocast.project.readings import reading_rows, readings_of
from combocast.tables.notes import READINGS

_WAVE_PER_CHAT = 25


def review_stage(
    job: Job, job_notes: JobNotes, overrides: Sequence[Override], endpoint: Endpoint | None = None
) -> None:
    """`endpoint` is the search's, which the workers are known to reach."""
    settings = job.settings
    if not (settings.llm_events or settings.revises):
        return
    if (waiting := agenda(job, job_notes)) and (endpoint := endpoint or _reached(job, job_notes)):
        _hold(job, Reviewer.of(job, job_notes, overrides, endpoint), waiting)
    elif waiting:
        job.append(READINGS, reading_rows({}, [Reading(waiting[0].combo, is_lost=True)]))
    job_notes = job_notes.with_readings(readings_of(job))
    if unread := job_notes.unread:
        warn(
            f"The next job will read what this one could not: {some([x.source for x in unread])}. "
            "If the token_budget was spent, raise it."
        )
    _, events = job_notes.placed
    reviews = readings_of(job, "chat = 'review'")
    if settings.llm_events == "apply" and any(x.proposals or x.withdrawn for x in reviews):
        refit_with(job, events)
    apply_revisions(job, job_notes.readings)
    compare_without_llm(job, events)
    if settings.llm_events:
        write_note_tables(job, job_notes)


def news_for(
    job: Job, job_notes: JobNotes, before: JobNotes, overrides: Sequence[Override]
) -> JobNotes | None:
    """`job` is up to date but for chats that failed. Only one that now succeeds is news."""
    if len(job_notes.for_reader) < len(before.for_reader):
        return job_notes
    waiting, budget = due_after(job_notes.readings, job, job_notes), job.settings.token_budget
    if not (waiting and budget != 0 and (endpoint := _reached(job, job_notes))):
        return None
    reviewer = Reviewer.of(job, job_notes, overrides, endpoint)
    wave = _next_wave(reviewer, waiting, budget or inf)
    held = reviewer.held(job, wave)
    warn_of_refusals(held)
    _warn_of_failures(held)
    is_news = not all(result.trouble for result in held)
    return replace(job_notes, retried=_by_chat(wave, held)) if is_news else None


def _reached(job: Job, job_notes: JobNotes) -> Endpoint | None:
    """The forecasts are made by now, so a fault here costs only the reviews."""
    assert job.settings.llm
    if job_notes.endpoint and job.settings.engine == "local":
        return job_notes.endpoint
    try:
        return checked(job.runtime, job.settings, Review.tool_specs(job.settings.send_values))
    except UserError as error:
        warn(f"No forecast is reviewed until the job is run again. {error}")
        return None


def _hold(job: Job, reviewer: Reviewer, waiting: list[Due]) -> None:
    """A wave at a time, which is the most that a crash can cost."""
    budget, left = job.settings.token_budget, inf
    if budget is not None:
        spent = job.query("SELECT coalesce(sum(tokens), 0) FROM {_readings}").iat[0, 0]
        left = budget - search_tokens(job) - int(spent)
    job.progress.stage("Reviewing", len(waiting))
    while waiting and left > 0:
        wave = _next_wave(reviewer, waiting, left)
        waiting, held = waiting[len(wave) :], reviewer.held(job, wave)
        job.append(READINGS, reading_rows(_by_chat(wave, held)))
        job.progress.advance(len(wave))
        left -= sum(result.tokens for result in held)
        warn_of_refusals(held)
        if _warn_of_failures(held) and len(held) > 1:
            return
    if unpaid := sum(due.chat == "review" for due in waiting):
        warn(f"The token_budget was spent with {counted(unpaid, 'combo')} still to review.")


def _next_wave(reviewer: Reviewer, waiting: Sequence[Due], tokens: float) -> list[Due]:
    return within(tokens, waiting[: _WAVE_PER_CHAT * reviewer.at_once])


def _by_chat(wave: Sequence[Due], held: Sequence[ChatResult]) -> dict[str, list[ChatResult]]:
    return {
        chat: [result for due, result in zip(wave, held, strict=True) if due.chat == chat]
        for chat in dict.fromkeys(due.chat for due in wave)
    }


def _warn_of_failures(held: Sequence[ChatResult]) -> bool:
    """Whether the provider seems to be down."""
    if failed := [result for result in held if result.trouble]:
        warn(f"The LLM did not finish {counted(len(failed), 'review')}: {failed[0].trouble}")
    return all(result.is_outage for result in held)
