"""Each combo beside its outcome, on the workers: the source of every public table."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import pandas as pd
import pyarrow as pa

from combocast.core.arrays import Floats
from combocast.core.codec import decode
from combocast.core.outcome import Outcome
from combocast.core.series import Combo
from combocast.evaluation.metrics import errors_at
from combocast.runtime import Frame
from combocast.tables.table import Table
from combocast.tables.work import OUTCOMES, SERIES
from combocast.workflows.batches import Block, light_batches, map_batches
from combocast.workflows.job import Job


@dataclass(frozen=True)
class Result:
    combo: Combo
    outcome: Outcome
    horizon: int

    @property
    def errors(self) -> Floats:
        """The blend's, by fold and step."""
        origins = self.outcome.folds.origins
        return errors_at(self.combo.series, self.outcome.backtest, origins, self.horizon)


RowsOf = Callable[[Result], Iterable[Block]]


def derive(
    job: Job, rows_of: RowsOf, schema: pa.Schema, where: str = "true", outcomes: Table = OUTCOMES
) -> Frame:
    """Each block gains `combo` and the keys. `where` may test `is_leaf` and `status`."""
    results = job.runtime.sql(
        f"""
        SELECT combos.combo, series, outcome
        FROM {{combos}} AS combos JOIN {{outcomes}} AS outcomes ON combos.combo = outcomes.combo
        WHERE {where}
        """,
        combos=job.read(SERIES),
        outcomes=job.read(outcomes),
    )
    blocks = partial(_blocks, rows_of, job.layout.stored_keys, job.settings.forecast_horizon)
    batches = light_batches(job.runtime, job.run.combos)
    return map_batches(job.runtime, results, blocks, schema, batches)


def _blocks(rows_of: RowsOf, keys: list[str], horizon: int, rows: pd.DataFrame) -> Iterator[Block]:
    for series, outcome in zip(rows["series"], rows["outcome"], strict=True):
        combo = decode(Combo, series)
        identity = {"combo": combo.name, **dict(zip(keys, combo.keys, strict=True))}
        for block in rows_of(Result(combo, decode(Outcome, outcome), horizon)):
            yield {**identity, **block}
