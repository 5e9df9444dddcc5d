"""One call from a table to its forecast, over the same readers and jobs as the commands."""

import shutil
import weakref
from collections.abc import Mapping
from dataclasses import replace
from tempfile import mkdtemp
from typing import Any

import pandas as pd

from combocast.api.info import (
    SIDE_TABLES,
    AgentInfo,
    set_agent_info,
    set_project_info,
    without_none,
)
from combocast.api.jobs import iterate_forecast, update_forecast
from combocast.api.result import Result
from combocast.core.errors import HeldError, UserError
from combocast.inputs.inference import infer
from combocast.inputs.one_series import NO_KEYS
from combocast.inputs.sources.arrow import as_pandas, is_spark
from combocast.inputs.wording import warn
from combocast.project.runs import SUBJECT, complete_runs
from combocast.runtime import open_runtime
from combocast.settings import Settings
from combocast.summaries.summary import Summary

# A trial replaces nobody's forecast, so nothing is held, and it has no tables for MLflow to cite.
_FOR_A_TRIAL = {"gate": "warn", "mlflow": {"enabled": False}}
_MOST_DRIVER_ROWS = 5_000_000
# The first moves on with the data, and the second is stored as its periods.
_NO_CAUSE_TO_SEARCH = {"hist_end_date", "fiscal_calendar"}


def forecast(
    input_data: object, horizon: int | None = None, *, overwrite: bool = False, **settings: Any
) -> Result:
    """Forecast each series of a pandas, Polars or Spark frame, a file or a table.

    Any setting is a keyword. Those of `date_variable`, `target_variable`, `combo_variables` and
    `date_type` that are not given are worked out, and reported.

    Without `path`, the tables last as long as the result. With it they are a project, which a
    later call with the same settings updates. `overwrite` searches afresh instead.
    """
    given = _checked(horizon, settings)
    source = _as_table(input_data)
    if "path" in given:
        place = {"engine": "spark"} if is_spark(source) else {}
        return _run(source, place | given, {}, overwrite)
    _require_one_machine(source, given)
    folder = mkdtemp(prefix="combocast-")
    try:
        result = _run(source, given, {**_FOR_A_TRIAL, "engine": "local", "path": folder}, True)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    # With the agent, which may outlive the result in the hands of other functions.
    weakref.finalize(result.agent, shutil.rmtree, folder, ignore_errors=True)
    return result


def _run(
    source: object, given: dict[str, Any], trial: Mapping[str, Any], overwrite: bool
) -> Result:
    frames = {name: given.pop(name) for name in SIDE_TABLES if hasattr(given.get(name), "columns")}
    inferred = infer(source, {**trial, **given})
    given = {**inferred.settings, **given}
    project = set_project_info(**{**trial, **given, **frames})
    agent = set_agent_info(project, input_data=source, engine={**trial, **given}.get("engine"))
    keywords = ", ".join(f"{name}={value!r}" for name, value in inferred.settings.items())
    assumed = [f"Assumed {keywords}."] * bool(keywords) + list(inferred.remarks)
    if assumed:
        warn("\n".join(assumed))
    return Result(agent, _job(agent, overwrite), tuple(assumed), given)


def _job(agent: AgentInfo, overwrite: bool) -> Summary:
    try:
        if not overwrite and _can_be_updated(agent.settings):
            return update_forecast(agent)
        return iterate_forecast(replace(agent, overwrite=True))
    except HeldError as held:
        remedy = 'Calling forecast again with gate="warn" accepts it too.'
        raise HeldError(f"{held} {remedy}", held.agent_version) from None


def _can_be_updated(settings: Settings) -> bool:
    """An update keeps the stored choices, so it would pass over most new settings."""
    with open_runtime(settings) as runtime:
        if not (runs := complete_runs(runtime)):
            return False
    changes = runs[-1].changes(settings)
    for name in filter(changes.__contains__, SUBJECT):
        before, now = changes[name]
        raise UserError(
            f"{settings.project_root} holds another forecast: its {name} is {before!r}, not "
            f"{now!r}. Give another `project_name`, or overwrite=True to replace it."
        )
    return changes.keys() <= _NO_CAUSE_TO_SEARCH


def _checked(horizon: int | None, settings: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: as_pandas(value) for name, value in without_none(settings).items()}
    if horizon is not None and "forecast_horizon" in given:
        raise UserError("horizon and forecast_horizon are one setting. Give only one of them.")
    for name in ("combo_variables", "external_regressors"):
        if isinstance(given.get(name), str):
            given[name] = [given[name]]
    if "combo_variables" in given:
        given["combo_variables"] = list(given["combo_variables"]) or list(NO_KEYS)
    usual = without_none({"project_name": "forecast", "forecast_horizon": horizon})
    return usual | given


def _as_table(source: object) -> object:
    """A frame is copied, so that a replay sees it as it is now."""
    if isinstance(source, pd.Series):
        source = source.to_frame("value" if source.name is None else source.name)
    if not isinstance(source, pd.DataFrame):
        return as_pandas(source)
    frame, index = pd.DataFrame(source, copy=True), source.index
    if index.nlevels == 1 and (index.name is not None or index.dtype.kind in "iu"):
        return frame
    # The reader takes only named levels, and so passes over the numbers of rows.
    unnamed = ["index"] if index.nlevels == 1 else [f"level_{n}" for n in range(index.nlevels)]
    return frame.rename_axis(
        [name or other for name, other in zip(index.names, unnamed, strict=True)]
    )


def _require_one_machine(source: Any, given: Mapping[str, Any]) -> None:
    """A cluster's workers cannot reach the driver's temporary folder."""
    remedy = "Set `path` to a folder or a schema that the cluster can write to."
    if given.get("engine") == "spark":
        raise UserError(f"Spark needs a place for its tables. {remedy}")
    if is_spark(source) and source.limit(_MOST_DRIVER_ROWS + 1).count() > _MOST_DRIVER_ROWS:
        raise UserError(
            f"Without `path`, a Spark frame is forecast on the driver, and this one has over "
            f"{_MOST_DRIVER_ROWS:,} rows. {remedy}"
        )
