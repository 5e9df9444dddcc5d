"""Add up what each series says about its effects, so that its siblings can borrow it."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from combocast.agent.combo import without_fitting
from combocast.core.codec import decode
from combocast.core.series import Combo
from combocast.core.task import Task
from combocast.effects.explaining import contribute_all
from combocast.effects.pooling import SUMS
from combocast.evaluation.folds import origin_grid
from combocast.pipeline.batches import Block
from combocast.pipeline.job import Job
from combocast.tables.work import POOLED


def pooling_stage(job: Job, oldest: int | None = None) -> None:
    """At the end of history, and at the oldest origin, whose prior serves every fold."""
    if job.run.combos < 2 or job.count(POOLED):
        return
    job.progress.stage("Pooling effects")
    task, end = job.settings.task, job.layout.end
    first = min(oldest or end, *origin_grid(end, task))
    leaves = job.sql("SELECT combo, series FROM {_series} WHERE is_leaf")
    sums = job.map_combos(leaves, partial(_sums, [first, end], task), POOLED.schema())
    totals = ", ".join(f"CAST(sum({name}) AS BIGINT) AS {name}" for name in SUMS)
    query = f"SELECT origin, term, {totals} FROM {{sums}} GROUP BY origin, term"
    job.write(POOLED, job.sql(query, sums=sums))


def _sums(origins: list[int], task: Task, rows: pd.DataFrame) -> Iterator[Block]:
    combos = [decode(Combo, text) for text in rows["series"]]
    live = [combo.series for combo in combos if not without_fitting(combo, task)]
    for origin in origins:
        sums = contribute_all([one.until(origin) for one in live if one.start <= origin], task)
        for term, values in sums.items():
            yield {"origin": origin, "term": term, **dict(zip(SUMS, values, strict=True))}
