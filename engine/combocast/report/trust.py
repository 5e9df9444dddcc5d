"""How far to trust the forecast: its accuracy on periods that it had not seen."""

from dataclasses import dataclass
from math import isclose

from combocast.models.defaults import BENCHMARK
from combocast.report.version import ReportedVersion, Row
from combocast.tables import errors


@dataclass(frozen=True)
class PooledAccuracy:
    """Pooled over the input's own combos, so that large ones count for more."""

    is_holdout: bool
    first_date: str
    last_date: str
    combos: int
    scored: int  # those whose actuals were not all zero, and so have an error of their own
    wins: int  # of those, with less error than seasonal naive
    error: float
    naive_error: float | None
    bias: float  # above zero where the forecast ran high

    @property
    def saving(self) -> float | None:
        """The share of seasonal naive's error that the forecast avoided."""
        return 1 - self.error / self.naive_error if self.naive_error else None


def pooled_accuracy(version: ReportedVersion) -> PooledAccuracy | None:
    """On the holdout if any combo has one, and otherwise on the folds that the search saw."""
    rows = version.rows(
        f"""
        WITH scored AS (
            SELECT combo, is_holdout, min(`date`) AS first_date, max(`date`) AS last_date,
                {errors.missed()} FILTER (WHERE is_best) AS missed,
                {errors.missed()} FILTER (WHERE NOT is_best) AS naive_missed,
                {errors.excess()} FILTER (WHERE is_best) AS excess,
                {errors.volume()} FILTER (WHERE is_best) AS volume,
                {errors.volume()} FILTER (WHERE NOT is_best) AS naive_volume
            FROM {{backtests}}
            WHERE is_best OR candidate = '{BENCHMARK.name}' GROUP BY combo, is_holdout
        )
        SELECT is_holdout, count(*) AS combos, CAST(min(first_date) AS STRING) AS first_date,
            CAST(max(last_date) AS STRING) AS last_date,
            count(*) FILTER (WHERE volume > 0) AS scored,
            count(*) FILTER (WHERE volume > 0 AND missed < naive_missed) AS wins,
            sum(missed) / nullif(sum(volume), 0) AS error,
            sum(naive_missed) / nullif(sum(naive_volume), 0) AS naive_error,
            sum(excess) / nullif(sum(volume), 0) AS bias
        FROM scored JOIN (SELECT combo FROM {{best_runs}}) AS leaves USING (combo)
        GROUP BY is_holdout HAVING sum(volume) > 0 ORDER BY is_holdout DESC
        """
    )
    return PooledAccuracy(**rows[0]) if rows else None


def reconciliation_of(version: ReportedVersion) -> list[Row]:
    """Each level's holdout error before and after reconciling, if that is the leading measure's."""
    if not version.layout.measures.lead.adds_up:
        return []
    return version.rows(
        """
        SELECT level, method, nodes, base_holdout_wmape, holdout_wmape
        FROM {reconciliation_accuracy}
        WHERE is_chosen AND holdout_wmape IS NOT NULL ORDER BY nodes, level
        """
    )


def is_same_test(pooled: PooledAccuracy | None, levels: list[Row]) -> bool:
    """After an update it is not: `pooled` also counts the forecasts issued since the holdout."""
    return bool(
        pooled and levels and isclose(levels[-1]["holdout_wmape"], pooled.error, rel_tol=1e-5)
    )
