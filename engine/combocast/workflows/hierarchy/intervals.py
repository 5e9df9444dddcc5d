"""Learn how wide a hierarchy's intervals must be, from its reconciled errors."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from combocast.evaluation.intervals import Calibration, tally_misses
from combocast.evaluation.metrics import errors_at
from combocast.tables.hierarchy import RECONCILED
from combocast.tables.table import TEXT, WHOLE
from combocast.workflows.batches import Block
from combocast.workflows.job import Job
from combocast.workflows.results import Result, derive

_MISSES = pa.schema([("pool", TEXT), ("miss", WHOLE), ("votes", WHOLE)])


def calibrate_reconciled(job: Job) -> Calibration:
    misses = derive(job, _misses, _MISSES, outcomes=RECONCILED)
    query = "SELECT pool, miss, CAST(sum(votes) AS BIGINT) FROM {misses} GROUP BY pool, miss"
    pooled = job.runtime.collect(job.runtime.sql(query, misses=misses)).to_numpy()
    return Calibration({(pool, miss): votes for pool, miss, votes in pooled})


def _misses(result: Result) -> Iterator[Block]:
    """Each fold against those before it.

    A hierarchy's nodes share their shocks, so the holdout alone would be a sample of one.
    """
    backtest, origins = result.outcome.backtest, result.outcome.folds.origins
    for fold, errors in list(enumerate(result.errors))[1:]:
        past = result.combo.series.until(origins[fold])
        if len(past.observed) and not np.isnan(errors).all():
            earlier = errors_at(past, backtest, origins[:fold], result.horizon)
            for (pool, miss), votes in tally_misses(past, earlier, errors).items():
                yield {"pool": pool, "miss": miss, "votes": votes}
