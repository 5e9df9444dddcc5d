"""Say what a search would have issued at past origins. It makes no version."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import pandas as pd

from combocast.core.errors import UserError
from combocast.core.event import ALWAYS
from combocast.inputs.fingerprint import joined
from combocast.inputs.fiscal_table import with_fiscal_table
from combocast.inputs.wording import counted, muted, some, warn
from combocast.llm.chat import Endpoint
from combocast.pipeline.batches import largest_batch
from combocast.pipeline.earlier import history_of
from combocast.pipeline.fitting.cohorts import count_cohorts
from combocast.pipeline.fitting.search import begin_together, checked_endpoint
from combocast.pipeline.fitting.snapshot import snapshot
from combocast.pipeline.job import Job
from combocast.pipeline.progress import Progress
from combocast.pipeline.replay.origins import origins_of, require_counts
from combocast.pipeline.replay.past import HINDSIGHT, Past, known_at, written_by
from combocast.pipeline.replay.rows import issued_rows, with_actuals
from combocast.pipeline.track_record.others import beside
from combocast.project.claim import claimed
from combocast.project.latest_replay import latest_replay, save_replay
from combocast.project.request import new_run
from combocast.project.version import Version
from combocast.runtime import Runtime, open_runtime
from combocast.runtime.scratch import Scratches
from combocast.settings import Settings
from combocast.statements.other_forecasts import OtherForecast, read_other_forecasts
from combocast.statements.plan import Told
from combocast.statements.statement import Statement, fingerprint_of
from combocast.summaries.replay_summary import ReplaySummary, replay_text
from combocast.tables.replay import NO_VERSION, OURS, REPLAY, REPLAY_FORECASTS, REPLAYED
from combocast.tables.results import INPUT_DATA
from combocast.tables.work import OUTCOMES
from combocast.workflows.head_start import give_head_start
from combocast.workflows.intake import Frames, Intake, intake_of, take_in, with_notes_read
from combocast.workflows.iterate import prepare_search, search
from combocast.workflows.mirror import mirror_replay

_NO_LLM = dict.fromkeys(["llm", "llm_events", "llm_revisions", "notes"])


def replay(
    settings: Settings, frames: Frames, origins: int, every: int | None, use_llm: bool
) -> ReplaySummary:
    require_counts(origins=origins, every=1 if every is None else every)
    if use_llm and settings.llm is None:
        raise UserError("This replay is to use the LLM, but `llm` is not set.")
    remarks = {}
    if settings.llm and not use_llm:
        settings, frames = settings.model_copy(update=_NO_LLM), replace(frames, notes=None)
        remarks["LLM"] = "not used, so no note was read. Ask with --use-llm (use_llm=True)"
    give_head_start(settings, None, fits=True)
    with open_runtime(settings) as runtime, Progress() as progress:
        settings = with_fiscal_table(runtime, settings)
        progress.stage("Reading the input")
        intake = take_in(runtime, settings, "replay", frames)
        others = read_other_forecasts(intake.events.names)
        periods = origins_of(intake.input, settings.forecast_horizon, origins, every)
        with claimed(runtime, settings.claim, "replay"):
            done, read = _Replay(runtime, intake, others, periods, progress).stored()
            mirror_replay(done, settings)
            text = replay_text(done, settings, read, _left_out(intake) | remarks)
            table = partial(_table, settings, done.run.run_id)
            return ReplaySummary(text, done.count(REPLAY_FORECASTS), table)


class _Replay:
    """Each origin is a search in a scratch runtime, whose rows are stored in one commit."""

    def __init__(
        self,
        runtime: Runtime,
        intake: Intake,
        others: Sequence[OtherForecast],
        origins: range,
        progress: Progress,
    ) -> None:
        self._others = others
        self._intake, self._origins, self._scratches = intake, origins, Scratches(runtime)
        # People's events alone. What the LLM has made of notes, it made with hindsight.
        self._stated = intake.job_notes.checker
        request = replace(intake.request, layout=self._stated.input.layout)
        # A request leaves out the overrides that have expired, which a replay needs.
        self._request = joined(request.fingerprint, fingerprint_of(intake.plan.told.overrides))
        whole = {"fingerprint": joined(self._request, repr([*origins, bool(others)]))}
        run = new_run(request, NO_VERSION).model_copy(update=whole)
        self._job = Job(runtime, run, request.settings, progress)

    def stored(self) -> tuple[Version, list[str]]:
        """With a sentence on each of the other forecasts, which are always scored afresh."""
        job, runtime = self._job, self._job.runtime
        for table in filter(runtime.exists, (REPLAY.name, REPLAYED.name)):
            runtime.delta_version(table)  # another job may have changed it before the claim
        latest, read = latest_replay(runtime), list[str]()
        if latest and latest.run.fingerprint == job.run.fingerprint and not self._others:
            return latest, read
        with self._scratches.new() as scratch:
            today, data = replace(job, runtime=scratch), self._stated.placer.data
            today.write(INPUT_DATA, data.frame)
            data = replace(data, frame=today.read(INPUT_DATA))
            snapshot(today, self._stated.input, self._stated.events)
            self._forecast_all(Past(today, data, self._stated.events.names))
            today.write(REPLAY_FORECASTS, with_actuals(today, job.read(REPLAYED), self._origins))
            if self._others:
                ours = today.sql(f"SELECT * FROM {{replay_forecasts}} WHERE source = '{OURS}'")
                theirs, read = beside(ours, self._others, history_of(today))
                today.append(REPLAY_FORECASTS, theirs)
            save_replay(job, today.read(REPLAY_FORECASTS))
        self._scratches.clear()
        return job, read

    def _forecast_all(self, past: Past) -> None:
        job, dates = self._job, self._job.layout.calendar.dates
        done = self._resumed()
        left = [origin for origin in self._origins if dates(origin).item() not in done]
        endpoint = checked_endpoint(job.runtime, job.settings) if left else None
        total, at_once = len(self._origins), _at_once(job, len(left))
        job.progress.stage("Replaying", total, total - len(left))
        while left:
            self._forecast(left[:at_once], past, endpoint)
            left = left[at_once:]
            job.progress.reach(total - len(left))
        if not {*dates(self._origins).tolist()} & self._resumed():
            raise UserError("No origin could be forecast. The warnings say why.")

    def _resumed(self) -> set[object]:
        """The origins that are stored. Those of other data or settings are thrown away."""
        job = self._job
        stored = job.query("SELECT DISTINCT origin, _request FROM {_replayed}")
        if len(stored) and (stored["_request"] == self._request).all():
            return set(pd.Series(stored["origin"], dtype=object))
        empty = REPLAYED.schema(job.layout).empty_table()
        job.runtime.write(job.runtime.frame(empty), REPLAYED.name)
        return set()

    def _forecast(self, origins: Sequence[int], past: Past, endpoint: Endpoint | None) -> None:
        with ExitStack() as stack:
            scratches = {origin: stack.enter_context(self._scratches.new()) for origin in origins}
            prepared = (self._prepared(at, past, scratches[at], endpoint) for at in origins)
            if len(begun := list(filter(None, prepared))) > 1:
                begin_together([job for job, _ in begun])
            for job, then in begun:
                search(job, then, endpoint)
                _warn_of_fallbacks(job)
                self._job.append(REPLAYED, issued_rows(job, then.plan.overrides, self._request))

    def _prepared(
        self, origin: int, past: Past, scratch: Runtime, endpoint: Endpoint | None
    ) -> tuple[Job, Intake] | None:
        try:
            then = self._intake_at(origin, past, scratch)
        except UserError as error:
            day = self._job.layout.calendar.dates(origin)
            warn(f"The origin {day} is left out, since a job would have stopped: {error}")
            return None
        then = with_notes_read(scratch, then, None, Progress())
        job = Job(scratch, new_run(then.request, NO_VERSION), then.request.settings)
        prepare_search(job, then, endpoint)
        return job, then

    def _intake_at(self, origin: int, past: Past, scratch: Runtime) -> Intake:
        settings, layout, told = self._job.settings, self._job.layout, self._intake.plan.told
        if settings.token_budget:
            share = settings.token_budget // len(self._origins)
            settings = settings.model_copy(update={"token_budget": share})
        placer = past.placer(origin, scratch, settings)
        notes = written_by(origin, self._intake.job_notes.notes, layout)

        def intake_with(statements: Sequence[Statement]) -> Intake:
            events = [statement for statement in statements if statement.kind != "override"]
            overrides = [statement for statement in statements if statement.kind == "override"]
            with muted():
                return intake_of(
                    scratch, "iterate", placer, Told(events, overrides, (), None), notes
                )

        known = known_at(origin, [*told.events, *told.overrides], layout)
        try:
            return intake_with(known)
        except UserError as error:
            intake_with([])  # it raises too, unless a statement is at fault
            kept = _standing(sorted(known, key=_turn), intake_with)
            refused = [f"{x.kind} in row {x.row}" for x in known if x not in {*kept}]
            warn(f"The origin {layout.calendar.dates(origin)} is without {some(refused)}. {error}")
            return intake_with(kept)


def _at_once(job: Job, origins: int) -> int:
    """As many origins as give each worker a cohort, unless they are too light to be worth it.

    Chats fill the workers by themselves, and a stop would waste those of the origins under way.
    """
    combos = job.run.combos
    if job.settings.llm or combos * origins <= largest_batch(job.layout):
        return 1
    cohorts, _ = count_cohorts(job.settings.task, job.layout, combos)
    return max(job.runtime.workers // cohorts, 1)


def _warn_of_fallbacks(job: Job) -> None:
    if failed := job.count(OUTCOMES, of="CASE WHEN status = 'fallback' THEN 1 END"):
        warn(f"At the origin {job.layout.hist_end_date}, {counted(failed, 'combo')} fell back.")


def _turn(statement: Statement) -> tuple[bool, object]:
    """Others may depend on a rename, a launch or an earlier occurrence."""
    assert statement.start
    return statement.kind not in ("renamed", "launch"), statement.start.first.isoformat()


def _standing(
    new: list[Statement], check: Callable[[list[Statement]], object], kept: Sequence[Statement] = ()
) -> list[Statement]:
    """`kept`, and those of `new` that pass beside them. By halves, since most do."""
    try:
        check([*kept, *new])
    except UserError:
        if not (half := len(new) // 2):
            return list(kept)
        return _standing(new[half:], check, _standing(new[:half], check, kept))
    return [*kept, *new]


def _left_out(intake: Intake) -> dict[str, str]:
    told, settings = intake.plan.told, intake.request.settings
    undated = {
        "override": sum(not statement.known_on for statement in told.overrides),
        "note": sum(not note.written for note in intake.job_notes.notes),
    }
    left_out = [counted(count, noun) for noun, count in undated.items() if count]
    left_out += [f"`{name}`" for name in HINDSIGHT if getattr(settings, name)]
    layout = intake.input.layout
    late = [x for x in told.events if not (x.known_on or known_at(ALWAYS, [x], layout))]
    return {
        "Left out": ", ".join(left_out) + ", for want of a date" * bool(left_out),
        "Events": f"{len(late):,} with no known_on, so each counts once it is past" * bool(late),
    }


def _table(settings: Settings, run_id: str) -> pd.DataFrame:
    with open_runtime(settings) as runtime:
        if not ((latest := latest_replay(runtime)) and latest.run.run_id == run_id):
            raise UserError("A later replay has taken this one's place. Run it again.")
        rows = latest.to_pandas(REPLAY_FORECASTS).drop(columns="agent_version")
    return rows.sort_values(["source", "combo", "origin", "date"], ignore_index=True)
