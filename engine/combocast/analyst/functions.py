"""`explain`, `compare` and a scenario, as steps whose code is their arguments in JSON."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd
import pyarrow as pa
from pydantic import Field, ValidationError

from combocast.analyst.dialogue import invalid_arguments
from combocast.analyst.scratch import open_scratch
from combocast.analyst.steps import Form
from combocast.analyst.worker import StepError
from combocast.comparing.account import Account, Figures
from combocast.comparing.breakdown import Breakdown
from combocast.comparing.bridge import Bridge
from combocast.comparing.compare import bridge_to, store_and_describe
from combocast.comparing.explain import explanation
from combocast.comparing.nodes import find_node, name_of, structure_of
from combocast.comparing.outlook import Outlook
from combocast.core.errors import UserError
from combocast.core.series import Keys
from combocast.hierarchy.levels import level_of
from combocast.inputs.combos import node_name
from combocast.inputs.wording import warn
from combocast.pipeline.job import Job
from combocast.project.labels import VersionName
from combocast.project.runs import Run, stored_run
from combocast.runtime import Runtime
from combocast.settings import Settings
from combocast.settings.loading import validate_scenarios
from combocast.tables.comparing import COMPARED
from combocast.tables.results import BEST_RUNS
from combocast.workflows.scenarios import store_scenarios

# The rows that a scenario is given are JSON, however the user's own files are written.
_AS_CALLED = {"decimal_mark": "point", "date_format": None}
_SCENARIO = "as asked"

Rows = list[dict[str, str | int | float | None]]  # never text, which would name a file


def call_function(
    settings: Settings, version: int, name: str, arguments: str
) -> tuple[pa.Table, str]:
    """Its table and its sentences. `version` holds unless the arguments name another."""
    try:
        function = _FUNCTIONS[name].model_validate_json(arguments)
    except ValidationError as error:
        raise StepError(invalid_arguments(error)) from None
    with open_scratch(settings) as runtime:
        try:
            run = _published(runtime, version if function.version is None else function.version)
            job = Outlook.of(runtime, settings, run).job
            job = replace(job, settings=job.settings.model_copy(update=_AS_CALLED))
            accounts = list(function.accounts(job))
        except UserError as error:
            raise StepError(str(error)) from None
    tables = [account.table for account in accounts]
    rows = pd.concat([table for table in tables if len(table)] or tables)
    return pa.Table.from_pandas(rows, preserve_index=False), "\n\n".join(map(str, accounts))


def _published(runtime: Runtime, version: VersionName) -> Run:
    if not (run := stored_run(runtime, version)).is_complete:
        raise UserError(f"Version {run.agent_version} is {run.status}. Name a published one.")
    return run


class _Function(Form):
    combos: list[str | None] = Field([None], min_length=1, max_length=10)
    version: VersionName | None = None

    def nodes(self, job: Job) -> list[Keys]:
        return [find_node(job, job.read(BEST_RUNS), combo) for combo in self.combos]


class _Explain(_Function):
    def accounts(self, job: Job) -> Iterator[Account]:
        accounts = [explanation(Outlook(job), combo) for combo in self.combos]
        parts = [_components(account.table) for account in accounts]
        names = dict.fromkeys(name for part in parts for name in part)
        for node, account, part in zip(self.nodes(job), accounts, parts, strict=True):
            dated = _forecasts(account.table)
            table = dated[["date"]].join(part.reindex(columns=list(names), fill_value=0.0))
            table.insert(0, "combo", node_name(node, job.layout))
            yield replace(account, table=table.assign(forecast=dated["forecast"]))


class _Compare(_Function):
    against: VersionName | None = None
    scenario: str | None = None
    budget: bool = False

    def accounts(self, job: Job) -> Iterator[Account]:
        against = None if self.against is None else _published(job.runtime, self.against)
        bridge = bridge_to(job, against, self.scenario, self.budget)
        for account in store_and_describe(bridge, self.combos):
            rows = account.table.drop(columns=["agent_version", *COMPARED])
            yield replace(account, table=rows.assign(change=rows.total_after - rows.total_before))


class _Scenario(_Function):
    regressors: Rows = Field([])
    events: Rows = Field([])
    overrides: Rows = Field([])
    withdraw: tuple[str, ...] = ()

    def accounts(self, job: Job) -> Iterator[Account]:
        nodes, sides = self.nodes(job), (Outlook(job), Outlook(job, _SCENARIO))
        given = self.model_dump(include={"regressors", "events", "overrides"})
        parts = {part: pd.DataFrame(rows, dtype=object) for part, rows in given.items() if rows}
        scenarios = validate_scenarios({_SCENARIO: {**parts, "withdraw": self.withdraw}})
        for remark in store_scenarios(job, scenarios)[0].remarks:
            warn(f"In the scenario {_SCENARIO}, {remark}.")
        levels = dict.fromkeys([*structure_of(job).levels, *map(level_of, nodes)])
        bridges = store_and_describe(Bridge(*sides, tuple(levels)), self.combos)
        for node, bridge in zip(nodes, bridges, strict=True):
            before, after = (Breakdown(side, node) for side in sides)
            if not len(before.dates):
                raise UserError(f"{name_of(node, job.layout)} has no forecast to change.")
            base, other = (
                _forecasts(x.by_date()).set_index("date").forecast for x in (before, after)
            )
            table = pd.DataFrame({"base": base, "scenario": other, "change": other - base})
            table = table.reset_index()
            table.insert(0, "combo", node_name(node, job.layout))
            overall = _overall(before.totals.iloc[0, -1], after.totals.iloc[0, -1])
            yield Account(job.version, f"{bridge}\n{overall}", table)


def _forecasts(by_date: pd.DataFrame) -> pd.DataFrame:
    """By position, since a driver may have either name."""
    return by_date.iloc[:, [0, -1]]


def _components(by_date: pd.DataFrame) -> pd.DataFrame:
    ours = {name: f"{name} (driver)" for name in ("combo", "date", "forecast")}
    return by_date.iloc[:, 1:-1].rename(columns=ours)


def _overall(base: float, other: float) -> str:
    figures = Figures.like([base, other])
    change = figures.signed(other - base) or "nothing"
    change += f" ({(other - base) / abs(base):+z.2%})" if base else ""
    ends = f"from {figures.plain(base)} to {figures.plain(other)}"
    return f"Over the forecast's horizon alone, it goes {ends}, a change of {change}."


_FUNCTIONS: dict[str, type[_Explain | _Compare | _Scenario]] = {
    "explain": _Explain,
    "compare": _Compare,
    "scenario": _Scenario,
}
