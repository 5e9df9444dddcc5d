"""A whole version's accuracy and cost, from its tables."""

from combocast.evaluation.metrics import share
from combocast.models.defaults import BENCHMARK
from combocast.tables.results import BACKTESTS, BEST_RUNS, TRANSCRIPTS
from combocast.workflows.job import Job

_FIGURES = {
    "weighted_mape": (True, False),
    "naive_wmape": (False, False),
    "holdout_wmape": (True, True),
    "holdout_naive_wmape": (False, True),
}


def accuracy_of(job: Job) -> dict[str, float | None]:
    """Pooled over the input's own combos, so that large ones count for more."""
    pooled = job.runtime.sql(
        f"""
        SELECT is_best, is_holdout, sum(abs(forecast - actual)) AS error, sum(abs(actual)) AS volume
        FROM {{backtests}}
        WHERE (is_best OR candidate = '{BENCHMARK.name}')
            AND combo IN (SELECT combo FROM {{leaves}})
        GROUP BY is_best, is_holdout
        """,
        backtests=job.read(BACKTESTS),
        leaves=job.read(BEST_RUNS),
    )
    found = {
        (row.is_best, row.is_holdout): share(float(row.error), float(row.volume))
        for row in job.runtime.collect(pooled).itertuples()
    }
    return {name: found.get(kind) for name, kind in _FIGURES.items()}


def tokens_of(job: Job) -> dict[str, int]:
    summed = job.runtime.sql(
        """
        SELECT CAST(coalesce(sum(input_tokens), 0) AS BIGINT) AS input_tokens,
            CAST(coalesce(sum(output_tokens), 0) AS BIGINT) AS output_tokens
        FROM {steps}
        """,
        steps=job.read(TRANSCRIPTS),
    )
    tokens = {name: int(count) for name, count in job.runtime.collect(summed).iloc[0].items()}
    return {**tokens, "tokens": sum(tokens.values())}
