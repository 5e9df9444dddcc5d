"""Each combo's search: by the LLM while it can be reached and paid for, and else by the rules."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import pandas as pd
import pyarrow as pa

from combocast.agent.combo import Agent
from combocast.agent.planners import search_tools
from combocast.agent.replay import Replay
from combocast.core.errors import UserError
from combocast.llm.chat import Endpoint, ToolSpec, connect
from combocast.pipeline.batches import Block, map_batches
from combocast.pipeline.fitting.cohorts import Cohorts, cohort_stage, forecast_wave
from combocast.pipeline.fitting.recipe import panel_choice
from combocast.pipeline.fitting.series import series_stage
from combocast.pipeline.fitting.token_budget import TokenBudget
from combocast.pipeline.job import Job
from combocast.runtime import Frame, Runtime
from combocast.settings import Settings
from combocast.tables.work import OUTCOMES, SERIES

_CHECKED = pa.schema([("fault", pa.string())])
_LOG = logging.getLogger("combocast")


def checked_endpoint(runtime: Runtime, settings: Settings) -> Endpoint | None:
    if settings.llm is None or settings.effort == "fast":
        return None
    return checked(runtime, settings, search_tools())


def checked(runtime: Runtime, settings: Settings, tools: Sequence[ToolSpec]) -> Endpoint:
    assert settings.llm
    endpoint = connect(settings.llm)
    endpoint.check(tools)
    if settings.engine != "spark" or endpoint.is_on_driver:
        return endpoint
    one_row = runtime.frame(pa.table({"batch": pa.array([0], pa.int32())}))
    faults = runtime.collect(map_batches(runtime, one_row, partial(_check, endpoint), _CHECKED, 1))
    if faults.empty:
        return endpoint
    _LOG.warning(
        "The driver reaches the LLM, but a worker does not, so the driver will hold the chats. "
        "Set `llm.chats_on: driver` to skip this check. The worker said: %s",
        faults["fault"].iloc[0].partition("\n")[0],
    )
    return endpoint.kept_on_driver()


def _check(endpoint: Endpoint, _: pd.DataFrame) -> Iterator[Block]:
    try:
        endpoint.check()
    except UserError as error:
        yield {"fault": str(error)}


def search_stage(job: Job, endpoint: Endpoint | None, cases: Frame, reserved: int = 0) -> None:
    """`cases` are as for `cohort_stage`.

    `reserved` is the part of the token budget that is kept for notes and reviews.
    """
    by_rules = _by_rules(job)
    # With no replies to go on, a search that needs the LLM is left waiting.
    cohort_stage(job, replace(by_rules, endpoint=Replay() if endpoint else None), cases)
    if endpoint is None:
        series_stage(job, by_rules)
        return
    tokens = job.settings.token_budget
    budget = None if tokens is None else TokenBudget(job, tokens - reserved - _panel_tokens(job))
    shared = None if endpoint.is_on_driver else endpoint.shared_among(job.runtime.workers)
    series_stage(
        job,
        replace(by_rules, endpoint=shared),
        chats=endpoint.llm.max_concurrency,
        until=budget.is_spent if budget else None,
        ration=budget.next_wave if budget else None,
        relay_to=endpoint if endpoint.is_on_driver else None,
    )
    if budget and (left := job.count(SERIES) - job.count(OUTCOMES, of="DISTINCT combo")):
        spent = f"The token_budget of {tokens:,} was spent"
        _LOG.warning(
            "%s, so the rules plan the other %s combos, which have the least to gain. To give "
            "them to the LLM, raise it and run with --retry-fallbacks.",
            spent,
            f"{left:,}",
        )
        by_rules = replace(by_rules, why_no_llm=f"{spent}, so the rules chose.")
        series_stage(job, by_rules)


def begin_together(jobs: Sequence[Job]) -> None:
    """Searches with no LLM share one wave. Each one's `search_stage` goes on from there."""
    cohorts = [Cohorts(job, _by_rules(job), job.read(SERIES)) for job in jobs]
    forecast_wave(cohorts, jobs[0].runtime.workers)


def _by_rules(job: Job) -> Agent:
    return Agent(job.task, job.settings.combo_variables)


def search_tokens(job: Job) -> int:
    by_combos = job.query("SELECT coalesce(sum(tokens), 0) FROM {_outcomes}").iat[0, 0]
    return int(by_combos) + _panel_tokens(job)


def _panel_tokens(job: Job) -> int:
    choice = panel_choice(job)
    return choice.decision.tokens if choice else 0
