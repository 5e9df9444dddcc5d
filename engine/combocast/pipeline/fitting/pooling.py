"""Add up what each series says about its effects and season, so that its siblings can borrow it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from combocast.agent.combo import without_fitting
from combocast.core import tuning
from combocast.core.calendar import periods_of
from combocast.core.codec import decode, encode
from combocast.core.series import Combo, Series
from combocast.core.task import Task
from combocast.effects.explaining import contribute_all, seasons_to_lend
from combocast.effects.groups import GROUP_MARK
from combocast.effects.pooling import SUMS, priors_from
from combocast.effects.seasons import may_borrow
from combocast.evaluation.folds import origin_grid
from combocast.pipeline.batches import Block, stacked, unstamped
from combocast.pipeline.fitting.rivals import told_of_rivals
from combocast.pipeline.job import Job
from combocast.project.version import column_list, literal
from combocast.runtime import Frame
from combocast.tables.work import POOLED, SERIES


def pooling_stage(job: Job, oldest: int | None = None) -> None:
    """At the end of history, and at the oldest origin, whose prior serves every fold."""
    stored = job.read(SERIES)
    if (told := told_of_rivals(job, stored)) is not stored:
        job.write(SERIES, told)
    if job.run.combos < 2 or job.count(POOLED):
        return
    job.progress.stage("Pooling effects")
    task, end = job.settings.task, job.layout.end
    first = min(oldest or end, *origin_grid(end, task))
    leaves = job.sql("SELECT combo, series FROM {_series} WHERE is_leaf")
    sums = _added(job, job.map_combos(leaves, partial(_sums, [first, end], task), POOLED.schema()))
    job.write(POOLED, _with_seasons(job, sums, first))


def _added(job: Job, sums: Frame) -> Frame:
    """The driver will hold them, so those of groups are limited."""
    totals = ", ".join(f"CAST(sum({name}) AS BIGINT) AS {name}" for name in SUMS)
    is_group = f"substr(term, 1, 1) = '{GROUP_MARK}'"
    query = f"""
        WITH totals AS (
            SELECT origin, term, season, {totals} FROM {{sums}} GROUP BY origin, term, season
        ), placed AS (
            SELECT *, row_number() OVER (
                PARTITION BY origin, {is_group} ORDER BY weight DESC, size, term
            ) AS _place FROM totals
        )
        SELECT {column_list(POOLED.columns)} FROM placed
        WHERE NOT {is_group} OR _place <= {tuning.MOST_GROUP_SUMS}
    """
    return job.sql(query, sums=sums)


def _with_seasons(job: Job, sums: Frame, first: int) -> Frame:
    """Those of a sample of the series, at each origin that has a young one to serve."""
    frequency, end = job.layout.frequency, job.layout.end
    query = "SELECT combo, min(`date`) AS began FROM {input_data} WHERE target <> 0 GROUP BY combo"
    starts = job.sql(query)
    dates = job.query("SELECT DISTINCT began FROM {starts}", starts=starts)["began"]
    periods = periods_of(list(dates), frequency).tolist()
    origins = [origin for origin in (first, end) if may_borrow(periods, origin, frequency)]
    if not origins:
        return sums
    bounds = tuning.LENDERS if frequency.days > 1 else tuning.DAILY_LENDERS
    # Those with the most years to lend come first.
    years = end - frequency.year_lag * np.arange(3, 0, -1)
    ages = (f"began > {literal(day)}" for day in job.layout.calendar.dates(years))
    query = f"""
        SELECT combo, series FROM {{_series}} JOIN {{starts}} USING (combo)
        ORDER BY {", ".join(ages)}, digest, combo
        LIMIT {np.clip(job.run.combos // 10, *bounds)}
    """
    rows = job.runtime.collect(sums).to_dict("records")
    work = partial(_seasons, origins, replace(job.settings.task, priors=priors_from(rows)))
    seasons = job.map_combos(job.sql(query, starts=starts), work, POOLED.schema())
    query = "SELECT * FROM {sums} UNION ALL SELECT * FROM {seasons}"
    return job.sql(query, sums=stacked(rows, unstamped(POOLED.schema())), seasons=seasons)


def _seasons(origins: list[int], task: Task, rows: pd.DataFrame) -> Iterator[Block]:
    for origin, histories in _histories(origins, task, rows):
        for season in seasons_to_lend([x for x in histories if len(x.observed)], task):
            yield {"origin": origin, "season": encode(season), **dict.fromkeys(SUMS, 0)}


def _sums(origins: list[int], task: Task, rows: pd.DataFrame) -> Iterator[Block]:
    for origin, histories in _histories(origins, task, rows):
        if sums := contribute_all(histories, task):
            columns = zip(SUMS, np.array([*sums.values()]).T, strict=True)
            yield {"origin": origin, "term": [*sums], **dict(columns)}


def _histories(
    origins: list[int], task: Task, rows: pd.DataFrame
) -> Iterator[tuple[int, list[Series]]]:
    combos = [decode(Combo, text) for text in rows["series"]]
    live = [combo.series for combo in combos if not without_fitting(combo, task)]
    for origin in origins:
        yield origin, [series.until(origin) for series in live if series.start <= origin]
