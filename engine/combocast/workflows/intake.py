"""Read the input and find every fault in it, before anything is fitted or written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd
import pyarrow as pa

from combocast.agent.combo import reason_to_skip
from combocast.core.calendar import Calendar
from combocast.core.errors import UserError
from combocast.core.notes import Note, Reading
from combocast.inputs import Input, combos_from_rows, read_input
from combocast.inputs.fingerprint import joined
from combocast.inputs.notes import notes_fingerprint, read_notes
from combocast.inputs.placed_events import Placed
from combocast.inputs.wording import muted, some
from combocast.models.registry import require_named
from combocast.pipeline.batches import Block, map_combos
from combocast.pipeline.notes.job_notes import JobNotes
from combocast.pipeline.notes.proposal_checks import ProposalChecker
from combocast.pipeline.notes.reading import read_up
from combocast.pipeline.progress import Progress
from combocast.pipeline.results.lead_times import check_lead_times
from combocast.pipeline.totals.hierarchy import find_structure
from combocast.project.readings import recalled
from combocast.project.request import Request
from combocast.project.runs import Kind, Run, all_runs
from combocast.project.version import Version, literal
from combocast.runtime import Frame, Runtime
from combocast.settings import Settings
from combocast.statements.event_placer import EventPlacer, Events
from combocast.statements.plan import Plan, Told
from combocast.statements.scenarios import Base, Future, Supposed, read_scenarios
from combocast.statements.selectors import refuse_idle_selectors
from combocast.statements.statement import fingerprint_of
from combocast.tables.layout import Layout

_SKIPS = pa.schema([("skipped", pa.int64()), ("example", pa.string())])


@dataclass(frozen=True)
class Frames:
    """What a program hands over. Where one is None, its setting is read."""

    input_data: object = None
    events: object = None
    notes: object = None
    budget: object = None
    attributes: object = None


@dataclass(frozen=True)
class Intake:
    input: Input
    events: Events
    job_notes: JobNotes
    request: Request
    skipped: int
    plan: Plan
    scenarios: Sequence[Supposed]
    futures: Sequence[Future]  # what those come to


def take_in(runtime: Runtime, settings: Settings, kind: Kind, frames: Frames) -> Intake:
    """With the LLM's events as far as they are known. It is asked nothing."""
    if (source := frames.input_data) is None and (source := settings.input_data) is None:
        raise UserError("input_data is required: the file or table that holds the history.")
    if settings.llm_events and settings.llm is None:
        raise UserError("Only an LLM can read notes. Set `llm`, or take out notes and llm_events.")
    if settings.llm_revisions and settings.llm is None:
        raise UserError("Only an LLM can review forecasts. Set `llm`, or take out llm_revisions.")
    require_named(settings.task)
    runs = all_runs(runtime)
    if runs and runs[-1].read_layout().frequency.has_clock != settings.frequency.has_clock:
        raise UserError(
            f"This project is by {runs[-1].read_layout().date_type}, and `date_type` is now "
            f"{settings.date_type}. Hours and dates cannot share a table: use another project_name."
        )
    previous = runs[-1].read_layout() if runs else None
    data = read_input(source, settings, runtime, previous, frames.attributes)
    placer = EventPlacer(runtime, settings, data)
    current = next((run for run in reversed(runs) if run.is_complete), None)
    is_alike = current and current.has_subject_of(settings)
    earlier = Version(runtime, current) if current and is_alike else None
    given = {"events": frames.events, "budget": frames.budget}
    told = Told.read(placer.names, earlier, **given)
    notes = read_notes(runtime, settings, frames.notes)
    readings = recalled(runtime, settings, current)
    scenarios = read_scenarios(settings.scenarios, placer.names)
    return intake_of(runtime, kind, placer, told, notes, readings, scenarios)


def intake_of(
    runtime: Runtime,
    kind: Kind,
    placer: EventPlacer,
    told: Told,
    notes: Sequence[Note],
    readings: Sequence[Reading] = (),
    scenarios: Sequence[Supposed] = (),
) -> Intake:
    """Of what has been read. `placer` has the input and the settings."""
    data, stated = placer.place(told.events)
    stated.names.warn_of_blanks()
    checker = ProposalChecker(placer, told.events, data, stated, told.overrides)
    job_notes = JobNotes(checker, notes, readings)
    # What the LLM makes of the notes is a result, and so no part of the request.
    fingerprint = joined(data.fingerprint, notes_fingerprint(notes)) if notes else data.fingerprint
    return _checked(runtime, kind, job_notes, fingerprint, told, scenarios)


def with_notes_read(
    runtime: Runtime, intake: Intake, follows: Run | None, progress: Progress
) -> Intake:
    request = intake.request
    job_notes = read_up(runtime, intake.job_notes, request, follows, progress)
    if job_notes.applied == intake.job_notes.applied:
        return replace(intake, job_notes=job_notes)
    with muted():
        given = request.input_fingerprint, intake.plan.told, intake.scenarios
        return _checked(runtime, request.kind, job_notes, *given)


def _checked(
    runtime: Runtime,
    kind: Kind,
    job_notes: JobNotes,
    fingerprint: str,
    told: Told,
    scenarios: Sequence[Supposed],
) -> Intake:
    settings, (data, events) = job_notes.settings, job_notes.placed
    refuse_idle_selectors(events.names, settings)
    skipped = _count_skipped(runtime, settings, data, events)
    structure = find_structure(runtime, settings, data.layout, data.frame)
    try:
        plan = Plan.of(told, events.names, structure.levels)
    except UserError as error:
        if renamed := [one.like for one in job_notes.applied if one.kind == "renamed"]:
            raise UserError(
                f"{error}\nFrom the notes, the LLM has renamed {some(renamed)}."
            ) from None
        raise
    check_lead_times(runtime, settings, data.layout, data.frame, plan.lead_times)
    fingerprints = fingerprint, fingerprint_of(told.events), plan.fingerprint
    request = Request(kind, settings, data.layout, *fingerprints, data.profile.combos)
    plan = plan.with_events(events, data.layout, settings.forecast_horizon)
    base = Base(structure.levels, events, plan.overrides)
    futures = list(map(base.future_of, scenarios))
    return Intake(data, events, job_notes, request, skipped, plan, scenarios, futures)


def _count_skipped(runtime: Runtime, settings: Settings, data: Input, events: Events) -> int:
    combos = data.profile.combos
    find = partial(_skips, data.layout, settings, events.placed)
    rows = _rows_in_doubt(runtime, settings, data, events)
    skips = runtime.collect(map_combos(runtime, rows, find, _SKIPS, combos, data.layout))
    skipped = int(skips["skipped"].sum())
    if skipped > combos / 2:
        raise UserError(
            f"{skipped:,} of {combos:,} series would be skipped, having no recent value when the "
            f"history ends on {data.layout.hist_end_date}. For example, {skips['example'].min()} "
            "Set hist_end_date to the last date that most series have, or raise max_silent_periods."
        )
    return skipped


def _rows_in_doubt(runtime: Runtime, settings: Settings, data: Input, events: Events) -> Frame:
    """A combo with a value in the last period is never skipped, unless a constraint hides it."""
    is_constrained = any(placed.event.kind == "constrained" for placed in events.placed)
    if is_constrained or settings.exclude_periods or settings.constrained_variable:
        return data.frame
    last = literal(Calendar.of_starts(data.layout.frequency).dates(data.layout.end))
    query = f"""
        SELECT * FROM {{given}} AS given WHERE NOT EXISTS (
            SELECT 1 FROM {{given}} AS seen
            WHERE seen.combo = given.combo AND seen.`date` >= {last} AND seen.target IS NOT NULL
        )
    """
    return runtime.sql(query, given=data.frame)


def _skips(
    layout: Layout, settings: Settings, events: Sequence[Placed], rows: pd.DataFrame
) -> Iterator[Block]:
    task = settings.task
    combos = combos_from_rows(rows, layout, settings, events)
    reasons = [f"{combo.name}: {why}" for combo in combos if (why := reason_to_skip(combo, task))]
    if reasons:
        yield {"skipped": len(reasons), "example": min(reasons)}
