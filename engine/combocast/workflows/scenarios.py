"""The scenarios job: other futures beside a stored version, which stays as it is."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial

from combocast.core.errors import UserError
from combocast.core.series import Keys
from combocast.hierarchy.overrides import Override
from combocast.inputs.placed_events import EventIndex
from combocast.inputs.wording import warn
from combocast.project.runs import require_project, stored_run
from combocast.runtime import open_runtime
from combocast.settings import Settings
from combocast.settings.scenarios import Scenario
from combocast.statements.events import EVENTS, events_of
from combocast.statements.ground import placed_on
from combocast.statements.history import actuals_since
from combocast.statements.overrides import OVERRIDES, overrides_of
from combocast.statements.placing import Placer
from combocast.statements.reading import Form, read_statements
from combocast.statements.regressors import driver_changes_of, read_regressors
from combocast.statements.statement import Statement, refuse
from combocast.statements.timing import known_statements
from combocast.tables.comparing import BRIDGE
from combocast.tables.results import INPUT_DATA
from combocast.tables.work import OUTCOMES
from combocast.workflows.earlier import names_of
from combocast.workflows.job import Job, as_forecast
from combocast.workflows.lifecycle import working_on
from combocast.workflows.progress import Progress
from combocast.workflows.stages.hierarchy import find_structure
from combocast.workflows.stages.scenarios import Future, scenario_stage
from combocast.workflows.stages.solving import findings_of
from combocast.workflows.summary import Summary, amount

_DOUBTS = {
    "far": "goes far outside the history of {:,} series, where its effect is a guess and is capped",
    "no_effect": "has no effect in the model of {:,} series, so it changes nothing there",
}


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
            job.require(OUTCOMES)
            reader = _Reader(job)
            futures = [reader.read(name, one) for name, one in scenarios.items()]
            progress.stage("Working out the scenarios")
            _drop_bridges(job)
            scenario_stage(job, futures)
            _warn_of_doubts(job)
            return Summary(job.version, "\n".join(_lines(job, list(scenarios))))


class _Reader:
    def __init__(self, job: Job) -> None:
        self._job, self._rows = job, job.read(INPUT_DATA)
        self._names = names_of(job)

    def read(self, name: str, scenario: Scenario) -> Future:
        job = self._job
        try:
            stated = read_regressors(
                scenario.regressors, job.layout, job.settings, job.runtime, self._names
            )
            drivers = driver_changes_of(
                stated, self._names, job.layout, job.settings.forecast_horizon
            )
            return Future(name, drivers, self._events(scenario), self._overrides(scenario))
        except UserError as error:
            raise UserError(f"In the scenario {name}: {error}") from None

    def _events(self, scenario: Scenario) -> EventIndex | None:
        if scenario.events is None:
            return None
        job, end = self._job, self._job.layout.end
        rows = events_of(self._read(EVENTS, scenario.events), job.layout, self._names)
        needs_a_fit = ("launch", "renamed", "constrained")
        refuse(
            "events change the history or the series, which takes a new fit. A scenario's are "
            "added to the version's own, so put these in `events`",
            (x.statement for x in rows if x.event.reach[0] <= end or x.event.kind in needs_a_fit),
        )
        begun = job.query(f"SELECT name FROM {{events}} WHERE start_date < {job.start_of(end + 1)}")
        placements = Placer(self._names, end, set(begun["name"])).place(rows)
        placed = placed_on(placements, self._names, job.layout, job.settings)
        return EventIndex(placed, job.settings, end)

    def _overrides(self, scenario: Scenario) -> list[Override]:
        """One of the version's gives way where the scenario has its own for that figure."""
        if scenario.overrides is None:
            return list(self._stored_overrides)
        job = self._job
        structure = find_structure(job.runtime, job.settings, job.layout, self._rows)
        actuals = partial(actuals_since, job.runtime, job.layout, self._rows)
        stated = self._read(OVERRIDES, scenario.overrides)
        own, _ = overrides_of(
            stated, self._names, structure.levels, job.layout, job.settings, actuals
        )
        taken = {figure for one in own for figure in _figures_of(one)}
        return [one for one in self._stored_overrides if taken.isdisjoint(_figures_of(one))] + own

    @cached_property
    def _stored_overrides(self) -> Sequence[Override]:
        findings = findings_of(self._job)
        return [x.override for x in findings.verdicts if x.status == "applied"] if findings else []

    def _read(self, form: Form, source: object) -> list[Statement]:
        job = self._job
        statements = read_statements(form, source, job.settings, job.runtime, self._names)
        return known_statements(statements, job.layout, job.settings)


def _drop_bridges(job: Job) -> None:
    """Those to the scenarios that are about to be replaced."""
    if job.count(BRIDGE, of="scenario"):
        job.write(BRIDGE, job.sql("SELECT * FROM {bridge} WHERE scenario IS NULL"))


def _figures_of(override: Override) -> list[tuple[Keys, int]]:
    return [(override.keys, override.step + step) for step in range(override.steps)]


def _warn_of_doubts(job: Job) -> None:
    query = """
        SELECT scenario, component, doubt, count(*) AS combos, min(combo) AS example
        FROM {_scenario_changes} WHERE doubt IS NOT NULL
        GROUP BY scenario, component, doubt ORDER BY scenario, component, doubt
    """
    for row in job.query(query).itertuples():
        doubt = _DOUBTS[row.doubt].format(row.combos)
        warn(f"In the scenario {row.scenario}, {row.component} {doubt}. One is {row.example}.")


def _lines(job: Job, names: Sequence[str]) -> list[str]:
    query = """
        SELECT scenario, sum(other.forecast - base.forecast) AS gain, sum(base.forecast) AS total,
            count(DISTINCT CASE WHEN other.forecast <> base.forecast THEN combo END) AS combos
        FROM {scenario_forecasts} AS other JOIN {forecasts} AS base USING (combo, horizon)
        GROUP BY scenario
    """
    measures = job.layout.measures
    leading = job.leading.query(query).set_index("scenario")
    everything = job.query(query).set_index("scenario") if measures else leading
    lines = [f"Beside version {job.version} of {job.settings.project_name}, over its horizon:"]
    for name in names:
        gain, total = leading.loc[name, ["gain", "total"]]
        combos = int(everything.loc[name, "combos"])
        change = f"{combos:,} series change" if combos else "no change"
        if combos and measures.lead.kind == "flow":  # no other kind has a sum
            share = f" ({gain / abs(total):+.1%})" if total else ""
            change = f"{measures.lead.name} {amount(gain, '+')}{share}; {change}".lstrip()
        lines.append(f"  {name}: {change}")
    return [*lines, "They are in scenario_forecasts. The current forecast is as it was."]
