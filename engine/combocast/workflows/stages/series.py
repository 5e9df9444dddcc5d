"""Give each unfinished combo to a worker, and commit the outcomes a wave at a time."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from math import ceil
from time import perf_counter

import pandas as pd
import pyarrow as pa

from combocast.agent.combo import Case, rescue
from combocast.agent.replay import Checkpoint, PausedError
from combocast.core.candidate import Fit, PanelFits
from combocast.core.codec import decode, encode
from combocast.core.outcome import Outcome
from combocast.core.series import Combo
from combocast.core.task import Task
from combocast.llm.chat import Endpoint
from combocast.models.registry import panel_models
from combocast.runtime import Frame
from combocast.runtime.isolation import map_isolated
from combocast.tables.table import Table
from combocast.tables.work import OUTCOMES, PANEL, SERIES
from combocast.workflows.job import Job
from combocast.workflows.stages.batches import Block, dealt, largest_batch, map_batches
from combocast.workflows.stages.relay import MOST_RELAYED, relay

Work = Callable[[Case], Outcome]
Parts = dict[tuple[str, int], str]  # one combo's records, by kind or panel model, and by origin

# A wave is the most that a crash can cost, and each one costs a commit.
_WAVE_PER_WORKER = 400
_WAVE_PER_CHAT = 12
_WAVE_SECONDS = 60  # waves of fits grow until they take this long
_MOST_WAVES = 12  # since each reads through all the series and fits
_MOST_WAVES_OF_CHATS = 100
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
    ration: Callable[[], int] | None = None,
    relay_to: Endpoint | None = None,
) -> None:
    """`chats` is how many may wait for the LLM at once. `previous` has `combo` and `outcome`.

    `until` is asked before each wave, and may end the stage early. `ration` says how many combos
    the next wave may have, and they are then those with the most at stake. With `relay_to`, the
    driver holds the chats.
    """
    workers = job.runtime.workers
    panel = [model.name for model in panel_models(job.settings.task)] if job.count(fits) else []
    waiting_chats = 0 if relay_to else chats or 0  # on the workers
    worker = _Worker(
        work,
        job.task,
        panel,
        threads=max(int(waiting_chats // workers * _COMBOS_PER_CHAT), 1),
        seconds=job.settings.max_combo_seconds,
    )
    batches = min(workers, waiting_chats) or _BATCHES_PER_WORKER * workers
    waves = _Waves(job, worker, batches, series, fits if panel else None, previous, into)
    total, done = job.count(series), job.count(into, of="DISTINCT combo")
    usual = _WAVE_PER_CHAT * chats if chats else _WAVE_PER_WORKER * workers
    wanted = max(usual, ceil(total / (_MOST_WAVES_OF_CHATS if chats else _MOST_WAVES)))
    longest = min(batches * largest_batch(job.layout), MOST_RELAYED if relay_to else total)
    job.progress.stage("Forecasting", total, done)
    while done < total and not (until and until()):
        size = min(wanted, longest, total - done, ration() if ration else total)
        started, wave = perf_counter(), waves.next(size, by_stake=ration is not None)
        job.append(into, waves.relayed(wave, relay_to) if relay_to else waves.outcomes(wave, size))
        if not chats:
            wanted = max(wanted, int(size * _WAVE_SECONDS / (perf_counter() - started)))
        done += size
        job.progress.reach(done)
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


@dataclass(frozen=True)
class _Waves:
    """A wave is a frame of combos' names."""

    job: Job
    worker: "_Worker"
    batches: int
    series: Table
    fits: Table | None
    previous: Frame | None
    into: Table

    def next(self, size: int, by_stake: bool) -> Frame:
        order = "stake DESC, digest, combo" if by_stake else "combo"
        query = f"""
            SELECT combo FROM {{series}} AS waiting
            WHERE NOT EXISTS (SELECT 1 FROM {{done}} AS done WHERE done.combo = waiting.combo)
            ORDER BY {order} LIMIT {size}
        """
        return self.job.sql(query, series=self.job.read(self.series), done=self.job.read(self.into))

    def outcomes(self, wave: Frame, size: int) -> Frame:
        return self._work_on(wave, size, self.into.schema())

    def relayed(self, wave: Frame, endpoint: Endpoint) -> pa.Table:
        def run_round(checkpoints: pa.Table, schema: pa.Schema) -> Frame:
            waiting = runtime.frame(checkpoints)
            return self._work_on(waiting, len(checkpoints), schema, has_checkpoints=True)

        runtime = self.job.runtime
        return relay(runtime, endpoint, runtime.collect(wave)["combo"], run_round, self.into)

    def _work_on(
        self, wave: Frame, size: int, schema: pa.Schema, has_checkpoints: bool = False
    ) -> Frame:
        """A series' text grows with its history and regressors, as the time to fit it does."""
        job, batches = self.job, min(self.batches, size)
        query = "SELECT combo, length(series) AS cost FROM {series} JOIN {wave} USING (combo)"
        costs = job.sql(query, series=job.read(self.series), wave=wave)
        cases = dealt(job.runtime, self._cases(wave, has_checkpoints), batches, costs)
        return map_batches(job.runtime, cases, self.worker, schema, batches, self._count)

    def _count(self, batch: pd.DataFrame) -> None:
        self.job.progress.advance(batch["outcome"].count())

    def _cases(self, wave: Frame, has_checkpoints: bool) -> Frame:
        """Per combo: rows for its series, the panel models' fits and any previous outcome."""
        parts = ["SELECT combo, 'series' AS part, 0 AS origin, series AS record FROM {series}"]
        frames = {"series": self.job.read(self.series), "wave": wave}
        if self.fits:
            frames["fits"] = self.job.read(self.fits)
            parts.append("SELECT combo, model, origin, fit FROM {fits}")
        if self.previous is not None:
            frames["previous"] = self.previous
            parts.append("SELECT combo, 'previous', 0, outcome FROM {previous}")
        if has_checkpoints:
            parts.append("SELECT combo, 'checkpoint', 0, checkpoint FROM {wave}")
        query = f"""
            SELECT parts.* FROM ({" UNION ALL ".join(parts)}) AS parts
            JOIN {{wave}} AS wave ON parts.combo = wave.combo
        """
        return self.job.sql(query, **frames)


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
        case = self._case(parts)
        started = perf_counter() - (case.checkpoint.seconds if case.checkpoint else 0)
        try:
            outcome = self.work(case)
        except PausedError as paused:
            checkpoint = replace(paused.checkpoint, seconds=perf_counter() - started)
            return {"combo": case.combo.name, "checkpoint": encode(checkpoint)}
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
        previous, checkpoint = parts.get(("previous", 0)), parts.get(("checkpoint", 0))
        return Case(
            combo,
            panels,
            decode(Outcome, previous) if previous else None,
            decode(Checkpoint, checkpoint) if checkpoint else None,
        )
