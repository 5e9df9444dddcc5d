"""Each combo's search: by the LLM while it can be reached and paid for, and else by the rules."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pandas as pd
import pyarrow as pa

from combocast.agent.combo import Agent
from combocast.agent.planners import search_tools
from combocast.core.errors import UserError
from combocast.llm.chat import Endpoint, connect
from combocast.runtime import Frame, Runtime
from combocast.settings import Settings
from combocast.tables.work import OUTCOMES, SERIES
from combocast.workflows.job import Job
from combocast.workflows.stages.batches import Block, map_dealt
from combocast.workflows.stages.panel import panel_choice
from combocast.workflows.stages.series import series_stage

_CHECKED = pa.schema([("reached", pa.bool_())])


def checked_endpoint(runtime: Runtime, settings: Settings) -> Endpoint | None:
    if settings.llm is None or settings.effort == "fast":
        return None
    endpoint = connect(settings.llm)
    endpoint.check(search_tools())
    if settings.engine == "spark":
        one_row = runtime.frame(pa.table({"batch": pa.array([0], pa.int32())}))
        runtime.collect(map_dealt(runtime, one_row, partial(_check, endpoint), _CHECKED, 1))
    return endpoint


def _check(endpoint: Endpoint, _: pd.DataFrame) -> Iterator[Block]:
    try:
        endpoint.check()
    except UserError as error:
        raise UserError(
            f"The driver reaches the LLM, but a worker does not. {error}\n"
            "Serverless workers have no internet: use classic compute, or take out `llm`."
        ) from None
    yield {"reached": True}


def search_stage(
    job: Job, endpoint: Endpoint | None, previous: Frame | None = None, reserved: int = 0
) -> None:
    """`reserved` is the part of the token budget that is kept for notes and reviews."""
    agent = Agent(job.task, job.settings.combo_variables, endpoint)
    if endpoint is None:
        series_stage(job, agent, previous=previous)
        return
    chats, budget = endpoint.llm.max_concurrency, job.settings.token_budget
    is_spent = None if budget is None else lambda: search_tokens(job) + reserved >= budget
    agent = replace(agent, endpoint=endpoint.shared_among(job.runtime.workers))
    series_stage(job, agent, chats=chats, previous=previous, until=is_spent)
    if is_spent and (left := job.count(SERIES) - job.count(OUTCOMES, of="DISTINCT combo")):
        spent = f"The token_budget of {budget:,} was spent"
        logging.getLogger("combocast").warning(
            "%s, so the rules plan the other %s combos. To give them to the LLM, raise it and "
            "run with --retry-fallbacks.",
            spent,
            f"{left:,}",
        )
        by_rules = replace(agent, endpoint=None, why_no_llm=f"{spent}, so the rules chose.")
        series_stage(job, by_rules, previous=previous)


def search_tokens(job: Job) -> int:
    choice = panel_choice(job)
    by_combos = job.query("SELECT coalesce(sum(tokens), 0) FROM {_outcomes}").iat[0, 0]
    return int(by_combos) + (choice.decision.tokens if choice else 0)
