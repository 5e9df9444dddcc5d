"""Find the hierarchy's levels, and add up a history for each total, in the runtime."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import permutations, product
from typing import Self

import pyarrow as pa

from combocast.core.arrays import Dates
from combocast.core.calendar import Calendar, periods_of
from combocast.hierarchy.cut import Extent
from combocast.hierarchy.levels import Level, Overlap, declared_levels, detect_levels, is_grouped
from combocast.inputs.combos import node_name_sql
from combocast.inputs.sql import named, summing_grain
from combocast.pipeline.job import Job
from combocast.planning.totals import GAP, Totaller, if_whole, keeps, kept_keys
from combocast.project.version import column_list, literal
from combocast.runtime import Frame, Runtime
from combocast.settings import Settings
from combocast.statements.gaps import with_gaps
from combocast.statements.history import distinct_dates
from combocast.tables.layout import Column, Layout
from combocast.tables.results import INPUT_DATA

_MIXED = "(mixed)"
_KNOWN = f"nullif(target, {GAP})"
_WEIGHT = f"nullif(_weight0, {GAP})"  # it may be a balance, with gaps of its own
_PARTS = ("coarse", "fine")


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
    def upper(self) -> Self:
        """Without the leaves."""
        return replace(self, levels=[x for x in self.levels if len(x) < len(self.layout.labels)])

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
        kept = ", ".join([kept_keys(self.layout.stored_labels), *columns])
        query = f"SELECT level, is_leaf, {kept} FROM {{given}} CROSS JOIN {{levels}}"
        return self.runtime.sql(query, given=rows, levels=self._level_rows())

    def totals(
        self,
        leaves: Frame,
        values: Sequence[str],
        by: Sequence[str],
        time: str | None = None,
        share: str = "1",
    ) -> Frame:
        """As the `Totaller` gives them, for named nodes."""
        totals = self.totaller.totals(leaves, values, self.levels, by, time, share)
        return self._with_names(totals, [*by, *values])

    def _with_names(self, nodes: Frame, columns: Sequence[str]) -> Frame:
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

    def rolled_up(self, leaves: Frame, figures: Mapping[str, str], by: Sequence[str] = ()) -> Frame:
        """As the `Totaller` gives them, for named nodes."""
        nodes = self.totaller.rolled_up(leaves, self.levels, figures, by)
        return self._with_names(nodes, [*by, *figures])

    def _level_rows(self) -> Frame:
        count = len(self.layout.labels)
        levels = {
            "level": [self.name_of(level) for level in self.levels],
            "is_leaf": [len(level) == count for level in self.levels],
        }
        return self.runtime.frame(pa.table(levels | keeps(self.levels, count)))

    def extents(self, rows: Frame) -> dict[Level, Extent]:
        """From the top."""
        nodes = self.rolled_up(_leaf_keys(self.runtime, self.layout, rows), {"_size": "count(*)"})
        query = "SELECT level, count(*), CAST(max(_size) AS BIGINT) FROM {given} GROUP BY level"
        found = self.runtime.collect(self.runtime.sql(query, given=nodes))
        extents = {name: Extent(*counts) for name, *counts in found.itertuples(index=False)}
        return {level: extents[self.name_of(level)] for level in self.levels}

    def nodes_by_level(self, rows: Frame) -> dict[str, int]:
        """By the level's name, from the top."""
        return {self.name_of(level): extent.nodes for level, extent in self.extents(rows).items()}


def structure_of(job: Job) -> Structure:
    return find_structure(job.runtime, job.settings, job.layout, job.read(INPUT_DATA))


def find_structure(runtime: Runtime, settings: Settings, layout: Layout, rows: Frame) -> Structure:
    count, levels = len(layout.labels), []
    if settings.hierarchy:
        position = [key.name for key in layout.labels].index
        levels = declared_levels([list(map(position, chain)) for chain in settings.chains], count)
    elif settings.allow_hierarchical_forecast and count > 1:
        levels = detect_levels(_overlaps(runtime, layout, rows), count, len(layout.keys))
    return Structure(runtime, layout, layout.in_order(levels or [tuple(range(count))]))


def describe_hierarchy(structure: Structure, settings: Settings, counts: Mapping[str, int]) -> str:
    if structure.has_totals:
        levels = ", ".join(f"{name} ({count:,})" for name, count in counts.items())
        kind = "grouped" if is_grouped(structure.levels) else "standard"
        return f"{kind}, {sum(counts.values()):,} nodes: {levels}"
    if settings.allow_hierarchical_forecast:
        return f"none found; for a total, set hierarchy: [{settings.combo_variables[0]}]"
    return "none: allow_hierarchical_forecast is off"


def _leaf_keys(runtime: Runtime, layout: Layout, rows: Frame) -> Frame:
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
    leaves = runtime.cached(_leaf_keys(runtime, layout, rows))
    found = runtime.collect(runtime.sql(query, leaves=leaves))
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
    recent = Calendar.of_starts(layout.frequency).dates(layout.end - layout.frequency.most_silence)
    query = f"SELECT combo FROM {{given}} WHERE target IS NOT NULL AND `date` >= {literal(recent)}"
    alive, is_zero = runtime.sql(query, given=rows), settings.absent_rows == "zero"
    dated = runtime.sql(
        "SELECT * FROM {given} JOIN {calendar} ON `date` = _own",
        given=with_gaps(runtime, layout, rows, is_zero, alive),
        calendar=runtime.frame(_shared_dates(distinct_dates(runtime, layout, rows), layout)),
    )
    totals = _histories(structure.upper, settings, dated)
    totals = structure.totaller.with_formulas(totals, ["target"], ["date"], only_ratios=True)
    columns = column_list(layout.input_columns)
    query = f"""
        SELECT {columns} FROM {{leaves}}
        UNION ALL SELECT {columns} FROM {{totals}} WHERE combo IS NOT NULL
    """
    return runtime.sql(query, leaves=rows, totals=totals)


def _shared_dates(dates: Dates, layout: Layout) -> pa.Table:
    """Leaves may date a period differently, as when weeks end on different days."""
    periods = periods_of(dates, layout.frequency)
    shared = Calendar.fitting(dates, layout.frequency).dates(periods)
    return pa.table({"_own": dates, "_shared": shared, "_ahead": periods - layout.end})


def _histories(structure: Structure, settings: Settings, rows: Frame) -> Frame:
    runtime, regressors = structure.runtime, structure.layout.regressors
    measures, by = structure.layout.measures, ["_shared", "_ahead"]
    numbers = {x.stored: f"`{x.stored}`" for x in regressors if x.kind == "number"}
    numbers["target"], target, figures = _KNOWN, _exact_sum("target"), {}
    if measures.has_rates:
        numbers |= {"_weighted": f"{_KNOWN} * {_WEIGHT}", "_weights": f"0 * {_KNOWN} + {_WEIGHT}"}
        figures["_known"] = f"count({_KNOWN})"
        weighted = f"{_exact_sum('_weighted')} / nullif({_exact_sum('_weights')}, 0)"
        mean = f"coalesce({weighted}, {target} / nullif(_known, 0))"
        target = f"CASE WHEN _kind = 'rate' THEN {mean} ELSE {target} END"
    if measures:
        rows, by = structure.totaller.with_weights(rows, ["target"], ["_shared"]), [*by, "_kind"]
        figures["_lacking"] = f"sum(CASE WHEN target = {GAP} THEN abs({_WEIGHT}) END)"
        figures["_in_all"] = f"sum(abs({_WEIGHT}))"
        target = if_whole(target, "_kind", "_lacking", "_in_all")
    figures |= {f"_{part}_{name}": f"sum(`_{part}_{name}`)" for name in numbers for part in _PARTS}
    for fold, regressor in product(("min", "max", "count"), regressors):
        figures[f"_{fold}_{regressor.stored}"] = f"{fold}(`{regressor.stored}`)"
    columns = {"date": "_shared", "target": target}
    columns |= {regressor.stored: _regressor(regressor, settings) for regressor in regressors}
    return runtime.sql(
        f"SELECT combo, {structure.keys}, {named(columns)} FROM {{given}}",
        given=structure.rolled_up(_with_exact_parts(runtime, rows, numbers), figures, by),
    )


def _with_exact_parts(runtime: Runtime, rows: Frame, numbers: Mapping[str, str]) -> Frame:
    """Split each number into two parts, each of which adds up over a date without rounding.

    Engines add in any order, and a model's fit can turn on the last digit. The fine part keeps
    the digits of a small total beside a large one, so the leaves are split once for all levels.
    """
    for part in _PARTS:
        # Fetched, since a window over each date would shuffle and sort all the rows.
        grains = {f"_grain_{name}": summing_grain(numbers[name], "", bits=51) for name in numbers}
        query = f"SELECT _ahead AS _when, {named(grains)} FROM {{given}} GROUP BY _ahead"
        found = pa.Table.from_pandas(runtime.collect(runtime.sql(query, given=rows)))
        rounded = {
            f"_{part}_{name}": f"floor(({number}) / `_grain_{name}` + 0.5) * `_grain_{name}`"
            for name, number in numbers.items()
        }
        query = f"""
            SELECT given.*, {named(rounded)} FROM {{given}} AS given
            JOIN {{grains}} ON _ahead = _when
        """
        rows = runtime.sql(query, given=rows, grains=runtime.frame(found))
        numbers = {name: f"{number} - `_{part}_{name}`" for name, number in numbers.items()}
    return rows


def _exact_sum(name: str) -> str:
    return f"(`_coarse_{name}` + `_fine_{name}`)"


def _regressor(regressor: Column, settings: Settings) -> str:
    least, most, count = (f"`_{fold}_{regressor.stored}`" for fold in ("min", "max", "count"))
    if regressor.kind == "text":
        return f"CASE WHEN {least} <> {most} THEN '{_MIXED}' ELSE {least} END"
    summed = _exact_sum(regressor.stored)
    # No weights: the future has none, and the switch to a plain mean would look like a change.
    mean = f"CASE WHEN {least} < {most} THEN {summed} / {count} ELSE {least} END"
    method, _ = settings.aggregation_of(regressor.name)
    value = {"sum": summed, "mean": mean, "min": least, "max": most}[method]
    # Future values that only some leaves have would look like a change in the regressor.
    usual = f"max(CASE WHEN _ahead = 0 THEN {count} ELSE 0 END) OVER (PARTITION BY combo)"
    return f"CASE WHEN _ahead <= 0 OR {count} >= {usual} THEN {value} END"
