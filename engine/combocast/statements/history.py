"""What statements need from rows like those of `input_data`."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from combocast.core.arrays import Dates
from combocast.core.calendar import Calendar, periods_of
from combocast.core.series import BLANK, Keys
from combocast.inputs.combos import combo_name, keys_named
from combocast.project.version import column_list, literal, with_labels
from combocast.runtime import Frame, Runtime
from combocast.settings import Settings
from combocast.tables.layout import Layout
from combocast.tables.results import BEST_RUNS, FORECASTS


@dataclass(frozen=True)
class Leaf:
    volume: float = 0.0  # over the last year
    span: range = range(0)  # the periods from its first value that is not zero to its last
    sign: float = 0.0  # of its values, or 0 if it has both
    attributes: Keys = ()


@dataclass(frozen=True, eq=False)
class History:
    """What statements are about. Each fact is looked up once, and only if it is needed."""

    runtime: Runtime
    settings: Settings
    layout: Layout
    rows: Frame

    @cached_property
    def leaves(self) -> dict[Keys, Leaf]:
        frequency, keys = self.layout.frequency, column_list(self.layout.stored_labels)
        is_recent = self._since(self.layout.end + 1 - frequency.year_lag)
        found = self._ask(
            f"""
            SELECT {keys}, coalesce(sum(CASE WHEN {is_recent} THEN abs(target) END), 0) AS _volume,
                min(CASE WHEN target <> 0 THEN `date` END) AS _first,
                max(CASE WHEN target <> 0 THEN `date` END) AS _last,
                coalesce(sign(sign(min(target)) + sign(max(target))), 0) AS _sign
            FROM {{given}} GROUP BY {keys}
            """,
            given=self.rows,
        )
        leaves, count = {}, len(self.layout.keys)
        for *labels, volume, first, last, sign in found:
            start, end = periods_of([first, last], frequency) if first else (0, -1)
            leaf = Leaf(volume, range(start, end + 1), float(sign), tuple(labels[count:]))
            leaves[tuple(labels[:count])] = leaf
        return leaves

    @cached_property
    def former(self) -> set[Keys]:
        """The labels that earlier versions' series had."""
        runtime, count, found = self.runtime, len(self.layout.keys), set[Keys]()
        # A skipped series has no forecast, and a dropped version nothing else.
        for name in filter(runtime.exists, (FORECASTS.name, BEST_RUNS.name)):
            stored = with_labels(runtime, self.layout, runtime.read(name))
            query = f"SELECT DISTINCT {column_list(self.layout.stored_labels)} FROM {{stored}}"
            found.update(self._ask(query, stored=stored))
        return {tuple(x or BLANK for x in labels) for labels in found if None not in labels[:count]}

    def actuals_since(self, period: int) -> dict[Keys, float]:
        keys = column_list(self.layout.stored_keys)
        query = f"""
            SELECT {keys}, sum(target) FROM {{given}}
            WHERE {self._since(period)} AND target IS NOT NULL GROUP BY {keys}
        """
        return {tuple(labels): total for *labels, total in self._ask(query, given=self.rows)}

    def volumes_without(self, periods: Mapping[Keys, set[int]]) -> dict[Keys, float]:
        """Over the last year, without the periods that are given for each series."""
        pairs = [
            {"combo": combo_name(keys), "_period": x} for keys in periods for x in periods[keys]
        ]
        found = self._ask(
            f"""
            SELECT combo, sum(CASE WHEN _is_out IS NULL THEN abs(coalesce(target, 0)) ELSE 0 END)
            FROM {{given}} LEFT JOIN (SELECT *, 1 AS _is_out FROM {{pairs}}) AS omitted
            USING (combo, _period)
            WHERE _period > {self.layout.end - self.layout.frequency.year_lag}
            GROUP BY combo HAVING count(_is_out) > 0
            """,
            given=with_periods(self.runtime, self.layout, self.rows),
            pairs=self.runtime.frame(pa.Table.from_pylist(pairs)),
        )
        return {keys_named(name): volume for name, volume in found}

    def _since(self, period: int) -> str:
        return f"`date` >= {literal(Calendar.of_starts(self.layout.frequency).dates(period))}"

    def _ask(self, query: str, **frames: Frame) -> list[tuple[Any, ...]]:
        found = self.runtime.collect(self.runtime.sql(query, **frames))
        return list(map(tuple, found.to_numpy(object, na_value=None)))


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
    return column_list(layout.input_columns)
