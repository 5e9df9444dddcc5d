"""The tools that read data: a series, checked as a batch job's input is, or a stored project."""

from typing import Any

import pandas as pd
import pyarrow as pa
from pydantic import Field

from combocast.agent.combo import reason_to_skip
from combocast.agent.planners import briefing, why_not_search
from combocast.agent.search import Search, ToolError
from combocast.agent.tools import ToolResult
from combocast.analyst.sources import open_project
from combocast.analyst.sql import as_records
from combocast.analyst.worker import StepError, query_rows, run_limited
from combocast.core.frequency import DateType
from combocast.core.series import Combo
from combocast.core.task import Metric
from combocast.inputs import combo_name, combos_from_rows, read_input
from combocast.inputs.one_series import ONLY_COMBO
from combocast.inputs.wording import muted, some
from combocast.integrations.mcp.search_tools import Request
from combocast.integrations.mcp.workspace import Session, Workspace
from combocast.integrations.one_series import SeriesAgent
from combocast.integrations.options import SEARCH_SETTINGS, settings_for, task_for
from combocast.runtime import open_runtime
from combocast.settings import Settings
from combocast.settings.analyst import Ask
from combocast.settings.data import DataSettings
from combocast.tables.replay import REPLAY
from combocast.tables.results import RUNS

_NOT_FOR_ONE_SERIES = (
    "input_data",
    "events",
    "combo_variables",
    "discontinued",
    "combo_cleanup_date",
)
_LIMITS = Ask(max_rows=1000)


class LoadSeries(Request):
    """Start a search on one series, from a file or a table. Gives a search_id and scores."""

    name = "load_series"
    file: str | None = Field(None, pattern=r"^[^\x00]*$", description="CSV, Excel or Parquet")
    table: dict[str, list[Any]] | None = Field(
        None, description='Instead of a file: {"Date": ["2025-01-01", ...], "Sales": [12, ...]}'
    )
    keys: dict[str, str] = Field(
        {}, description='If there are many series, the one to take: {"Region": "East"}'
    )
    target_variable: str = Field(description="The column to forecast")
    date_variable: str = "Date"
    date_type: DateType
    forecast_horizon: int
    external_regressors: list[str] = Field([], description="Columns that may drive the target")
    metric: Metric | None = Field(None, description="What candidates are ranked by")
    holdout: int | None = Field(None, ge=0, description="Last periods to keep from the search")
    settings: dict[str, Any] = Field({}, description="Other settings, as error messages name them")

    def serve(self, workspace: Workspace) -> ToolResult:
        settings = self._settings()
        task = task_for(settings, self.metric, self.holdout)
        with muted() as warnings:
            combo = self._read(self._source(workspace), settings)
        if reason := reason_to_skip(combo, task):
            raise ToolError(f"This series cannot be forecast. {reason}")
        agent = SeriesAgent(combo.series, task, self.keys)
        search = Search(agent.experiment)
        notes = [*warnings, *combo.notes, *agent.notes]
        if why := why_not_search(agent.experiment):
            search.chosen, facts = (), {"next": f"{why} Call get_forecast."}
        else:
            facts = briefing(search)
        search_id = workspace.open(Session(agent, search))
        return {"search_id": search_id, "notes": list(dict.fromkeys(notes)), **facts}

    def _settings(self) -> Settings:
        own = {name: value for name, value in self if name in DataSettings.model_fields}
        reading = [
            name for name in DataSettings.model_fields if name not in (*own, *_NOT_FOR_ONE_SERIES)
        ]
        keys = {"combo_variables": list(self.keys)} if self.keys else {}
        allowed = (*SEARCH_SETTINGS, "max_silent_periods", *reading)
        # One series is taken, so a total among the others cannot be counted twice.
        return settings_for({"total_rows": "keep", **self.settings}, allowed, **own, **keys)

    def _source(self, workspace: Workspace) -> object:
        if self.file is not None and self.table is None:
            if not (path := workspace.admit(self.file)).is_file():
                raise ToolError(f"{path} is not a file. Name a CSV, Excel or Parquet file.")
            return path
        if self.file is not None or self.table is None:
            raise ToolError("Give either file or table.")
        if len({len(column) for column in self.table.values()}) != 1:
            raise ToolError("The columns of table must be of one length. Use null for a blank.")
        return pd.DataFrame(self.table)

    def _read(self, source: object, settings: Settings) -> Combo:
        with open_runtime(settings) as runtime:
            data = read_input(source, settings, runtime)
            name = combo_name(list(self.keys.values()) or [ONLY_COMBO])
            wanted = runtime.frame(pa.table({"combo": [name]}))
            query = "SELECT * FROM {rows} JOIN {wanted} USING (combo)"
            rows = runtime.collect(runtime.sql(query, rows=data.frame, wanted=wanted))
            if rows.empty:
                names = runtime.sql("SELECT DISTINCT combo FROM {rows} ORDER BY 1", rows=data.frame)
                found = some(runtime.collect(names)["combo"].tolist(), shown=20)
                raise ToolError(f"There is no series {name}. Set keys to one of: {found}.")
        return combos_from_rows(rows, data.layout, settings)[0]


class QueryProject(Request):
    """Read a batch job's stored results with DuckDB SQL. Without a query, list its tables."""

    name = "query_project"
    project: str = Field(pattern=r"^[^\x00]*$", description="Its folder: <path>/<project_name>")
    query: str | None = Field(None, description="A table's name shows the current version")

    def serve(self, workspace: Workspace) -> ToolResult:
        folder = workspace.admit(self.project)
        if not any((folder / table.name).is_dir() for table in (RUNS, REPLAY)):
            raise ToolError(f"{folder} is not a project. Name the folder that holds `runs`.")
        settings = settings_for({}, (), path=str(folder.parent), project_name=folder.name)
        project = open_project(settings, query=self.query or "")
        if not self.query:
            tables = {x.name: {"about": x.about, "columns": x.columns} for x in project.listed}
            return {"agent_version": project.version, "tables": tables}
        sources = list(project.sources.values())
        try:
            rows = run_limited(_LIMITS, query_rows, self.query, sources, _LIMITS)
        except StepError as error:
            raise ToolError(f"{error}\n{project.hints}") from None
        return {"agent_version": project.version, "rows": list(as_records(rows.to_reader()))}
