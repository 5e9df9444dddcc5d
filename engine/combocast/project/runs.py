"""The `runs` table: which versions exist, and which are complete."""

import json
from datetime import date, datetime
from typing import Any, Literal

import pyarrow as pa
from pydantic import BaseModel, ConfigDict

from combocast.core.codec import decode
from combocast.core.errors import CombocastError, UserError
from combocast.runtime import Runtime
from combocast.tables.layout import Layout
from combocast.tables.results import DAILY_FORECAST, FORECASTS, FORMAT_VERSION, RUNS
from combocast.tables.table import Table

Kind = Literal["iterate", "update", "reconcile"]


class Run(BaseModel):
    model_config = ConfigDict(frozen=True)

    agent_version: int
    run_id: str
    kind: Kind
    status: Literal["running", "complete", "dropped"] = "running"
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

    @property
    def is_complete(self) -> bool:
        return self.status == "complete"

    @property
    def was_issued(self) -> bool:
        """A dropped version keeps its forecasts, so that they can still be scored."""
        return self.status != "running"

    @property
    def forecast_table(self) -> Table:
        """Where this version's forecast is in the form that the user asked for."""
        by_day = self.read_settings()["weekly_to_daily"] and self.read_layout().date_type == "week"
        return DAILY_FORECAST if by_day else FORECASTS

    def read_layout(self) -> Layout:
        return decode(Layout, self.layout)

    def read_settings(self) -> dict[str, Any]:
        return dict(json.loads(self.settings))


def all_runs(runtime: Runtime) -> list[Run]:
    """Oldest first."""
    if not runtime.exists(RUNS.name):
        return []
    rows = runtime.collect(runtime.read(RUNS.name)).sort_values("agent_version")
    if (newest := rows["format_version"].max()) > FORMAT_VERSION:
        raise CombocastError(
            f"This project's tables have format version {newest}, and this combocast reads up to "
            f"{FORMAT_VERSION}. Upgrade combocast."
        )
    return [Run(**row) for row in rows.astype(object).where(rows.notna(), None).to_dict("records")]


def complete_runs(runtime: Runtime) -> list[Run]:
    return [run for run in all_runs(runtime) if run.is_complete]


def complete_run(runtime: Runtime, version: int | None = None) -> Run:
    """The version asked for, or else the newest."""
    runs = {run.agent_version: run for run in complete_runs(runtime)}
    if not runs:
        raise UserError(
            "This project has no finished forecast. Check path and project_name, or run "
            "`combocast iterate` (in Python, iterate_forecast) first."
        )
    if version is not None and version not in runs:
        raise UserError(f"There is no complete version {version}. Choose from {list(runs)}.")
    return runs[version or max(runs)]


def save_run(runtime: Runtime, run: Run) -> None:
    row = pa.Table.from_pylist([run.model_dump()], RUNS.schema())
    runtime.write(runtime.frame(row), RUNS.name, run.agent_version)
