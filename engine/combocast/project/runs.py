"""The `runs` table: which versions exist, which is current, and which led to it."""

import json
from collections.abc import Iterable
from datetime import date, datetime
from typing import Any, Literal

import pyarrow as pa
from pydantic import BaseModel, ConfigDict

from combocast.core.codec import decode
from combocast.core.errors import CombocastError, UserError
from combocast.project.labels import VersionName, number_of
from combocast.runtime import Runtime
from combocast.settings import Settings
from combocast.settings.gate import GateAction
from combocast.tables.layout import Layout
from combocast.tables.results import DAILY_FORECAST, FORECASTS, FORMAT_VERSION, RUNS
from combocast.tables.table import Table

Kind = Literal["iterate", "update", "reconcile", "replay"]
Status = Literal[
    "running",
    "held",  # finished, but the gate stopped it
    "complete",  # published; the newest such is the current version
    "withdrawn",  # once published, then corrected or gone back on
    "dropped",  # was complete, and keeps only its track record
    "discarded",  # was held or withdrawn, and keeps nothing
]

SUBJECT = ("target_variable", "combo_variables", "date_type")


class Run(BaseModel):
    model_config = ConfigDict(frozen=True)

    agent_version: int
    run_id: str
    kind: Kind
    status: Status = "running"
    format_version: int = FORMAT_VERSION
    based_on: int | None = None
    settings: str
    layout: str
    input_fingerprint: str
    fingerprint: str
    hist_end_date: date
    started_at: datetime
    finished_at: datetime | None = None
    combos: int
    weighted_mape: float | None = None
    naive_wmape: float | None = None
    holdout_wmape: float | None = None
    holdout_naive_wmape: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    tokens: int | None = None
    mlflow_run_id: str | None = None
    follows: int | None = None
    gate: GateAction | None = None
    findings: str | None = None
    expected_wmape: float | None = None
    widening: float = 1.0
    # What `reconcile` compares its files with. The plan is the overrides, budget and lead times.
    events_fingerprint: str | None = None
    plan_fingerprint: str | None = None

    @property
    def is_complete(self) -> bool:
        return self.status == "complete"

    @property
    def was_issued(self) -> bool:
        """A dropped version keeps its forecasts, so that they can still be scored."""
        return self.status in ("complete", "dropped")

    @property
    def is_whole(self) -> bool:
        """Whether all its results can be read."""
        return self.status in ("complete", "held", "withdrawn")

    def marked(self, status: Status) -> "Run":
        return self.model_copy(update={"status": status})

    @property
    def forecast_table(self) -> Table:
        """Where this version's forecast is in the form that the user asked for."""
        by_day = self.read_settings()["weekly_to_daily"] and self.read_layout().date_type == "week"
        return DAILY_FORECAST if by_day else FORECASTS

    def changes(self, settings: Settings) -> dict[str, tuple[Any, Any]]:
        """Each setting that differs: what it was, and what it is."""
        then, now = self.read_settings(), settings.decisive(with_defaults=True)
        pairs = {name: (then.get(name), now.get(name)) for name in sorted({*then, "llm"})}
        return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}

    def has_subject_of(self, settings: Settings) -> bool:
        return self.changes(settings).keys().isdisjoint(SUBJECT)

    def has_same_subject(self, other: "Run") -> bool:
        """Whether both forecast the same measure, for the same kind of series."""
        ours, theirs = self.read_settings(), other.read_settings()
        is_alike = all(ours[name] == theirs[name] for name in SUBJECT)
        return is_alike and self.read_layout().has_periods_of(other.read_layout())

    def read_layout(self) -> Layout:
        return decode(Layout, self.layout)

    def read_settings(self) -> dict[str, Any]:
        return dict(json.loads(self.settings))


def all_runs(runtime: Runtime) -> list[Run]:
    """Oldest first."""
    return runs_in(runtime, RUNS)


def runs_in(runtime: Runtime, table: Table) -> list[Run]:
    if not runtime.exists(table.name):
        return []
    rows = runtime.collect(runtime.read(table.name)).sort_values("agent_version")
    if (newest := rows["format_version"].max()) > FORMAT_VERSION:
        raise CombocastError(
            f"This project's tables have format version {newest}, and this combocast reads up to "
            f"{FORMAT_VERSION}. Upgrade combocast."
        )
    return [Run(**row) for row in pa.Table.from_pandas(rows, preserve_index=False).to_pylist()]


def complete_runs(runtime: Runtime) -> list[Run]:
    return [run for run in all_runs(runtime) if run.is_complete]


def waiting_runs(runs: list[Run]) -> list[Run]:
    """Those held since the last published fit. A reconciliation does not answer them."""
    fits = [run.agent_version for run in runs if run.was_issued and run.kind != "reconcile"]
    since = max(fits, default=0)
    return [run for run in runs if run.status == "held" and run.agent_version > since]


def require_project(runtime: Runtime) -> None:
    """Before a claim, which would leave a table at a mistyped path. A held version will do."""
    if not any(run.is_whole for run in all_runs(runtime)):
        raise UserError(
            "This project has no finished forecast. Check path and project_name, or run "
            "`combocast iterate` (in Python, iterate_forecast) first."
        )


def current_run(runtime: Runtime) -> Run:
    if runs := complete_runs(runtime):
        return runs[-1]
    require_project(runtime)
    newest = [run for run in all_runs(runtime) if run.is_whole][-1]
    chosen = f"--agent-version {newest.agent_version}"
    raise UserError(
        f"This project has no published forecast: version {newest.agent_version} is "
        f"{newest.status}. See why with `combocast report SETTINGS report.html {chosen}`. If its "
        "data is wrong, correct it and run `combocast iterate`. If it is right, accept it with "
        f"`combocast publish SETTINGS {chosen}` (in Python, publish_forecast)."
    )


def stored_run(runtime: Runtime, version: VersionName | None = None) -> Run:
    """The version with this number or label, published or not, or else the current one."""
    if version is None:
        return current_run(runtime)
    runs = {run.agent_version: run for run in all_runs(runtime) if run.is_whole}
    if not runs:
        require_project(runtime)
    if (number := number_of(runtime, version)) not in runs:
        raise UserError(f"There is no complete version {number}. Choose from {list(runs)}.")
    return runs[number]


def earlier_runs(runtime: Runtime, run: Run) -> list[Run]:
    """The versions that led to `run`, oldest first. One that was corrected is not among them."""
    runs = {other.agent_version: other for other in all_runs(runtime)}
    line = [run]
    while line[0].follows is not None:
        line.insert(0, runs[line[0].follows])
    return line[:-1]


def last_close(runtime: Runtime, run: Run) -> Run | None:
    """What `run` is compared with: the last version from an earlier origin, or else the last."""
    layout = run.read_layout()

    def preference(one: Run) -> tuple[bool, bool, int]:
        is_alike = run.has_same_subject(one)
        return is_alike, is_alike and one.read_layout().end < layout.end, one.agent_version

    kept = (earlier for earlier in earlier_runs(runtime, run) if earlier.is_complete)
    return max(kept, key=preference, default=None)


def newest_fit(runs: Iterable[Run]) -> Run:
    """A reconciliation only repeats the fit before it."""
    return [run for run in runs if run.kind != "reconcile"][-1]


def holders_of_fits(runs: Iterable[Run], version: int) -> list[int]:
    """The version that made its fits, and each reconciliation from there to itself.

    In an older project each of those has a copy, and the first may have lost its own.
    """
    parents = {run.agent_version: run.based_on for run in runs if run.kind == "reconcile"}
    line = [version]
    while parent := parents.get(line[0]):
        line.insert(0, parent)
    return line


def save_runs(runtime: Runtime, *changed: Run) -> None:
    """In one commit."""
    runs = {run.agent_version: run for run in changed}
    only = changed[0].agent_version if len(runs) == 1 else None
    if only is None:
        runs = {run.agent_version: run for run in all_runs(runtime)} | runs
    rows = pa.Table.from_pylist([run.model_dump() for run in runs.values()], RUNS.schema())
    runtime.write(runtime.frame(rows), RUNS.name, only)
