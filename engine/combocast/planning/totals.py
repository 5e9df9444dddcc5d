"""Formulas and totals over a frame of any size, by each series' measure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from combocast.core import tuning
from combocast.hierarchy.levels import Level
from combocast.planning.measures import Measure, Measures

if TYPE_CHECKING:
    from combocast.runtime import Runtime

Frame = Any

# Among the values to be totalled: a balance or a rate that should be there, and is not.
GAP = "CAST('NaN' AS DOUBLE)"

_SPECS = pa.schema(dict.fromkeys(["_measure", "_kind", "_weight"], pa.string()))
_PLACES = pa.schema({"_measure": pa.string(), "_place": pa.int32()})


@dataclass(frozen=True)
class Totaller:
    """`values` are columns of amounts. A series has one row for each value of the columns `by`."""

    runtime: "Runtime"
    measures: Measures
    keys: Sequence[str]

    def with_kinds(self, rows: Frame) -> Frame:
        """Adds `_kind`, and `_weight`, the name of the measure that a rate is weighted by."""
        if self.measures.key is None:
            kind = f"'{self.measures.lead.kind}' AS _kind, CAST(NULL AS STRING) AS _weight"
            return self.runtime.sql(f"SELECT *, {kind} FROM {{given}}", given=rows)
        specs = [(measure.name, measure.kind, measure.weight) for measure in self.measures.listed]
        return self.runtime.sql(
            f"""
            SELECT given.*, coalesce(_kind, 'flow') AS _kind, _weight
            FROM {{given}} AS given LEFT JOIN {{specs}} AS specs ON `{self._key}` = _measure
            """,
            given=rows,
            specs=self._frame(specs, _SPECS),
        )

    def with_weights(self, rows: Frame, values: Sequence[str], by: Sequence[str]) -> Frame:
        """Adds `_kind`, and a weight for each of `values`: `_weight0`, `_weight1` and so on."""
        rows = self.with_kinds(rows)
        if not any(measure.weight for measure in self.measures.listed):
            ones = ", ".join(f"1e0 AS _weight{at}" for at in range(len(values)))
            return self.runtime.sql(f"SELECT *, {ones} FROM {{given}}", given=rows)
        weights = ", ".join(
            f"CASE WHEN own._weight IS NULL THEN 1e0 ELSE other.`{value}` END AS _weight{at}"
            for at, value in enumerate(values)
        )
        return self.runtime.sql(
            f"""
            SELECT own.*, {weights} FROM {{given}} AS own LEFT JOIN {{given}} AS other
            ON own._weight = other.`{self._key}` AND {_alike([*self._other_keys, *by])}
            """,
            given=rows,
        )

    def with_formulas(
        self, rows: Frame, values: Sequence[str], by: Sequence[str], only_ratios: bool = False
    ) -> Frame:
        """A formula's rows are replaced or added, wherever it can be worked out."""
        formulas = [one for one in self.measures.formulas if one.is_ratio or not only_ratios]
        if not formulas:
            return rows
        return self.merged(rows, self.worked_out(rows, values, by, formulas), values, by)

    def worked_out(
        self,
        rows: Frame,
        values: Sequence[str],
        by: Sequence[str],
        formulas: Sequence[Measure] = (),
        *,
        keep: bool = False,
        absent_is_zero: bool = False,
    ) -> Frame:
        """The keys, `by` and `values` of the formulas. With `keep`, they only fill blanks."""
        formulas = formulas or self.measures.formulas
        names = list(dict.fromkeys(x for one in formulas for x in (*one.parsed.operands, one.name)))
        groups = [*self._other_keys, *by]
        cells = {
            name: [f"_cell{at}_{n}" for n in range(len(values))] for at, name in enumerate(names)
        }
        columns = [f"bool_or(_place = {at}) AS _has{at}" for at in range(len(names))] + [
            f"max(CASE WHEN _place = {at} THEN `{value}` END) AS {cell}"
            for at, name in enumerate(names)
            for value, cell in zip(values, cells[name], strict=True)
        ]
        query = f"""
            SELECT {", ".join([*map(_quoted, groups), *columns])}
            FROM (SELECT {_listed([*self.keys, *by, *values])} FROM {{given}}) AS given
            JOIN {{places}} ON `{self._key}` = _measure
            {f"GROUP BY {_listed(groups)}" if groups else ""}
        """

        def worked(measure: Measure, n: int) -> str:
            used = {name: cells[name][n] for name in measure.parsed.operands}
            has_any = f"coalesce({', '.join(used.values())}, NULL) IS NOT NULL"
            for name, cell in used.items():
                if absent_is_zero and self.measures.named(name).kind != "rate":
                    zero = f"CASE WHEN {has_any} AND NOT _has{names.index(name)} THEN 0e0 END"
                    used[name] = f"coalesce({cell}, {zero})"
            choices = [measure.parsed.sql(used), cells[measure.name][n]]
            return f"coalesce({', '.join(choices[::-1] if keep else choices)})"

        for measure in formulas:
            new = {f"{cell}_new": worked(measure, n) for n, cell in enumerate(cells[measure.name])}
            added = ", ".join(f"{formula} AS {cell}" for cell, formula in new.items())
            query, cells[measure.name] = f"SELECT *, {added} FROM ({query}) AS wide", list(new)
        choices = (
            " ".join(f"WHEN {names.index(one.name)} THEN {cells[one.name][n]}" for one in formulas)
            for n in range(len(values))
        )
        picked = (f"CASE _place {one} END AS `{x}`" for one, x in zip(choices, values, strict=True))
        return self.runtime.sql(
            f"""
            SELECT * FROM (
                SELECT {", ".join([*map(_quoted, groups), *picked])}, _measure AS `{self._key}`
                FROM ({query}) AS wide CROSS JOIN {{places}}
            ) AS worked WHERE {" OR ".join(f"`{value}` IS NOT NULL" for value in values)}
            """,
            given=rows,
            places=self._frame([(name, at) for at, name in enumerate(names)], _PLACES),
        )

    def merged(self, rows: Frame, new: Frame, values: Sequence[str], by: Sequence[str]) -> Frame:
        """With the `values` that `new` has. In a row that only it has, other columns are null."""
        shared = {*self.keys, *by, *values}
        columns = [
            f"coalesce(other.`{one}`, own.`{one}`) AS `{one}`" if one in shared else f"own.`{one}`"
            for one in self.runtime.schema(rows).names
        ]
        return self.runtime.sql(
            f"""
            SELECT {", ".join(columns)} FROM {{given}} AS own FULL JOIN {{worked}} AS other
            ON {_alike([*self.keys, *by])}
            """,
            given=rows,
            worked=new,
        )

    def totals(
        self,
        rows: Frame,
        values: Sequence[str],
        levels: Sequence[Level],
        by: Sequence[str],
        time: str | None = None,
        share: str = "1",
    ) -> Frame:
        """The keys (null where summed over), `by` and `values`, for each node of `levels`.

        `time` is a column that orders the periods to be totalled. Without it there is just one.
        `share` is how much of a row's period counts.
        """
        sums = [f"sum(`{value}` * {share})" for value in values]
        if self.measures:
            rows = self.with_weights(rows, values, [*by, *filter(None, [time])])
            rows = self._with_closings(rows, values, by, time)
            sums = [
                by_kind(value, f"(_weight{at} * {share})", f"_closes{at}", share)
                for at, value in enumerate(values)
            ]
        figures = (f"{total} AS `{name}`" for total, name in zip(sums, values, strict=True))
        totals = self.runtime.sql(
            f"""
            SELECT {", ".join([kept_keys(self.keys), *map(_quoted, by), *figures])}
            FROM {{given}} CROSS JOIN {{levels}} GROUP BY {positions(len(self.keys) + len(by))}
            """,
            given=rows,
            levels=self.runtime.frame(pa.table(keeps(levels, len(self.keys)))),
        )
        return self.with_formulas(totals, values, by, only_ratios=True)

    def rolled_up(
        self,
        rows: Frame,
        levels: Sequence[Level],
        figures: Mapping[str, str],
        by: Sequence[str] = (),
        where: str = "true",
    ) -> Frame:
        """The keys, `by` and `figures`, which are aggregates that can be taken in steps.

        Only the finest totals are made from the rows. The others come from those, which are few.
        `where` and `figures` may ask whether a row is being counted for its own leaf: `_is_own`.
        """
        totals = [level for level in levels if len(level) < len(self.keys)]
        sources = [level for level in levels if not any({*level} < {*finer} for finer in totals)]
        rows = self.runtime.sql("SELECT *, 0 AS _at FROM {given}", given=rows)
        nodes = self._step_up(rows, dict.fromkeys(sources, 0), figures, by, where)
        if len(sources) == len(levels):
            return nodes
        source_of = {
            level: next(at for at, source in enumerate(sources) if {*level} <= {*source})
            for level in levels
        }
        again = {
            name: f"{figure.partition('(')[0].replace('count', 'sum')}(`{name}`)"
            for name, figure in figures.items()
        }
        return self._step_up(nodes, source_of, again, by)

    def _step_up(
        self,
        rows: Frame,
        source_of: Mapping[Level, int],
        figures: Mapping[str, str],
        by: Sequence[str],
        where: str = "true",
    ) -> Frame:
        """Each level is made of the rows whose `_at` is its source, and then has an `_at` too."""
        count, levels = len(self.keys), list(source_of)
        steps = {"_from": list(source_of.values()), "_to": range(len(levels))}
        steps["_is_own"] = [len(level) == count for level in levels]
        columns = ["_to AS _at", kept_keys(self.keys), *map(_quoted, by)]
        columns += [f"{figure} AS `{name}`" for name, figure in figures.items()]
        return self.runtime.sql(
            f"""
            SELECT {", ".join(columns)} FROM {{given}} JOIN {{steps}} ON _at = _from
            WHERE {where} GROUP BY {positions(1 + count + len(by))}
            """,
            given=rows,
            steps=self.runtime.frame(pa.table(steps | keeps(levels, count))),
        )

    def _with_closings(
        self, rows: Frame, values: Sequence[str], by: Sequence[str], time: str | None
    ) -> Frame:
        """All of a balance's series close together, so one that has ended is not carried on."""
        together = _listed([*by, "_kind" if self.measures.key is None else self._key])
        last = "`{0}` = max(CASE WHEN `{1}` IS NOT NULL THEN `{0}` END) OVER (PARTITION BY {2})"
        flags = ", ".join(
            f"{last.format(time, value, together) if time else 'true'} AS _closes{at}"
            for at, value in enumerate(values)
        )
        return self.runtime.sql(f"SELECT *, {flags} FROM {{given}}", given=rows)

    @property
    def _key(self) -> str:
        assert self.measures.key is not None
        return self.keys[self.measures.key]

    @property
    def _other_keys(self) -> list[str]:
        return [key for key in self.keys if key != self._key]

    def _frame(self, rows: Sequence[Sequence[object]], schema: pa.Schema) -> Frame:
        records = [dict(zip(schema.names, row, strict=True)) for row in rows]
        return self.runtime.frame(pa.Table.from_pylist(records, schema))


def by_kind(value: str, weight: str, closes: str = "true", share: str = "1") -> str:
    """For a query: a group's total. A rate whose weights come to nothing is a plain mean."""
    known = f"nullif(`{value}`, {GAP})"
    counted = f"CASE WHEN {known} IS NOT NULL THEN {weight} END"
    total = f"""CASE min(_kind)
        WHEN 'flow' THEN sum({known} * {share})
        WHEN 'balance' THEN sum(CASE WHEN {closes} THEN {known} END)
        ELSE coalesce(sum({known} * {counted}) / nullif(sum({counted}), 0), avg({known})) END"""
    is_gap = f"`{value}` = {GAP} AND (_kind = 'rate' OR {closes})"
    lacking = f"sum(CASE WHEN {is_gap} THEN abs({weight}) END)"
    return f"nullif({if_whole(total, 'min(_kind)', lacking, f'sum(abs({weight}))')}, {GAP})"


def if_whole(total: str, kind: str, lacking: str, weight: str) -> str:
    """For a query: null for a sum that lacks any part, or a mean that lacks much of its weight."""
    most = f"CASE {kind} WHEN 'rate' THEN {tuning.MOST_MISSING} * {weight} END"
    return f"CASE WHEN coalesce({lacking}, 0) <= coalesce({most}, 0) THEN {total} END"


def keeps(levels: Sequence[Level], keys: int) -> dict[str, Any]:
    """Columns with a row for each level, which say whether it keeps each key."""
    return {f"_keeps_{at}": [at in level for level in levels] for at in range(keys)}


def kept_keys(keys: Sequence[str]) -> str:
    """For a query on rows that are joined to `keeps`: the keys, null where summed over."""
    return ", ".join(f"CASE WHEN _keeps_{at} THEN `{x}` END AS `{x}`" for at, x in enumerate(keys))


def positions(count: int) -> str:
    """To group by the first columns of a query."""
    return ", ".join(str(at + 1) for at in range(count))


def _quoted(column: str) -> str:
    return f"`{column}`"


def _listed(columns: Sequence[str]) -> str:
    return ", ".join(map(_quoted, columns))


def _alike(columns: Sequence[str]) -> str:
    pairs = (f"(own.`{column}` IS NOT DISTINCT FROM other.`{column}`)" for column in columns)
    return " AND ".join(pairs) or "true"
