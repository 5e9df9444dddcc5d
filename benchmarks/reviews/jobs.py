"""One job on a panel with an LLM, and each series' error beside that of the rules."""

from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

import combocast
from benchmarks.contest import Contest
from benchmarks.events import ALONE
from benchmarks.product import enter_alone
from benchmarks.relay import Relay
from combocast.core.calendar import Calendar, periods_of
from combocast.storage.delta import read_table

_CHATS = {"search": "searches", "review": "reviews", "blind review": "blind"}


def score(contest: Contest, relay: Relay, is_whole: bool) -> pd.DataFrame:
    """A row per series. Unless it `is_whole`, the rules search and the LLM only reviews."""
    no_search = patch("combocast.workflows.iterate.checked_endpoint", return_value=None)
    with TemporaryDirectory(prefix="combocast-benchmark-") as folder:
        agent = _agent(folder, contest, contest.table, llm=relay.settings)
        with nullcontext() if is_whole else no_search:
            combocast.iterate_forecast(agent)
        best = combocast.get_best_agent_run(agent)
        combos = contest.keys.astype(str).merge(best, how="left")["combo"]
        both, reviews = _stored(folder, "llm_forecasts"), _stored(folder, "reviews")
        tokens = _tokens(folder, 1, combos)
        if is_whole and not relay.pending:
            table, end = _with_the_next_period(contest)
            combocast.update_forecast(
                _agent(folder, contest, table, llm=relay.settings, hist_end_date=end)
            )
            tokens["update"] = sum(_tokens(folder, 2, combos).values())

    def error(forecast: np.ndarray) -> np.ndarray:
        return np.nansum(np.abs(forecast - contest.test), axis=1)

    def by_step(column: str) -> np.ndarray:
        wide = both.pivot(index="combo", columns="horizon", values=column)
        return wide.reindex(combos).fillna(0).to_numpy()

    rules = enter_alone(contest).forecast if is_whole else by_step("without_llm")
    held = reviews.reindex(columns=["combo", "is_blind", "weight"]).query("is_blind == False")
    return pd.DataFrame(
        {
            "rules": error(rules),
            "llm": error(by_step("with_llm")),
            "is_reviewed": combos.isin(held["combo"]),
            "weight": combos.map(held.set_index("combo")["weight"]).astype(float),
            **tokens,
        }
    )


def _agent(folder: str, contest: Contest, table: pd.DataFrame, **more: Any) -> Any:
    keys, settings = list(contest.keys), ALONE | contest.settings | {"gate": "off"} | more
    project = combocast.set_project_info("benchmark", folder, keys, "value", contest.date_type)
    return combocast.set_agent_info(
        project, input_data=table, forecast_horizon=contest.horizon, **settings
    )


def _with_the_next_period(contest: Contest) -> tuple[pd.DataFrame, Any]:
    last = periods_of(contest.settings["hist_end_date"], contest.date_type)
    day = pd.Timestamp(str(Calendar(contest.date_type).dates(last + 1)))
    new = contest.keys.assign(Date=day, value=contest.test[:, 0])
    return pd.concat([contest.table, new]), day.to_pydatetime()


def _tokens(folder: str, version: int, combos: pd.Series) -> dict[str, float]:
    """By the kind of chat, on average over the panel."""
    names = ["agent_version", "chat", "input_tokens", "output_tokens"]
    steps = _stored(folder, "transcripts").reindex(columns=names)
    steps = steps[steps["agent_version"] == version].fillna({"chat": "search"})
    spent = steps.groupby("chat")[names[2:]].sum().sum(axis=1)
    return {name: spent.get(chat, 0) / len(combos) for chat, name in _CHATS.items()}


def _stored(folder: str, table: str) -> pd.DataFrame:
    path = Path(folder, "benchmark", table)
    return read_table(str(path)).to_pandas() if path.exists() else pd.DataFrame()
