"""Give each combo that waits a pass of its own, and commit the outcomes a wave at a time."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from math import ceil
from time import perf_counter

import pandas as pd
import pyarrow as pa

from combocast.agent.combo import Work, rescue
from combocast.llm.chat import Endpoint
from combocast.pipeline.batches import Block, largest_batch, map_batches
from combocast.pipeline.fitting.records import outcome_row, waiting_case
from combocast.pipeline.fitting.relay import MOST_RELAYED, relay
from combocast.pipeline.job import Job
from combocast.runtime import Frame
from combocast.runtime.isolation import map_isolated
from combocast.tables.table import Table
from combocast.tables.work import OUTCOMES, WAITING

# A wave is the most that a crash can cost, and each one costs a commit.
_WAVE_PER_WORKER = 400
_WAVE_PER_CHAT = 12
_WAVE_SECONDS = 60  # waves of fits grow until they take this long
MOST_WAVES = 12  # since each reads through all that wait
_MOST_WAVES_OF_CHATS = 100
_BATCHES_PER_WORKER = 12
_COMBOS_PER_CHAT = 1.5  # a combo that is being fitted leaves its turn at the LLM to another


def series_stage(
    job: Job,
    work: Work,
    *,
    chats: int | None = None,
    into: Table = OUTCOMES,
    until: Callable[[], bool] | None = None,
    ration: Callable[[], int] | None = None,
    relay_to: Endpoint | None = None,
) -> None:
    """`chats` is how many may wait for the LLM at once.

    `until` is asked before each wave, and may end the stage early. `ration` says how many combos
    the next wave may have, and they are then those with the most at stake. With `relay_to`, the
    driver holds the chats.
    """
    total, workers = job.count(WAITING, of="DISTINCT combo"), job.runtime.workers
    waiting_chats = 0 if relay_to else chats or 0  # on the workers
    threads = max(int(waiting_chats // workers * _COMBOS_PER_CHAT), 1)
    batches = min(workers, waiting_chats) or _BATCHES_PER_WORKER * workers
    waves = _Waves(job, _Worker(work, threads, job.settings.max_combo_seconds), batches, into)
    left = waves.left if total else 0
    usual = _WAVE_PER_CHAT * chats if chats else _WAVE_PER_WORKER * workers
    wanted = max(usual, ceil(total / (_MOST_WAVES_OF_CHATS if chats else MOST_WAVES)))
    longest = min(batches * largest_batch(job.layout), MOST_RELAYED if relay_to else total)
    if left:
        job.progress.stage(
            "Searching" if chats else "Fitting the slower models", total, total - left
        )
    while left and not (until and until()):
        size = min(wanted, longest, left, ration() if ration else total)
        started, wave = perf_counter(), waves.next(size, by_stake=ration is not None)
        job.append(into, waves.relayed(wave, relay_to) if relay_to else waves.outcomes(wave, size))
        if not chats:
            wanted = max(wanted, int(size * _WAVE_SECONDS / (perf_counter() - started)))
        left -= size
        job.progress.reach(total - left)
    if job.count(into) > job.count(into, of="DISTINCT combo"):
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
    into: Table

    @property
    def left(self) -> int:
        return int(self.job.query("SELECT count(*) FROM {rest}", rest=self._unfinished).iat[0, 0])

    def next(self, size: int, by_stake: bool) -> Frame:
        order = "stake DESC, digest, combo" if by_stake else "combo"
        query = f"SELECT combo FROM {{rest}} ORDER BY {order} LIMIT {size}"
        return self.job.sql(query, rest=self._unfinished)

    def outcomes(self, wave: Frame, size: int) -> Frame:
        return self._work_on(wave, size, self.into.schema())

    def relayed(self, wave: Frame, endpoint: Endpoint) -> pa.Table:
        def run_round(checkpoints: pa.Table, schema: pa.Schema) -> Frame:
            return self._work_on(runtime.frame(checkpoints), len(checkpoints), schema)

        runtime = self.job.runtime
        return relay(runtime, endpoint, runtime.collect(wave)["combo"], run_round, self.into)

    @property
    def _unfinished(self) -> Frame:
        query = """
            SELECT DISTINCT combo, digest, stake FROM {_waiting} AS waiting
            WHERE NOT EXISTS (SELECT 1 FROM {done} AS done WHERE done.combo = waiting.combo)
        """
        return self.job.sql(query, done=self.job.read(self.into))

    def _work_on(self, wave: Frame, size: int, schema: pa.Schema) -> Frame:
        """Dealt round by the length of their records, since the time to fit them grows with it."""
        job, batches = self.job, min(self.batches, size)
        cases = job.sql(
            f"""
            SELECT * FROM {{wave}}
            JOIN (SELECT combo, record FROM {{_waiting}}) AS own USING (combo)
            JOIN (
                SELECT combo, CAST((
                    row_number() OVER (ORDER BY max(length(record)) DESC, combo) - 1
                ) % {batches} AS INT) AS batch
                FROM {{wave}} JOIN {{_waiting}} USING (combo) GROUP BY combo
            ) AS dealt USING (combo)
            """,
            wave=wave,
        )
        return map_batches(job.runtime, cases, self.worker, schema, batches, self._count)

    def _count(self, batch: pd.DataFrame) -> None:
        self.job.progress.advance(batch["outcome"].count())


@dataclass(frozen=True)
class _Worker:
    work: Work
    threads: int  # more than one lets a combo be fitted while another waits for the LLM
    seconds: float  # for each combo; 0 is no limit, and no child process

    def __call__(self, rows: pd.DataFrame) -> Iterator[Block]:
        cases = rows.drop_duplicates("combo").to_dict("records")
        if self.seconds:
            return map_isolated(
                self._outcome, cases, self._rescue, at_once=self.threads, seconds=self.seconds
            )
        if self.threads == 1:
            return map(self._outcome, cases)
        with ThreadPoolExecutor(self.threads) as pool:
            return pool.map(self._outcome, cases)

    def _outcome(self, row: Block) -> Block:
        return outcome_row(self.work, waiting_case(row["record"], row.get("checkpoint")))

    def _rescue(self, row: Block, why: str) -> Block:
        return outcome_row(partial(rescue, self.work.task, why=why), waiting_case(row["record"]))
