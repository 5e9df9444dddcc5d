"""The update job: refit the stored choices on new data, unless a search is called for."""

from collections.abc import Sequence
from dataclasses import replace

from combocast.core.errors import UserError
from combocast.gate.corrections import version_to_follow
from combocast.inputs import Input
from combocast.inputs.wording import some, warn
from combocast.pipeline.earlier import as_renamed
from combocast.pipeline.fitting.refit import refit_stage, search_again
from combocast.pipeline.fitting.snapshot import snapshot
from combocast.pipeline.job import Job
from combocast.pipeline.notes.agenda import reserved_tokens
from combocast.pipeline.notes.reading import store_readings
from combocast.pipeline.notes.review import news_for, review_stage
from combocast.pipeline.results.result_tables import write_results
from combocast.pipeline.track_record.degradation import check_refits, first_failure
from combocast.pipeline.track_record.others import score_others
from combocast.project.request import Request
from combocast.project.runs import Run, complete_runs, current_run, earlier_runs, newest_fit
from combocast.scorecard.records import issued
from combocast.settings import Settings
from combocast.settings.search import UpdateSettings
from combocast.statements.other_forecasts import read_other_forecasts
from combocast.statements.scenarios import Future
from combocast.summaries.likely_renames import likely_successions
from combocast.summaries.scorecard import scorecard_texts
from combocast.summaries.suggestions import advice_on_renames
from combocast.summaries.summary import Summary, labelled
from combocast.summaries.update_summary import update_lines
from combocast.tables.results import INPUT_DATA
from combocast.tables.work import OUTCOMES
from combocast.workflows.intake import Frames, take_in, with_notes_read
from combocast.workflows.lifecycle import NewVersion, Workflow

_WHEN_TO_SEARCH = (*UpdateSettings.model_fields, "max_iter", "weighted_mape_goal")


def update(
    settings: Settings,
    source: object = None,
    *,
    events: object = None,
    notes: object = None,
    budget: object = None,
    attributes: object = None,
) -> Summary:
    return _Update(settings, Frames(source, events, notes, budget, attributes)).run()


class _Update(Workflow):
    kind = "update"

    def __init__(self, settings: Settings, frames: Frames) -> None:
        super().__init__(settings)
        self._frames = frames

    def plan(self) -> NewVersion | Run:
        self.progress.stage("Reading the input")
        runtime, settings = self.runtime, self.settings
        _refuse_other_series(Job(runtime, current_run(runtime), settings))
        self._intake = intake = take_in(runtime, settings, self.kind, self._frames)
        self._others = read_other_forecasts(intake.events.names)
        follows = version_to_follow(runtime, settings, intake.input)
        assert follows
        previous = Job(runtime, follows, settings)
        is_up_to_date, before = _is_up_to_date(previous, intake.request), intake.job_notes
        if is_up_to_date and not before.has_work_left:
            return follows
        _refuse_older_history(previous, intake.input)
        previous.require(OUTCOMES)
        self._intake = intake = with_notes_read(runtime, intake, follows, self.progress)
        if is_up_to_date:
            if not (news := news_for(previous, intake.job_notes, before, intake.plan.overrides)):
                return follows
            self._intake = replace(intake, job_notes=news)
        self._previous = as_renamed(runtime, follows, settings, intake.events.names.renames)
        _limit_new_series(self._previous, intake.input)
        return NewVersion(intake.request, follows, follows.agent_version)

    def scenarios(self) -> Sequence[Future]:
        return self._intake.futures

    def run_stages(self, job: Job) -> float:
        job_notes = self._intake.job_notes
        store_readings(job, job_notes)
        snapshot(job, self._intake.input, self._intake.events)
        refit_stage(job, self._previous)
        counts = check_refits(job, self._previous)
        _limit_failures(job, self._previous, counts.actions["failed"])
        if counts.is_degraded and job.settings.allow_iterate_forecast:
            search_again(job, reserved_tokens(job, job_notes))
        review_stage(job, job_notes, self._intake.plan.overrides)
        return write_results(job, self._intake.plan)

    def remarks(self, job: Job) -> list[str]:
        return update_lines(job, self._previous)

    def beside_others(self, job: Job) -> list[str]:
        read = score_others(job, self._others)
        return labelled(scorecard_texts(issued(job), read)) if read else []


def _is_up_to_date(previous: Job, request: Request) -> bool:
    """Straight after a search, it makes no odds when or how far an update would search again."""
    run = previous.run
    fitted = newest_fit([*earlier_runs(previous.runtime, run), run])
    ignored = _WHEN_TO_SEARCH if fitted.kind == "iterate" else ()
    before = run.read_settings()
    settings = request.settings.model_copy(update={name: before[name] for name in ignored})
    return replace(request, kind=run.kind, settings=settings).fingerprint == run.fingerprint


def _refuse_other_series(previous: Job) -> None:
    layout, settings = previous.layout, previous.settings
    compared = {
        "combo_variables": ([key.name for key in layout.keys], list(settings.combo_variables)),
        "date_type": (layout.date_type, settings.date_type),
    }
    for name, (before, now) in compared.items():
        if before != now:
            cause = f"{name} was {before} and is {now}, so the stored choices are for other series."
            raise _stop(previous, cause, f"Change {name} back")
    if not layout.has_periods_of(replace(layout, fiscal=settings.fiscal)):
        cause = "The fiscal calendar has changed, so the stored choices are for other periods."
        raise _stop(previous, cause, "Change it back")


def _refuse_older_history(previous: Job, data: Input) -> None:
    if data.layout.end >= previous.layout.end:
        return
    cause = (
        f"The history ends on {data.layout.hist_end_date}, but the stored choices have seen "
        f"it up to {previous.layout.hist_end_date}."
    )
    remedy = "Check input_data and hist_end_date"
    runs = complete_runs(previous.runtime)
    if older := [run for run in runs if run.read_layout().end <= data.layout.end]:
        remedy += (
            ", or go back first with `combocast publish SETTINGS "
            f"--agent-version {older[-1].agent_version}`"
        )
    raise _stop(previous, cause, remedy)


def _limit_new_series(previous: Job, data: Input) -> None:
    new = previous.query(
        """
        SELECT combo, count(*) OVER () AS combos FROM (
            SELECT combo FROM {now} WHERE target IS NOT NULL
            EXCEPT SELECT combo FROM {input_data} WHERE target IS NOT NULL
        ) AS fresh ORDER BY combo LIMIT 3
        """,
        now=data.frame,
    )
    if len(new) and (excess := _excess(previous, count := int(new["combos"].iloc[0]))):
        cause = f"{count:,} series are new ({some(new['combo'], count)}), {excess}"
        if found := likely_successions(previous.runtime, data.layout, data.frame):
            warn(advice_on_renames(found, data.layout))
        raise _stop(previous, cause, "If keys were renamed, change them back or say so in `events`")


def _limit_failures(job: Job, previous: Job, count: int) -> None:
    if count and (excess := _excess(previous, count)):
        cause = (
            f"{count:,} series could not be refitted, {excess} For example, {first_failure(job)}"
        )
        raise _stop(previous, cause, "Check that the input holds the whole history")


def _excess(previous: Job, count: int) -> str | None:
    settings = previous.settings
    existing = previous.count(INPUT_DATA, of="DISTINCT CASE WHEN target IS NOT NULL THEN combo END")
    if count <= settings.max_default_series or count / existing <= settings.max_default_share:
        return None
    return (
        f"more than {settings.max_default_series:,} (max_default_series) and than "
        f"{settings.max_default_share:.0%} (max_default_share) of the {existing:,} existing ones."
    )


def _stop(previous: Job, cause: str, remedy: str) -> UserError:
    current = current_run(previous.runtime).agent_version
    return UserError(
        f"{cause} Version {current} is still current. {remedy}, or search afresh with "
        "`combocast iterate` (in Python, iterate_forecast with overwrite=True in set_agent_info)."
    )
