"""The tool that starts a search. It reads and checks input as a batch job does."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from logging.handlers import BufferingHandler
from threading import get_ident
from typing import Any

import pandas as pd
import pyarrow as pa
from pydantic import Field

from combocast.agent.eligibility import reason_to_skip
from combocast.agent.llm_planner import briefing
from combocast.agent.planning import why_not_search
from combocast.agent.search import Search, ToolError
from combocast.agent.tools import Result
from combocast.core.calendar import DateType
from combocast.core.series import Combo
from combocast.core.task import Metric
from combocast.inputs import combo_name, combos_from_rows, read_input
from combocast.inputs.reading import sought_by
from combocast.inputs.sources import Raw, open_source
from combocast.inputs.wording import some
from combocast.integrations.mcp.searching import Request
from combocast.integrations.mcp.workspace import Session, Workspace
from combocast.integrations.options import SEARCH_SETTINGS, settings_for, task_for
from combocast.integrations.study import Study
from combocast.runtime import Runtime, open_runtime
from combocast.settings import Settings
from combocast.settings.data import DataSettings

_NOT_FOR_ONE_SERIES = ("input_data", "combo_variables", "discontinued", "combo_cleanup_date")
_ONLY = "series"  # the key of a table that has no key column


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

    def serve(self, workspace: Workspace) -> Result:
        settings = self._settings()
        task = task_for(settings, self.metric, self.holdout)
        with _warnings() as warnings:
            combo = self._read(self._source(workspace), settings)
        if reason := reason_to_skip(combo, task):
            raise ToolError(f"This series cannot be forecast. {reason}")
        study = Study(combo.series, task, self.keys)
        search = Search(study.bench)
        notes = [*(record.getMessage() for record in warnings), *combo.notes, *study.notes]
        if why := why_not_search(study.bench):
            search.chosen, facts = (), {"next": f"{why} Call get_forecast."}
        else:
            facts = briefing(search)
        search_id = workspace.open(Session(study, search))
        return {"search_id": search_id, "notes": list(dict.fromkeys(notes)), **facts}

    def _settings(self) -> Settings:
        own = {name: value for name, value in self if name in DataSettings.model_fields}
        reading = [
            one for one in DataSettings.model_fields if one not in (*own, *_NOT_FOR_ONE_SERIES)
        ]
        keys = {"combo_variables": list(self.keys)} if self.keys else {}
        allowed = (*SEARCH_SETTINGS, "max_silent_periods", *reading)
        return settings_for(self.settings, allowed, **own, **keys)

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
            keyed = source if self.keys else _with_one_key(source, settings, runtime)
            data = read_input(keyed, settings, runtime)
            name = combo_name(list(self.keys.values()) or [_ONLY])
            wanted = runtime.frame(pa.table({"combo": [name]}))
            query = "SELECT * FROM {rows} JOIN {wanted} USING (combo)"
            rows = runtime.collect(runtime.sql(query, rows=data.frame, wanted=wanted))
            if rows.empty:
                names = runtime.sql("SELECT DISTINCT combo FROM {rows} ORDER BY 1", rows=data.frame)
                found = some(runtime.collect(names)["combo"].tolist(), shown=20)
                raise ToolError(f"There is no series {name}. Set keys to one of: {found}.")
        return combos_from_rows(rows, data.layout, settings)[0]


def _with_one_key(source: object, settings: Settings, runtime: Runtime) -> Raw:
    keyless = settings.model_copy(update={"combo_variables": ()})
    raw = open_source(source, sought_by(keyless), runtime)
    frame = runtime.sql(f"SELECT *, '{_ONLY}' AS c{len(raw.names)} FROM {{raw}}", raw=raw.frame)
    return replace(raw, frame=frame, names=[*raw.names, *settings.combo_variables])


@contextmanager
def _warnings() -> Iterator[list[logging.LogRecord]]:
    """This thread's alone, since the others serve other clients."""
    handler, thread = BufferingHandler(capacity=10_000), get_ident()
    handler.addFilter(lambda record: record.thread == thread)
    logger = logging.getLogger("combocast")
    logger.addHandler(handler)
    try:
        yield handler.buffer
    finally:
        logger.removeHandler(handler)
