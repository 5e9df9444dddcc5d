"""The two records that are scored, in one shape: the latest replay, and what was issued."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from combocast.hierarchy.levels import Level
from combocast.project.latest_replay import latest_replay
from combocast.project.runs import earlier_runs
from combocast.project.version import Version, column_list, renamed_list
from combocast.runtime import Frame, Runtime
from combocast.tables.accuracy import FORECAST_ACCURACY, OTHER_ACCURACY
from combocast.tables.intervals import INTERVALS, Interval
from combocast.tables.layout import Layout
from combocast.tables.replay import NAIVE, OURS, REPLAY_FORECASTS
from combocast.tables.table import WHOLE

# In the order in which they are added to the model's forecast.
STEPS = {"events": "event_amount", "the review": "review_amount", "overrides": "override_amount"}


@dataclass(frozen=True)
class Record:
    title: str
    runtime: Runtime
    layout: Layout  # which says what `rows` call the labels
    rows: Frame  # like `replay_forecasts`, with `within_80` and the like for its bounds
    levels: Sequence[Level] = ()  # to be scored, besides the total and those that have rows


def replayed(runtime: Runtime) -> Record | None:
    if not (replay := latest_replay(runtime)):
        return None
    within = ", ".join(f"{holds(interval)} AS {interval.within}" for interval in INTERVALS)
    layout = _numbered(replay.layout)
    labels = renamed_list(REPLAY_FORECASTS.labels(replay.layout), layout.stored_labels)
    columns = column_list(REPLAY_FORECASTS.columns)
    rows = replay.sql(f"SELECT {labels}, {columns}, {within} FROM {{replay_forecasts}}")
    return Record("Replay", runtime, layout, rows)


def _numbered(layout: Layout) -> Layout:
    """So that no label clashes with a column of any of the tables that are scored."""
    return layout.stored_as({name: f"_key{at}" for at, name in enumerate(layout.stored_labels)})


def holds(interval: Interval) -> str:
    """For a query: whether the actual is within its bounds, but for rounding."""
    rounding = "1e-9 * abs(actual)"
    return f"actual BETWEEN {interval.low} - {rounding} AND {interval.high} + {rounding}"


def issued(version: Version, levels: Sequence[Level] = ()) -> Record | None:
    """What the versions that led to this one issued, on the actuals that it has."""
    if not version.runtime.exists(FORECAST_ACCURACY.name):
        return None
    layout = _numbered(version.layout)
    our_labels, their_labels = (
        renamed_list(table.labels(version.layout), layout.stored_labels)
        for table in (FORECAST_ACCURACY, OTHER_ACCURACY)
    )
    point = "combo, origin, horizon, actual"
    own = [*(interval.within for interval in INTERVALS), "event_amount", "review_amount"]
    blanks = ", ".join(["NULL"] * (len(own) + 1))
    rows = version.sql(
        f"""
        SELECT {point}, {our_labels}, true AS is_leaf, CAST(NULL AS STRING) AS level,
            '{OURS}' AS source, forecast, {column_list(own)},
            forecast - model_forecast AS override_amount FROM {{ours}}
        UNION ALL SELECT {point}, {our_labels}, true, NULL, '{NAIVE}', naive_forecast, {blanks}
        FROM {{ours}}
        UNION ALL SELECT {point}, {their_labels}, is_leaf, level, source, forecast, {blanks}
        FROM {{others}}
        """,
        ours=in_force(version, version.read_all(FORECAST_ACCURACY)),
        others=in_force(version, version.read_all(OTHER_ACCURACY)),
    )
    return Record("As issued", version.runtime, layout, rows, levels)


def in_force(version: Version, scores: Frame) -> Frame:
    """Of the last version from each origin, as far as this one's history goes."""
    last = {
        run.read_layout().end: run.agent_version
        for run in earlier_runs(version.runtime, version.run)
        if run.was_issued and run.has_same_subject(version.run)
    }
    return version.sql(
        f"""
        SELECT * FROM {{scores}} JOIN {{versions}} USING (agent_version)
        WHERE `date` < {version.start_of(version.layout.end + 1)}
        """,
        scores=scores,
        versions=pa.table({"agent_version": pa.array(last.values(), WHOLE)}),
    )
