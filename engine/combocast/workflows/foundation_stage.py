"""Run the foundation models on the workers, for many combos and all their origins at a time."""

from collections.abc import Iterator
from functools import partial
from math import ceil

import pandas as pd

from combocast.agent.combo import Case, without_fitting
from combocast.agent.orders import orders_for
from combocast.core.codec import decode, encode
from combocast.core.outcome import Outcome
from combocast.core.series import Combo
from combocast.core.task import Task
from combocast.models.foundation import Sources, fill_orders
from combocast.runtime import Frame
from combocast.tables.work import FOUNDATION, SERIES
from combocast.workflows.batches import Block, map_dealt
from combocast.workflows.job import Job

_COMBOS_PER_BATCH = 64


def foundation_stage(job: Job, carried: Frame | None = None) -> None:
    """For a search, or else for an update of the `outcome` that is `carried` for each `combo`."""
    if not (sources := job.settings.foundation_sources()):
        return
    job.progress.stage(f"Running {', '.join(sources)}")
    # The data alone makes up the batches, so the number of workers changes no forecast.
    batches = ceil(job.count(SERIES) / _COMBOS_PER_BATCH)
    rows = job.runtime.sql(
        f"""
        SELECT combo, series,
            CAST((row_number() OVER (ORDER BY digest, combo) - 1) % {batches} AS INT) AS batch
        FROM {{combos}}
        """,
        combos=job.read(SERIES),
    )
    if carried is not None:
        query = "SELECT series, outcome, batch FROM {dealt} JOIN {carried} USING (combo)"
        rows = job.runtime.sql(query, dealt=rows, carried=carried)
    forecast = partial(_forecast, sources, job.settings.task)
    job.write(FOUNDATION, map_dealt(job.runtime, rows, forecast, FOUNDATION.schema(), batches))


def _forecast(sources: Sources, task: Task, rows: pd.DataFrame) -> Iterator[Block]:
    cases = sorted(map(_case, rows.to_dict("records")), key=_by_values)
    orders = {
        order: case.combo.name
        for case in cases
        if not without_fitting(case.combo, task)
        for order in orders_for(case, sources, task)
    }
    forecasts = fill_orders(list(orders), task.horizon, sources)
    for (order, combo), forecast in zip(orders.items(), forecasts, strict=True):
        if order.series.end in forecast.forecasts:
            yield {"combo": combo, "model": order.candidate.model, "forecasts": encode(forecast)}


def _case(row: dict[str, str]) -> Case:
    stored = decode(Outcome, row["outcome"]) if "outcome" in row else None
    return Case(decode(Combo, row["series"]), previous=stored)


def _by_values(case: Case) -> bytes:
    return case.combo.series.values.tobytes()
