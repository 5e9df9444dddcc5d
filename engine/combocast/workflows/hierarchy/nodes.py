"""Add up the leaves' rows into a history for each total."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from combocast.core.arrays import Dates
from combocast.core.calendar import Calendar, periods_of
from combocast.runtime import Frame, Runtime
from combocast.settings import Settings
from combocast.tables.layout import Column, Layout
from combocast.workflows.hierarchy.structure import Structure, find_structure

_MIXED = "(mixed)"


def with_nodes(runtime: Runtime, settings: Settings, layout: Layout, rows: Frame) -> Frame:
    """`rows`, plus rows with the same columns for each total. Summed-over keys are null."""
    structure = find_structure(runtime, settings, layout, rows)
    if not structure.has_totals:
        return rows
    upper = replace(structure, levels=structure.levels[:-1])
    totals = _aggregated(upper, settings, _on_shared_dates(upper, rows))
    regressors = "".join(f", `{one.stored}`" for one in layout.regressors)
    columns = f"combo, {structure.keys}, `date`, target{regressors}"
    query = f"SELECT {columns} FROM {{leaves}} UNION ALL SELECT {columns} FROM {{totals}}"
    return runtime.sql(query, leaves=rows, totals=totals)


def distinct_dates(runtime: Runtime, rows: Frame) -> Dates:
    dates = runtime.collect(runtime.sql("SELECT DISTINCT `date` FROM {given}", given=rows))
    return np.sort(np.array(dates["date"].tolist(), dtype="datetime64[D]"))


def _on_shared_dates(structure: Structure, rows: Frame) -> Frame:
    """Leaves may date a period differently, as when weeks end on different days."""
    runtime, layout = structure.runtime, structure.layout
    dates = distinct_dates(runtime, rows)
    periods = periods_of(dates, layout.date_type)
    shared = Calendar.fitting(dates, layout.date_type).dates(periods)
    calendar = pa.table({"_own": dates, "_shared": shared, "_ahead": periods - layout.end})
    dated = runtime.sql(
        "SELECT * FROM {given} JOIN {calendar} ON `date` = _own",
        given=rows,
        calendar=runtime.frame(calendar),
    )
    regressors = [f"`{one.stored}`" for one in layout.regressors]
    return structure.at_each_level(dated, ["_shared AS `date`", "_ahead", "target", *regressors])


def _aggregated(structure: Structure, settings: Settings, rows: Frame) -> Frame:
    keys, regressors = structure.keys, structure.layout.regressors
    numbers = ["target", *(one.stored for one in regressors if one.kind == "number")]
    grains = [f"{_grain(one, keys)} AS `_grain_{one}`" for one in numbers]
    columns = [
        f"{_exact_sum('target')} AS target",
        *(f"{_regressor(one, settings, keys)} AS `{one.stored}`" for one in regressors),
    ]
    return structure.runtime.sql(
        f"""
        SELECT {structure.node_name} AS combo, {keys}, `date`, {", ".join(columns)}
        FROM (SELECT *, {", ".join(grains)} FROM {{given}}) AS grained
        GROUP BY {keys}, `date`, _ahead
        """,
        given=rows,
    )


def _grain(column: str, keys: str) -> str:
    """A power of two whose multiples add up without rounding, over one total and date."""
    largest = f"sum(abs(`{column}`)) OVER (PARTITION BY {keys}, `date`)"
    return f"power(2, ceil(log2(greatest({largest} * 1.1, 1e-200))) - 52)"


def _exact_sum(column: str) -> str:
    """Engines add in any order, and a model's fit can turn on the last digit."""
    return f"sum(floor(`{column}` / `_grain_{column}` + 0.5) * `_grain_{column}`)"


def _regressor(regressor: Column, settings: Settings, keys: str) -> str:
    column = f"`{regressor.stored}`"
    if regressor.kind == "text":
        return f"CASE WHEN min({column}) <> max({column}) THEN '{_MIXED}' ELSE min({column}) END"
    summed, count = _exact_sum(regressor.stored), f"count({column})"
    value = {
        "sum": summed,
        "mean": f"CASE WHEN min({column}) < max({column}) THEN {summed} / {count} "
        f"ELSE min({column}) END",
        "min": f"min({column})",
        "max": f"max({column})",
    }[settings.regressor_aggregation.get(regressor.name, "mean")]
    # Future values that only some leaves have would look like a change in the regressor.
    usual = f"max(CASE WHEN _ahead = 0 THEN {count} ELSE 0 END) OVER (PARTITION BY {keys})"
    return f"CASE WHEN _ahead <= 0 OR {count} >= {usual} THEN {value} END"
