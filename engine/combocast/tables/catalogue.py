"""The tables that users may query, and those that only jobs do."""

from combocast.tables import (
    accuracy,
    attention,
    budget,
    comparing,
    events,
    hierarchy,
    notes,
    replay,
    results,
    scenarios,
    work,
)
from combocast.tables.layout import Layout
from combocast.tables.table import Table

PUBLIC: tuple[Table, ...] = (
    results.RUNS,
    comparing.LABELS,
    results.INPUT_DATA,
    results.CURRENT_FORECAST,
    results.FORECASTS,
    results.FORECAST_COMPONENTS,
    results.FORECAST_QUANTILES,
    results.LEAD_TIME_DEMAND,
    results.DAILY_FORECAST,
    results.BEST_RUNS,
    results.NODE_RUNS,
    attention.ATTENTION,
    results.BACKTESTS,
    results.EDA,
    results.MODEL_SUMMARIES,
    results.TRANSCRIPTS,
    hierarchy.RECONCILED_FORECASTS,
    hierarchy.RECONCILIATION_ACCURACY,
    hierarchy.FORECAST_TOTALS,
    hierarchy.OVERRIDES,
    comparing.BRIDGE,
    scenarios.SCENARIO_FORECASTS,
    scenarios.SCENARIO_COMPONENTS,
    scenarios.SCENARIO_ASSUMPTIONS,
    budget.BUDGET,
    events.EVENTS,
    events.STATEMENTS,
    notes.NOTES,
    notes.PROPOSED_EVENTS,
    notes.REVIEWS,
    notes.LLM_FORECASTS,
    *accuracy.SCORES,
    accuracy.UPDATE_CHECKS,
    replay.REPLAY_FORECASTS,
)
# They belong to no version.
REPLAYS = (replay.REPLAY_FORECASTS, replay.REPLAY, replay.REPLAYED)
# What was issued and how it fared. These outlive a dropped version.
TRACK_RECORD = (
    results.RUNS,
    results.FORECASTS,
    events.EVENTS,
    notes.LLM_FORECASTS,
    *accuracy.SCORES,
)
# What a search or an update has fitted. A reconciliation refers to its parent's.
FITS = (
    work.SERIES,
    work.POOLED,
    work.PANEL_CHOICE,
    work.OUTCOMES,
    notes.READINGS,
)
# What later jobs start from. They last as long as the version, so that one can go back to it.
STATE = (*FITS, work.CALIBRATION, hierarchy.RECONCILED)

# Of use only while a version is being made, or is current.
SCRATCH = (
    work.WAITING,
    accuracy.PLANS,
    accuracy.REPLACED,
    *notes.REVISIONS,
    scenarios.SCENARIO_CHANGES,
    scenarios.SCENARIO_RECONCILED,
)

TABLES = {table.name: table for table in (*PUBLIC, *STATE, *SCRATCH, *REPLAYS)}


def other_names(layout: Layout) -> list[str]:
    """A sentence for each of the user's columns that any table does not call as they do."""
    sentences = [
        f"{column.name} is called {column.stored} in the tables and in SQL."
        for column in (*layout.labels, *layout.regressors)
        if column.name != column.stored
    ]
    for column in layout.labels:
        apart = [x for x in PUBLIC if x.keyed and x.label(column.stored) != column.stored]
        if apart:
            names = " and ".join(table.name for table in apart)
            sentences.append(f"{column.name} is called {apart[0].label(column.stored)} in {names}.")
    return sentences
