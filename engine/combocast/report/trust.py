"""How far to trust the forecast: its record on periods that it had not seen."""

from dataclasses import dataclass
from math import isclose

from combocast.models.defaults import BENCHMARK
from combocast.report.source import Row, Source
from combocast.tables.hierarchy import OVERRIDES, RECONCILIATION_ACCURACY
from combocast.tables.results import BACKTESTS, BEST_RUNS


@dataclass(frozen=True)
class Record:
    """Pooled over the input's own combos, so that large ones count for more."""

    is_holdout: bool
    first_date: str
    last_date: str
    combos: int
    wins: int  # combos with less error than seasonal naive
    error: float
    naive_error: float | None
    bias: float  # above zero where the forecast ran high

    @property
    def saving(self) -> float | None:
        """The share of seasonal naive's error that the forecast avoided."""
        return 1 - self.error / self.naive_error if self.naive_error else None


def record_of(source: Source) -> Record | None:
    """On the holdout if any combo has one, and otherwise on the folds that the search saw."""
    rows = source.rows(
        f"""
        WITH scored AS (
            SELECT combo, is_holdout, min(`date`) AS first_date, max(`date`) AS last_date,
                sum(abs(forecast - actual)) FILTER (WHERE is_best) AS missed,
                sum(abs(forecast - actual)) FILTER (WHERE NOT is_best) AS naive_missed,
                sum(forecast - actual) FILTER (WHERE is_best) AS excess,
                sum(abs(actual)) FILTER (WHERE is_best) AS volume,
                sum(abs(actual)) FILTER (WHERE NOT is_best) AS naive_volume
            FROM {{backtests}}
            WHERE (is_best OR candidate = '{BENCHMARK.name}')
                AND combo IN (SELECT combo FROM {{best}})
            GROUP BY combo, is_holdout
        )
        SELECT is_holdout, count(*) AS combos, CAST(min(first_date) AS STRING) AS first_date,
            CAST(max(last_date) AS STRING) AS last_date,
            count(*) FILTER (WHERE missed < naive_missed) AS wins,
            sum(missed) / nullif(sum(volume), 0) AS error,
            sum(naive_missed) / nullif(sum(naive_volume), 0) AS naive_error,
            sum(excess) / nullif(sum(volume), 0) AS bias
        FROM scored GROUP BY is_holdout HAVING sum(volume) > 0 ORDER BY is_holdout DESC
        """,
        backtests=source.read(BACKTESTS),
        best=source.read(BEST_RUNS),
    )
    return Record(**rows[0]) if rows else None


def reconciliation_of(source: Source) -> list[Row]:
    """Each level's holdout error before and after reconciling."""
    return source.rows(
        """
        SELECT level, method, nodes, base_holdout_wmape, holdout_wmape FROM {levels}
        WHERE is_chosen AND holdout_wmape IS NOT NULL ORDER BY nodes, level
        """,
        levels=source.read(RECONCILIATION_ACCURACY),
    )


def reconciled_error(record: Record | None, levels: list[Row]) -> float | None:
    """The combos' error after reconciling, if it was measured on the same periods as `record`.

    After an update it was not: the record also counts the forecasts issued since the holdout.
    """
    before = levels[-1]["base_holdout_wmape"] if levels else None
    is_comparable = record and before is not None and isclose(before, record.error, rel_tol=1e-5)
    return levels[-1]["holdout_wmape"] if is_comparable else None


def overrides_applied(source: Source) -> int:
    """No backtest vouches for these, so the page owns up to them."""
    query = "SELECT count(*) AS applied FROM {overrides} WHERE status = 'applied'"
    return int(source.rows(query, overrides=source.read(OVERRIDES))[0]["applied"])
