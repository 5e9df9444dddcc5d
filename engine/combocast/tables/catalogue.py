"""Every table that users may query."""

from combocast.tables import accuracy, hierarchy, results
from combocast.tables.table import Table

PUBLIC: tuple[Table, ...] = (
    results.RUNS,
    results.INPUT_DATA,
    results.CURRENT_FORECAST,
    results.FORECASTS,
    results.DAILY_FORECAST,
    results.BEST_RUNS,
    results.NODE_RUNS,
    results.BACKTESTS,
    results.EDA,
    results.MODEL_SUMMARIES,
    results.TRANSCRIPTS,
    hierarchy.RECONCILED_FORECASTS,
    hierarchy.RECONCILIATION_ACCURACY,
    hierarchy.FORECAST_TOTALS,
    hierarchy.OVERRIDES,
    accuracy.FORECAST_ACCURACY,
    accuracy.UPDATE_CHECKS,
)
