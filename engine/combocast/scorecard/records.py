"""The two records that are scored, in one shape: the latest replay, and what was issued."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

import pyarrow as pa

from combocast.hierarchy.levels import Level
from combocast.project.runs import earlier_runs
from combocast.project.version import Version, column_list
from combocast.runtime import Frame, Runtime
from combocast.settings import Settings
from combocast.tables.accuracy import FORECAST_ACCURACY, OTHER_ACCURACY
from combocast.tables.intervals import INTERVALS, Interval
from combocast.tables.layout import Column, Layout, stored_columns
from combocast.tables.replay import NAIVE, OURS, REPLAY_FORECASTS
from combocast.tables.table import WHOLE

# In the order in which they are added to the model's forecast.
STEPS = {"events": "event_amount", "the review": "review_amount", "overrides": "override_amount"}


@dataclass(frozen=True)
class Record:
    title: str
    runtime: Runtime
    layout: Layout
    rows: Frame  # like `replay_forecasts`, with `within_80` and the like for its bounds
    levels: Sequence[Level] = ()  # to be scored, besides the total and those that have rows


def replayed(runtime: Runtime, settings: Settings) -> Record | None:
    """A replay belongs to no version, so its own table says which labels it has."""
    if not runtime.exists(REPLAY_FORECASTS.name):
        return None
    rows = runtime.read(REPLAY_FORECASTS.name)
    stored = [x for x in runtime.schema(rows).names if x not in REPLAY_FORECASTS.schema().names]
    named = [Column(name, "") for name in (*settings.combo_variables, *settings.attribute_columns)]
    names = {column.stored: column.name for column in stored_columns(named, ())}
    labels, measures = [Column(names.get(x, x), x) for x in stored], settings.read_measures()
    if measures.key is not None:
        places = {label.name: at for at, label in enumerate(labels)}
        if (key := places.get(settings.combo_variables[measures.key])) is None:
            return None  # it was of other series, whose measures cannot be told apart
        measures = replace(measures, key=key)
    layout = Layout(
        settings.date_type, date.min, tuple(labels), measures=measures, fiscal=settings.fiscal
    )
    within = ", ".join(f"{holds(interval)} AS {interval.within}" for interval in INTERVALS)
    rows = runtime.sql(f"SELECT *, {within} FROM {{given}}", given=rows)
    return Record("Replay", runtime, layout, rows)


def holds(interval: Interval) -> str:
    """For a query: whether the actual is within its bounds, but for rounding."""
    rounding = "1e-9 * abs(actual)"
    return f"actual BETWEEN {interval.low} - {rounding} AND {interval.high} + {rounding}"


def issued(version: Version, levels: Sequence[Level] = ()) -> Record | None:
    """What the versions that led to this one issued, on the actuals that it has."""
    if not version.runtime.exists(FORECAST_ACCURACY.name):
        return None
    labels = column_list(version.layout.stored_labels)
    point = f"combo, {labels}, origin, horizon, actual"
    own = [*(interval.within for interval in INTERVALS), *STEPS.values()]
    blanks = ", ".join(["NULL"] * len(own))
    rows = version.sql(
        f"""
        SELECT {point}, true AS is_leaf, CAST(NULL AS STRING) AS level, '{OURS}' AS source,
            forecast, {column_list(own)}
        FROM (SELECT *, forecast - model_forecast AS override_amount FROM {{ours}}) AS ours
        UNION ALL SELECT {point}, true, NULL, '{NAIVE}', naive_forecast, {blanks} FROM {{ours}}
        UNION ALL SELECT {point}, is_leaf, level, source, forecast, {blanks} FROM {{others}}
        """,
        ours=in_force(version, version.read_all(FORECAST_ACCURACY)),
        others=in_force(version, version.read_all(OTHER_ACCURACY)),
    )
    return Record("As issued", version.runtime, version.layout, rows, levels)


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
