"""Give each unfinished combo to a worker, and commit the outcomes a wave at a time."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from math import ceil
from time import perf_counter

import pandas as pd

from combocast.agent.combo import Case, rescue
from combocast.core.candidate import Fit, PanelFits
from combocast.core.codec import decode, encode
from combocast.core.outcome import Outcome
from combocast.core.series import Combo
from combocast.core.task import Task
from combocast.models.registry import panel_models
from combocast.runtime import Frame
from combocast.runtime.isolation import map_isolated
from combocast.tables.table import Table
from combocast.tables.work import OUTCOMES, PANEL, SERIES
from combocast.workflows.job import Job
from combocast.workflows.stages.batches import Block, map_batches

Work = Callable[[Case], Outcome]
Parts = dict[tuple[str, int], str]  # one combo's records, by kind or panel model, and by origin

# A wave is the most that a crash can cost, and each one costs a commit.
_WAVE_PER_WORKER = 400
_WAVE_PER_CHAT = 12
_MOST_WAVES = 100
_BATCHES_PER_WORKER = 12
_COMBOS_PER_CHAT = 1.5  # a combo that is being fitted leaves its turn at the LLM to another


def series_stage(
    job: Job,
    work: Work,
    *,
    chats: int | None = None,
    previous: Frame | None = None,
    series: Table = SERIES,
    fits: Table = PANEL,
    into: Table = OUTCOMES,
    until: Callable[[], bool] | None = None,
) -> None:
    """`chats` is how many may wait for the LLM at once. `previous` has `combo` and `outcome`.

    `until` is asked before each wave, and may end the stage early.
    """
    workers = job.runtime.workers
    panel = [model.name for model in panel_models(job.settings.task)] if job.count(fits) else []
    worker = _Worker(
        work,
        job.task,
        panel,
        threads=max(int((chats or 0) // workers * _COMBOS_PER_CHAT), 1),
        seconds=job.settings.max_combo_seconds,
    )
    total, done = job.count(series), job.count(into, of="DISTINCT combo")
    wave = max(_WAVE_PER_CHAT * chats if chats else 0, ceil(total / _MOST_WAVES))
    wave = wave if chats else max(wave, _WAVE_PER_WORKER * workers)
    batches = min(workers, chats) if chats else _BATCHES_PER_WORKER * workers
    job.progress.stage("Forecasting", total, done)
    for start in range(done, total, wave):
        if until and until():
            break
        size = min(wave, total - start)
        cases = _next_cases(job, size, series, fits if panel else None, previous, into)
        outcomes = map_batches(
            job.runtime,
            cases,
            worker,
            into.schema(),
            min(batches, size),
            lambda batch: job.progress.advance(len(batch)),
            cost="sum(length(record))",  # grows with the history and the regressors
        )
        job.append(into, outcomes)
        job.progress.reach(start + size)
    if job.count(into) > total:
        _drop_repeats(job, into)


def _drop_repeats(job: Job, table: Table) -> None:
    """On Spark, a job that lost its claim in mid-wave still commits that wave."""
    query = f"""
        SELECT {", ".join(table.columns)} FROM (
            SELECT *, row_number() OVER (PARTITION BY combo ORDER BY outcome) AS nth FROM {{done}}
        ) AS numbered WHERE nth = 1
    """
    job.write(table, job.sql(query, done=job.read(table)))


def _next_cases(
    job: Job, size: int, series: Table, fits: Table | None, previous: Frame | None, into: Table
) -> Frame:
    """Per combo: rows for its series, the panel models' fits and any previous outcome."""
    parts = ["SELECT combo, 'series' AS part, 0 AS origin, series AS record FROM {series}"]
    frames = {"series": job.read(series), "done": job.read(into)}
    if fits:
        frames["fits"] = job.read(fits)
        parts.append("SELECT combo, model, origin, fit FROM {fits}")
    if previous is not None:
        frames["previous"] = previous
        parts.append("SELECT combo, 'previous', 0, outcome FROM {previous}")
    waiting = "SELECT combo FROM {series} EXCEPT SELECT combo FROM {done}"
    return job.sql(
        f"""
        SELECT parts.* FROM ({" UNION ALL ".join(parts)}) AS parts
        JOIN (SELECT combo FROM ({waiting}) AS waiting ORDER BY combo LIMIT {size}) AS wave
        ON parts.combo = wave.combo
        """,
        **frames,
    )


@dataclass(frozen=True)
class _Worker:
    work: Work
    task: Task
    panel: list[str]  # the names of the panel models
    threads: int  # more than one lets a combo be fitted while another waits for the LLM
    seconds: float  # for each combo; 0 is no limit, and no child process

    def __call__(self, rows: pd.DataFrame) -> Iterator[Block]:
        parts: dict[str, Parts] = {}
        for row in rows.itertuples():
            parts.setdefault(row.combo, {})[row.part, int(row.origin)] = row.record
        if self.seconds:
            return map_isolated(
                self._outcome,
                parts.values(),
                self._rescue,
                at_once=self.threads,
                seconds=self.seconds,
            )
        if self.threads == 1:
            return map(self._outcome, parts.values())
        with ThreadPoolExecutor(self.threads) as pool:
            return pool.map(self._outcome, parts.values())

    def _rescue(self, parts: Parts, why: str) -> Block:
        return replace(self, work=lambda case: rescue(self.task, case, why))._outcome(parts)

    def _outcome(self, parts: Parts) -> Block:
        case, started = self._case(parts), perf_counter()
        try:
            outcome = self.work(case)
        except Exception as error:  # no series stops a job
            outcome = Outcome("skipped", f"It failed with {type(error).__name__}: {error}")
        outcome = replace(outcome, seconds=perf_counter() - started)
        return {
            "combo": case.combo.name,
            "status": outcome.status,
            "tokens": outcome.decision.tokens,
            "outcome": encode(outcome),
        }

    def _case(self, parts: Parts) -> Case:
        combo = decode(Combo, parts["series", 0])
        panels: PanelFits = {}
        for model in self.panel:
            fits = {at: decode(Fit, text) for (part, at), text in parts.items() if part == model}
            if combo.series.end in fits:
                panels[fits[combo.series.end].candidate] = fits
        previous = parts.get(("previous", 0))
        return Case(combo, panels, decode(Outcome, previous) if previous else None)
