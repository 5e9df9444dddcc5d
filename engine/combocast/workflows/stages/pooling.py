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
from combocast.runtime import Frame
from combocast.tables.work import POOLED
from combocast.workflows.job import Job
from combocast.workflows.stages.batches import Block


def pooling_stage(job: Job, oldest: int | None = None, earlier: Job | None = None) -> None:
    """At the end of history, and at the oldest origin, whose prior serves every fold.

    An `earlier` version has the same past. Its oldest sums serve until they are a horizon behind.
    """
    if job.run.combos < 2 or job.count(POOLED):
        return
    job.progress.stage("Pooling effects")
    task, end = job.settings.task, job.layout.end
    first = min(oldest or end, *origin_grid(end, task))
    standing = _oldest_sums(earlier, range(first - task.horizon, first + 1)) if earlier else None
    origins = [first, end] if standing is None else [end]
    leaves = job.sql("SELECT combo, series FROM {_series} WHERE is_leaf")
    sums = job.map_combos(leaves, partial(_sums, origins, task), POOLED.schema())
    totals = ", ".join(f"CAST(sum({name}) AS BIGINT) AS {name}" for name in SUMS)
    query = f"SELECT origin, term, {totals} FROM {{sums}} GROUP BY origin, term"
    pooled = job.sql(query, sums=sums)
    if standing is not None:
        query = "SELECT * FROM {pooled} UNION ALL SELECT * FROM {standing}"
        pooled = job.sql(query, pooled=pooled, standing=standing)
    job.write(POOLED, pooled)


def _oldest_sums(version: Job, origins: range) -> Frame | None:
    """If their origin is one of these."""
    oldest = version.query("SELECT origin FROM {_pooled_effects} ORDER BY origin LIMIT 1")["origin"]
    if oldest.empty or (origin := int(oldest.iloc[0])) not in origins:
        return None
    columns = ", ".join(["origin", "term", *SUMS])
    return version.sql(f"SELECT {columns} FROM {{_pooled_effects}} WHERE origin = {origin}")


def _sums(origins: list[int], task: Task, rows: pd.DataFrame) -> Iterator[Block]:
    combos = [decode(Combo, text) for text in rows["series"]]
    live = [combo.series for combo in combos if not without_fitting(combo, task)]
    for origin in origins:
        sums = contribute_all([one.until(origin) for one in live if one.start <= origin], task)
        for term, values in sums.items():
            yield {"origin": origin, "term": term, **dict(zip(SUMS, values, strict=True))}
