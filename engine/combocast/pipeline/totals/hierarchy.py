"""Find the hierarchy's levels, and add up a history for each total, in the runtime."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import permutations

import pyarrow as pa

from combocast.core.calendar import Calendar, periods_of
from combocast.hierarchy.levels import (
    Level,
    Overlap,
    declared_levels,
    detect_levels,
    is_grouped,
)
from combocast.inputs.combos import node_name_sql
from combocast.inputs.sql import summing_grain
from combocast.planning.totals import GAP, Totaller, if_whole
from combocast.project.version import column_list, literal
from combocast.runtime import Frame, Runtime
from combocast.settings import Settings
from combocast.statements.gaps import with_gaps
from combocast.statements.history import distinct_dates
from combocast.tables.layout import Column, Layout

_MIXED = "(mixed)"


@dataclass(frozen=True)
class Structure:
    """The levels from the total down to the leaves, which are the only one without a hierarchy."""

    runtime: Runtime
    layout: Layout
    levels: Sequence[Level]

    @property
    def has_totals(self) -> bool:
        return len(self.levels) > 1

    @property
    def is_linked(self) -> bool:
        """Whether some forecasts follow from others."""
        return self.has_totals or bool(self.layout.measures.formulas)

    @property
    def keys(self) -> str:
        """The columns of the keys and the attributes, for a query."""
        return column_list(self.layout.stored_labels)

    @property
    def node_name(self) -> str:
        """A node's `combo`, for a query in which keys may be null."""
        return node_name_sql(_quoted_keys(self.layout), self.layout)

    @property
    def totaller(self) -> Totaller:
        return Totaller(self.runtime, self.layout.measures, self.layout.stored_labels)

    def name_of(self, level: Level) -> str:
        return self.layout.level_name(level)

    def at_each_level(self, rows: Frame, columns: Sequence[str]) -> Frame:
        """Each row once per level, with `level`, `is_leaf`, that level's keys and `columns`."""
        keys = _quoted_keys(self.layout)
        kept = [f"CASE WHEN _keeps_{at} THEN {key} END AS {key}" for at, key in enumerate(keys)]
        return self.runtime.sql(
            f"""
            SELECT level, is_leaf, {", ".join([*kept, *columns])}
            FROM {{given}} CROSS JOIN {{levels}}
            """,
            given=rows,
            levels=self._level_rows(),
        )

    def with_names(self, nodes: Frame, columns: Sequence[str]) -> Frame:
        """`combo`, the keys, `level`, `is_leaf` and `columns`, from rows whose keys may be null."""
        keys = enumerate(_quoted_keys(self.layout))
        is_its_level = " AND ".join(f"_keeps_{at} = ({key} IS NOT NULL)" for at, key in keys)
        return self.runtime.sql(
            f"""
            SELECT {self.node_name} AS combo, {self.keys}, level, is_leaf, {column_list(columns)}
            FROM {{given}} JOIN {{levels}} ON {is_its_level}
            """,
            given=nodes,
            levels=self._level_rows(),
        )

    def _level_rows(self) -> Frame:
        count = len(self.layout.labels)
        levels = {
            "level": [self.name_of(level) for level in self.levels],
            "is_leaf": [len(level) == count for level in self.levels],
            **{f"_keeps_{at}": [at in level for level in self.levels] for at in range(count)},
        }
        return self.runtime.frame(pa.table(levels))

    def nodes_by_level(self, rows: Frame) -> dict[str, int]:
        """By the level's name, from the top."""
        nodes = self.runtime.sql(
            f"""
            SELECT level, count(*) AS nodes
            FROM (SELECT DISTINCT level, {self.keys} FROM {{given}}) AS named GROUP BY level
            """,
            given=self.at_each_level(leaf_keys(self.runtime, self.layout, rows), []),
        )
        counts = self.runtime.collect(nodes).set_index("level")["nodes"]
        return {name: int(counts[name]) for name in map(self.name_of, self.levels)}


def find_structure(runtime: Runtime, settings: Settings, layout: Layout, rows: Frame) -> Structure:
    count, levels = len(layout.labels), []
    if settings.hierarchy:
        position = [key.name for key in layout.labels].index
        levels = declared_levels([list(map(position, chain)) for chain in settings.chains], count)
    elif settings.allow_hierarchical_forecast and count > 1:
        levels = detect_levels(_overlaps(runtime, layout, rows), count)
    return Structure(runtime, layout, layout.in_order(levels or [tuple(range(count))]))


def describe_hierarchy(structure: Structure, settings: Settings, counts: Mapping[str, int]) -> str:
    if structure.has_totals:
        levels = ", ".join(f"{name} ({count:,})" for name, count in counts.items())
        kind = "grouped" if is_grouped(structure.levels) else "standard"
        return f"{kind}, {sum(counts.values()):,} nodes: {levels}"
    if settings.allow_hierarchical_forecast:
        return f"none found; for a total, set hierarchy: [{settings.combo_variables[0]}]"
    return "none: allow_hierarchical_forecast is off"


def leaf_keys(runtime: Runtime, layout: Layout, rows: Frame) -> Frame:
    return runtime.sql(
        f"SELECT DISTINCT {column_list(layout.stored_labels)} FROM {{given}}", given=rows
    )


def _overlaps(runtime: Runtime, layout: Layout, rows: Frame) -> dict[tuple[int, int], Overlap]:
    keys = _quoted_keys(layout)
    query = " UNION ALL ".join(
        f"""
        SELECT {child} AS child, {parent} AS parent, count(*) AS labels,
            count(CASE WHEN _lowest = _highest THEN 1 END) AS under_one,
            count(DISTINCT CASE WHEN _lowest = _highest THEN _lowest END) AS parents
        FROM (
            SELECT min({keys[parent]}) AS _lowest, max({keys[parent]}) AS _highest
            FROM {{leaves}} GROUP BY {keys[child]}
        ) AS bounds
        """
        for child, parent in permutations(range(len(keys)), 2)
    )
    found = runtime.collect(runtime.sql(query, leaves=leaf_keys(runtime, layout, rows)))
    return {
        (row.child, row.parent): Overlap(row.labels, row.under_one, row.parents)
        for row in found.itertuples()
    }


def _quoted_keys(layout: Layout) -> list[str]:
    return [f"`{key}`" for key in layout.stored_labels]


def with_nodes(runtime: Runtime, settings: Settings, layout: Layout, rows: Frame) -> Frame:
    """`rows`, plus rows with the same columns for each total. Summed-over keys are null."""
    structure = find_structure(runtime, settings, layout, rows)
    if not structure.has_totals:
        return rows
    upper = replace(structure, levels=structure.levels[:-1])
    recent = Calendar.of_starts(layout.frequency).dates(layout.end - layout.frequency.most_silence)
    query = f"SELECT combo FROM {{given}} WHERE target IS NOT NULL AND `date` >= {literal(recent)}"
    alive, is_zero = runtime.sql(query, given=rows), settings.absent_rows == "zero"
    marked = with_gaps(runtime, layout, rows, is_zero, alive)
    totals = _aggregated(upper, settings, _on_shared_dates(upper, marked))
    totals = structure.totaller.with_formulas(totals, ["target"], ["date"], only_ratios=True)
    regressors = "".join(f", `{one.stored}`" for one in layout.regressors)
    columns = f"combo, {structure.keys}, `date`, target{regressors}"
    query = f"""
        SELECT {columns} FROM {{leaves}}
        UNION ALL SELECT {columns} FROM {{totals}} WHERE combo IS NOT NULL
    """
    return runtime.sql(query, leaves=rows, totals=totals)


def _on_shared_dates(structure: Structure, rows: Frame) -> Frame:
    """Leaves may date a period differently, as when weeks end on different days."""
    runtime, layout = structure.runtime, structure.layout
    dates = distinct_dates(runtime, layout, rows)
    periods = periods_of(dates, layout.frequency)
    shared = Calendar.fitting(dates, layout.frequency).dates(periods)
    calendar = pa.table({"_own": dates, "_shared": shared, "_ahead": periods - layout.end})
    regressors = [f"`{one.stored}`" for one in layout.regressors]
    dated = runtime.sql(
        f"""
        SELECT {", ".join([structure.keys, *regressors])}, _shared, _ahead,
            nullif(target, {GAP}) AS target, target = {GAP} AS _is_gap
        FROM {{given}} JOIN {{calendar}} ON `date` = _own
        """,
        given=rows,
        calendar=runtime.frame(calendar),
    )
    columns = ["_shared AS `date`", "_ahead", "target", *regressors]
    numbers = {"target": "target"}
    numbers |= {one.stored: f"`{one.stored}`" for one in layout.regressors if one.kind == "number"}
    if layout.measures:
        dated = structure.totaller.with_weights(dated, ["target"], ["_shared"])
        columns += ["_kind", "_is_gap", "_weight0"]
    if layout.measures.has_rates:
        numbers |= {"_weighted": "target * _weight0", "_weights": "0 * target + _weight0"}
    columns += [f"`_{part}_{name}`" for name in numbers for part in ("coarse", "fine")]
    return structure.at_each_level(_with_exact_parts(runtime, dated, numbers), columns)


def _aggregated(structure: Structure, settings: Settings, rows: Frame) -> Frame:
    keys, regressors = structure.keys, structure.layout.regressors
    target = _exact_sum("target")
    if structure.layout.measures.has_rates:
        weighted = f"{_exact_sum('_weighted')} / nullif({_exact_sum('_weights')}, 0)"
        mean = f"coalesce({weighted}, {target} / nullif(count(target), 0))"
        target = f"CASE WHEN min(_kind) = 'rate' THEN {mean} ELSE {target} END"
    if structure.layout.measures:
        target = if_whole(target, "_is_gap", "_weight0")
    columns = [
        f"{target} AS target",
        *(f"{_regressor(one, settings, keys)} AS `{one.stored}`" for one in regressors),
    ]
    return structure.runtime.sql(
        f"""
        SELECT {structure.node_name} AS combo, {keys}, `date`, {", ".join(columns)}
        FROM {{given}} GROUP BY {keys}, `date`, _ahead
        """,
        given=rows,
    )


def _with_exact_parts(runtime: Runtime, rows: Frame, numbers: Mapping[str, str]) -> Frame:
    """Split each number into two parts, each of which adds up over a date without rounding.

    Engines add in any order, and a model's fit can turn on the last digit. The fine part keeps
    the digits of a small total beside a large one, so the leaves are split once for all levels.
    """
    for part in ("coarse", "fine"):
        rounded = [f"{_on_grain(value)} AS `_{part}_{name}`" for name, value in numbers.items()]
        rows = runtime.sql(f"SELECT *, {', '.join(rounded)} FROM {{given}}", given=rows)
        numbers = {name: f"{value} - `_{part}_{name}`" for name, value in numbers.items()}
    return rows


def _on_grain(number: str) -> str:
    grain = summing_grain(number, "OVER (PARTITION BY _shared)", bits=51)
    return f"floor(({number}) / {grain} + 0.5) * {grain}"


def _exact_sum(name: str) -> str:
    return f"(sum(`_coarse_{name}`) + sum(`_fine_{name}`))"


def _regressor(regressor: Column, settings: Settings, keys: str) -> str:
    column = f"`{regressor.stored}`"
    if regressor.kind == "text":
        return f"CASE WHEN min({column}) <> max({column}) THEN '{_MIXED}' ELSE min({column}) END"
    summed, count = _exact_sum(regressor.stored), f"count({column})"
    # No weights: the future has none, and the switch to a plain mean would look like a change.
    method, _ = settings.aggregation_of(regressor.name)
    value = {
        "sum": summed,
        "mean": f"CASE WHEN min({column}) < max({column}) THEN {summed} / {count} "
        f"ELSE min({column}) END",
        "min": f"min({column})",
        "max": f"max({column})",
    }[method]
    # Future values that only some leaves have would look like a change in the regressor.
    usual = f"max(CASE WHEN _ahead = 0 THEN {count} ELSE 0 END) OVER (PARTITION BY {keys})"
    return f"CASE WHEN _ahead <= 0 OR {count} >= {usual} THEN {value} END"
