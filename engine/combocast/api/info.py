"""Describe a project and its input. Nothing is read or written until a job runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from os import PathLike
from typing import Any

from combocast.core.errors import UserError
from combocast.inputs.sources.arrow import as_pandas, is_spark
from combocast.llm.settings import Llm
from combocast.settings import Settings, validate_settings

_ENGINES = {"local": "local", "local_machine": "local", "spark": "spark"}
SIDE_TABLES = ("events", "notes", "budget", "attributes")  # unlike settings, they may be frames


@dataclass(frozen=True)
class ProjectInfo:
    values: Mapping[str, Any] = field(repr=False)
    tables: Mapping[str, object] = field(repr=False)  # each of `SIDE_TABLES`: a path or a frame


@dataclass(frozen=True)
class AgentInfo:
    settings: Settings
    source: object = field(repr=False)  # a frame, or None where `settings.input_data` is a path
    frames: Mapping[str, Any] = field(repr=False)  # those of `SIDE_TABLES` that are frames
    overwrite: bool = False

    def settings_for(
        self, parallel_processing: str | None = None, inner_parallel: bool = False, **given: Any
    ) -> Settings:
        """With a job's own arguments. One left as None keeps the setting's value."""
        if parallel_processing is not None and parallel_processing not in _ENGINES:
            raise UserError(f"parallel_processing must be None or one of {list(_ENGINES)}.")
        engine = parallel_processing and _ENGINES[parallel_processing]
        given |= {"engine": engine, "inner_parallel": inner_parallel or None}
        # Defaults stay unset, so that a job can tell what the user chose.
        chosen = {name: getattr(self.settings, name) for name in self.settings.model_fields_set}
        return validate_settings(chosen | without_none(given))


def set_project_info(
    project_name: str = "finn_project",
    path: str | PathLike[str] | None = None,
    combo_variables: str | Sequence[str] | None = None,
    target_variable: str | None = None,
    date_type: str | None = None,
    fiscal_year_start: int = 1,
    weekly_to_daily: bool = False,
    **settings: Any,
) -> ProjectInfo:
    """Name a project and its columns. Any other setting can be given by its name.

    Without `path`, results go to `combocast-results` in the working folder.
    """
    values = {
        "project_name": project_name,
        "path": path or "./combocast-results",
        "combo_variables": _as_list(combo_variables),
        "target_variable": target_variable,
        "date_type": date_type,
        "fiscal_year_start": fiscal_year_start,
        "weekly_to_daily": weekly_to_daily,
    }
    tables = {name: settings.pop(name, None) for name in SIDE_TABLES}
    values = without_none(values | settings | _attributes(tables, values))
    # Checked now, so that a mistake is reported where it was made.
    checked = validate_settings({"forecast_horizon": 1, **values})
    return ProjectInfo({**values, "path": checked.path}, tables)


def set_agent_info(
    project_info: ProjectInfo,
    llm: Llm | Mapping[str, Any] | None = None,
    input_data: object = None,
    forecast_horizon: int | None = None,
    external_regressors: str | Sequence[str] | None = None,
    hist_end_date: date | str | None = None,
    *,
    overwrite: bool = False,
    events: object = None,
    notes: object = None,
    budget: object = None,
    attributes: object = None,
    **settings: Any,
) -> AgentInfo:
    """Say what to forecast. Any other setting can be given by its name.

    `input_data`, `events`, `notes` and `budget` are each a path or a pandas, Polars or Spark frame.
    So is `attributes`, unless it lists some of the input's columns.
    Without `llm`, rules plan the search. If the data or settings differ from the last version's,
    `iterate_forecast` needs `overwrite`.
    """
    given = {"input_data": input_data, "events": events, "notes": notes, "budget": budget}
    tables = {**project_info.tables, **without_none(given | {"attributes": attributes})}
    described = _attributes(tables, {**project_info.values, **settings})
    paths, frames = paths_and_frames(tables)
    values = {
        **paths,
        **described,
        "llm": llm,
        "engine": "spark" if is_spark(input_data) else None,
        "forecast_horizon": forecast_horizon,
        "external_regressors": _as_list(external_regressors),
        "hist_end_date": hist_end_date,
    }
    usual = {} if tables["notes"] is None else {"llm_events": "propose"}
    checked = validate_settings(usual | {**project_info.values, **without_none(values | settings)})
    return AgentInfo(checked, frames.pop("input_data", None), frames, overwrite)


def paths_and_frames(tables: Mapping[str, object]) -> tuple[dict[str, Any], dict[str, Any]]:
    """A path is a setting. A frame is handed to the job beside the settings."""
    paths = {name: table for name, table in tables.items() if isinstance(table, str | PathLike)}
    return paths, without_none({name: tables[name] for name in tables.keys() - paths})


def _attributes(tables: dict[str, object], values: Mapping[str, Any]) -> dict[str, object]:
    """As a setting. Only a frame stays among `tables`, and the setting then has its columns."""
    frame = tables["attributes"] = as_pandas(tables["attributes"])
    if not hasattr(frame, "columns"):
        tables["attributes"] = None
        return without_none({"attributes": frame})
    keys = values.get("combo_variables", ())
    return {"attributes": [str(name).strip() for name in frame.columns if name not in keys]}


def _as_list(names: str | Sequence[str] | None) -> Sequence[str] | None:
    return [names] if isinstance(names, str) else names


def without_none(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
