"""The scenarios job: other futures beside a stored version, which stays as it is."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from combocast.core.calendar import periods_of
from combocast.core.errors import UserError
from combocast.core.event import Event
from combocast.core.series import Keys
from combocast.hierarchy.overrides import Override
from combocast.inputs.combos import keys_named
from combocast.pipeline.earlier import names_of
from combocast.pipeline.job import Job, as_forecast
from combocast.pipeline.progress import Progress
from combocast.pipeline.results.scenarios import ScenarioStage, overrides_held, scenario_lines
from combocast.pipeline.totals.hierarchy import find_structure
from combocast.project.runs import require_project, stored_run
from combocast.runtime import open_runtime
from combocast.settings import Settings
from combocast.settings.scenarios import Scenario
from combocast.statements.event_placer import Events
from combocast.statements.names import Names
from combocast.statements.placing import Placement
from combocast.statements.scenarios import Base, Future, read_scenarios
from combocast.statements.statement import NO_ROW, VERSIONS_ROW, Statement
from combocast.summaries.summary import Summary
from combocast.tables.work import OUTCOMES
from combocast.workflows.lifecycle import working_on


def work_out_scenarios(
    settings: Settings, scenarios: Mapping[str, Scenario], version: int | str | None = None
) -> Summary:
    """They replace any that the version has."""
    if not scenarios:
        raise UserError("Name some, as in `scenarios: {cheaper: {regressors: {price: -10%}}}`.")
    with open_runtime(settings) as runtime, Progress() as progress:
        require_project(runtime)
        with working_on(runtime, settings, "scenarios"):
            run = stored_run(runtime, version)
            job = Job(runtime, run, as_forecast(settings, run), progress)
            futures = store_scenarios(job, scenarios)
            lines = [
                f"Beside version {job.version} of {settings.project_name}, over its horizon:",
                *scenario_lines(job, futures),
                "They are in scenario_forecasts. The current forecast is as it was.",
            ]
            return Summary(job.version, "\n".join(lines))


def store_scenarios(job: Job, scenarios: Mapping[str, Scenario]) -> list[Future]:
    job.require(OUTCOMES)
    futures = futures_beside(job, scenarios, names_of(job), overrides_held(job))
    if over := next((future for future in futures if future.is_over), None):
        raise UserError(f"Nothing is left of the scenario {over.name}: {'; '.join(over.remarks)}.")
    stage = ScenarioStage(job, futures)
    if stage.faults:
        raise UserError("\n".join(stage.faults.values()))
    stage.write()
    return futures


def futures_beside(
    job: Job, scenarios: Mapping[str, Scenario], names: Names, overrides: Sequence[Override]
) -> list[Future]:
    """Read them, and add them to a stored version's events and to these overrides."""
    if not scenarios:
        return []
    levels = find_structure(job.runtime, job.settings, job.layout, names.history.rows).levels
    base = Base(levels, _stored_events(job, names), overrides)
    return list(map(base.future_of, read_scenarios(scenarios, names)))


def _stored_events(job: Job, names: Names) -> Events:
    found = job.query(
        """
        SELECT *, proposal IS NOT NULL
            AND coalesce(statement, '') NOT IN (SELECT statement FROM {statements}) AS is_the_llms
        FROM {events} WHERE combos > 0
        """
    )
    rows = found.astype(object).where(found.notna(), None).to_dict("records")
    members = names.present.members([keys_named(row["combo"]) for row in rows])
    placements, heirs = [], defaultdict[Event, list[Keys]](list)
    for row in rows:
        dates = row["start_date"], row["end_date"], row["moved_to"]
        first, last, to = (day and int(periods_of(day, job.layout.frequency)) for day in dates)
        event = Event(row["kind"], row["name"], first, last, row["percent"], row["amount"], to)
        event, keys = replace(event, is_spread=bool(row["is_spread"])), keys_named(row["combo"])
        if len(leaves := members[keys]) < row["combos"]:  # it followed a rename to several series
            (leaves := heirs[event]).append(keys)
        statement = Statement(event.kind, keys, row=NO_ROW if row["is_the_llms"] else VERSIONS_ROW)
        placements.append(Placement(statement, event, keys, leaves))
    return Events(names, placements)
