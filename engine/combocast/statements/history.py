"""What statements need from rows like those of `input_data`."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.core.arrays import Dates
from combocast.core.calendar import Calendar, periods_of
from combocast.core.series import Keys
from combocast.inputs.combos import combo_name, keys_named
from combocast.project.version import column_list, literal
from combocast.runtime import Frame, Runtime
from combocast.statements.names import Leaf, Names
from combocast.statements.renames import Rename
from combocast.tables.layout import Layout
from combocast.tables.results import FORECASTS, INPUT_DATA


def names_in(
    runtime: Runtime, layout: Layout, rows: Frame, renames: Sequence[Rename] = ()
) -> Names:
    """`renames` are those that the rows have been through."""
    earlier = partial(_earlier_leaves, runtime, layout)
    volumes = partial(_volumes_without, runtime, layout, rows)
    leaves = partial(_leaves_of, runtime, layout, rows)
    return Names(leaves, earlier, renames, layout.measures, volumes)


def actuals_since(runtime: Runtime, layout: Layout, rows: Frame, period: int) -> dict[Keys, float]:
    keys, since = (
        column_list(layout.stored_keys),
        Calendar.of_starts(layout.frequency).dates(period),
    )
    query = f"""
        SELECT {keys}, sum(target) FROM {{given}}
        WHERE `date` >= {literal(since)} AND target IS NOT NULL GROUP BY {keys}
    """
    found = runtime.collect(runtime.sql(query, given=rows))
    return {tuple(labels): total for *labels, total in found.itertuples(index=False)}


def with_periods(runtime: Runtime, layout: Layout, rows: Frame) -> Frame:
    """Adds `_period`, for rows that have a `date`."""
    dates = distinct_dates(runtime, layout, rows)
    periods = pa.table({"_day": dates, "_period": periods_of(dates, layout.frequency)})
    query = "SELECT given.*, _period FROM {given} AS given JOIN {periods} ON `date` = _day"
    return runtime.sql(query, given=rows, periods=runtime.frame(periods))


def distinct_dates(runtime: Runtime, layout: Layout, rows: Frame) -> Dates:
    dates = runtime.collect(runtime.sql("SELECT DISTINCT `date` FROM {given}", given=rows))
    return np.sort(np.array(dates["date"].tolist(), dtype=layout.frequency.date_dtype))


def input_columns(layout: Layout) -> str:
    regressors = (one.stored for one in layout.regressors)
    return column_list(["combo", *layout.stored_keys, "date", "target", *regressors])


def _leaves_of(runtime: Runtime, layout: Layout, rows: Frame) -> dict[Keys, Leaf]:
    keys = column_list(layout.stored_keys)
    since = Calendar.of_starts(layout.frequency).dates(layout.end + 1 - layout.frequency.year_lag)
    query = f"""
        SELECT {keys}, sum(CASE WHEN `date` >= {literal(since)} THEN abs(target) END) AS _volume,
            min(CASE WHEN target <> 0 THEN `date` END) AS _first,
            max(CASE WHEN target <> 0 THEN `date` END) AS _last,
            coalesce(sign(sign(min(target)) + sign(max(target))), 0) AS _sign
        FROM {{given}} GROUP BY {keys}
    """
    found = runtime.collect(runtime.sql(query, given=rows)).fillna({"_volume": 0})
    leaves = {}
    for *labels, volume, first, last, sign in found.itertuples(index=False):
        start, end = (0, -1) if pd.isna(first) else periods_of([first, last], layout.frequency)
        leaves[tuple(labels)] = Leaf(volume, range(start, end + 1), float(sign))
    return leaves


def _volumes_without(
    runtime: Runtime, layout: Layout, rows: Frame, periods: Mapping[Keys, set[int]]
) -> dict[Keys, float]:
    pairs = [{"combo": combo_name(keys), "_period": x} for keys in periods for x in periods[keys]]
    query = f"""
        SELECT combo, sum(CASE WHEN _is_out IS NULL THEN abs(coalesce(target, 0)) ELSE 0 END)
        FROM {{given}} LEFT JOIN (SELECT *, 1 AS _is_out FROM {{pairs}}) AS omitted
        USING (combo, _period)
        WHERE _period > {layout.end - layout.frequency.year_lag}
        GROUP BY combo HAVING count(_is_out) > 0
    """
    given, omitted = with_periods(runtime, layout, rows), runtime.frame(pa.Table.from_pylist(pairs))
    found = runtime.collect(runtime.sql(query, given=given, pairs=omitted))
    return {keys_named(name): volume for name, volume in found.itertuples(index=False)}


def _earlier_leaves(runtime: Runtime, layout: Layout) -> set[Keys]:
    """A skipped series has no forecast, and a dropped version keeps no input."""
    leaves: set[Keys] = set()
    query = f"SELECT DISTINCT {column_list(layout.stored_keys)} FROM {{stored}}"
    for stored in map(runtime.read, filter(runtime.exists, (FORECASTS.name, INPUT_DATA.name))):
        if set(layout.stored_keys) <= set(runtime.schema(stored).names):
            found = runtime.collect(runtime.sql(query, stored=stored)).dropna()
            leaves.update(found.itertuples(index=False, name=None))
    return leaves
