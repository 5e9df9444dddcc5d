"""Results as pandas frames, the current version's or `agent_version`'s, and questions."""

from collections.abc import Sequence
from os import PathLike, fspath
from pathlib import Path

import pandas as pd

from combocast.analyst import asking
from combocast.analyst.answer import Answer
from combocast.api.info import AgentInfo
from combocast.comparing.account import Account
from combocast.comparing.compare import compare
from combocast.comparing.explain import explain
from combocast.core.errors import UserError
from combocast.project.version import open_version
from combocast.tables import results as tables
from combocast.tables.scenarios import SCENARIO_FORECASTS
from combocast.tables.table import Table
from combocast.workbook import writing
from combocast.workflows.proposals import open_proposals


def get_agent_forecast(
    agent_info: AgentInfo,
    *,
    include_backtests: bool = False,
    agent_version: int | str | None = None,
) -> pd.DataFrame:
    """A row per combo and future date, or per day with `weekly_to_daily`.

    `include_backtests` adds the blend's backtest rows, and `run_type` to tell them apart.
    """
    with open_version(agent_info.settings, agent_version) as version:
        future = version.to_pandas(version.run.forecast_table)
        if not include_backtests:
            return future
        past = version.to_pandas(tables.BACKTESTS, "is_best")
    keys = future.iloc[:, 1 : 2 + len(version.layout.labels)].drop_duplicates()
    past = keys.merge(past.drop(columns=["candidate", "is_best"]), on="combo")
    past["run_type"] = past.pop("is_holdout").map({True: "holdout", False: "backtest"})
    return pd.concat([future.assign(run_type="future"), past], ignore_index=True)


def get_scenario_forecasts(
    agent_info: AgentInfo, *, agent_version: int | str | None = None
) -> pd.DataFrame:
    """A row per scenario, combo and future date."""
    rows = _read(agent_info, SCENARIO_FORECASTS, agent_version)
    return rows.sort_values("scenario", kind="stable", ignore_index=True)


def get_best_agent_run(
    agent_info: AgentInfo, full_run_info: bool = False, *, agent_version: int | str | None = None
) -> pd.DataFrame:
    """A row per combo. `full_run_info` adds the run's identity, times and settings."""
    with open_version(agent_info.settings, agent_version) as version:
        run, best = version.run, version.to_pandas(tables.BEST_RUNS)
    if not full_run_info:
        return best
    about = run.model_dump(include={"run_id", "kind", "hist_end_date", "started_at", "finished_at"})
    about = run.read_settings() | about
    added = pd.DataFrame([{name: about[name] for name in about if name not in best}])
    return best.merge(added, how="cross")


def get_eda_data(agent_info: AgentInfo, *, agent_version: int | str | None = None) -> pd.DataFrame:
    """A row per fact about each combo's history."""
    return _read(agent_info, tables.EDA, agent_version)


def get_summarized_models(
    agent_info: AgentInfo, *, agent_version: int | str | None = None
) -> pd.DataFrame:
    """A row per fact about each blend member: recipe, parameters and importances."""
    return _read(agent_info, tables.MODEL_SUMMARIES, agent_version)


def get_proposed_events(
    agent_info: AgentInfo, *, agent_version: int | str | None = None
) -> pd.DataFrame:
    """The LLM's events that your own do not have yet, as a frame that `events` takes."""
    settings = agent_info.settings
    events = agent_info.frames.get("events", settings.events)
    with open_version(settings, agent_version) as version:
        return open_proposals(version.runtime, settings, events, version.run).cells


def write_workbook(
    agent_info: AgentInfo, file: str | PathLike[str], *, agent_version: int | str | None = None
) -> None:
    """Save the planning workbook as an .xlsx file. It can be read back as `overrides`."""
    writing.write_workbook(agent_info.settings, fspath(file), agent_version)


def _read(agent_info: AgentInfo, table: Table, name: int | str | None) -> pd.DataFrame:
    with open_version(agent_info.settings, name) as version:
        return version.to_pandas(table)


def compare_forecast(
    agent_info: AgentInfo,
    combo: str | None = None,
    *,
    against: int | str | None = None,
    scenario: str | None = None,
    budget: bool = False,
    last_year: bool = False,
    agent_version: int | str | None = None,
) -> Account:
    """Why it changed: store the bridge in the table `bridge`, and describe that of `combo`.

    It runs from the version `against`, by default the last from an earlier origin, or from the
    base to `scenario`, or from the stored budget or last year. Print the result. Its `table` has
    the rows of `combo`, a series or a total, which by default is that of all series.
    """
    if not isinstance(budget, bool):
        raise UserError("budget is True or False here. `reconcile_forecast` stores a new one.")
    others = {"budget": budget, "last_year": last_year}
    settings = agent_info.settings
    return compare(settings, against, agent_version, scenario=scenario, combo=combo, **others)


def explain_forecast(
    agent_info: AgentInfo, combo: str | None = None, *, agent_version: int | str | None = None
) -> Account:
    """Why a series or total, by default that of all series, has the forecast that it has.

    Print the result. Its `table` has a row per date and a column per component. No LLM is called.
    """
    return explain(agent_info.settings, combo, agent_version)


def ask_agent(
    agent_info: AgentInfo,
    question: str = "",
    *,
    audience: str = "",
    context: str | Path | Sequence[str | Path] = (),
    allow_python: bool | None = None,
    rerun: int | None = None,
) -> Answer:
    """Have the LLM plan, code and word an answer about the newest version, and save it as a page.

    `context` names further files or folders to query. `allow_python` overrides the setting.
    `rerun` is a saved question's number: its code runs again, with no LLM.
    The result has `answer`, `plan`, `code`, `tables`, `charts`, `tokens`, `warnings` and `page`.
    Its `brief` is the page without the workings.
    """
    settings = agent_info.settings.allowing_python(allow_python)
    if rerun is None:
        places = [context] if isinstance(context, str | Path) else context
        return asking.ask(settings, question, audience, places)
    if question or audience or context:
        raise UserError("rerun repeats a saved question: give no question, audience or context.")
    return asking.rerun(settings, rerun)
