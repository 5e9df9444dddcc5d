"""Put rows under their series' new names: the input's, and those that earlier versions stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from combocast.inputs.combos import combo_name, keys_named
from combocast.planning.totals import Totaller, by_kind
from combocast.project.version import column_list
from combocast.runtime import Frame, Runtime
from combocast.statements.gaps import with_gaps
from combocast.statements.history import input_columns, with_periods
from combocast.statements.renames import WHOLE, Flow, Rename, Router
from combocast.tables.layout import Layout


@dataclass(frozen=True)
class Follower:
    runtime: Runtime
    layout: Layout
    renames: Sequence[Rename]
    absent_is_zero: bool = False

    @cached_property
    def flows(self) -> pa.Table:
        """For a query. `_measure` and `_weigher` are places among the weights, or -1."""
        measures, records = self.layout.measures, []
        places = {name: at for at, name in enumerate(self._weights)}
        for flow in self._flows:
            old, new = keys_named(flow.old), keys_named(flow.new)
            measure = measures.of(new)
            records.append(
                {
                    **{f"_{name}": value for name, value in vars(flow).items()},
                    **{f"_key{at}": label for at, label in enumerate(new)},
                    "_share": float(flow.share),
                    "_scale": float(measure.scale(flow.share)),
                    "_kind": measure.kind,
                    "_measure": places.get(measure.name, -1),
                    "_weigher": places.get(measure.weight or "", -1),
                    "_part": combo_name([*measures.sibling(old, ""), *measures.sibling(new, "")]),
                }
            )
        return pa.Table.from_pylist(records)

    def input(self, rows: Frame) -> Frame:
        """Like `input_data`. A merged balance has no value where one of its parts is missing."""
        runtime, layout = self.runtime, self.layout
        others = {"date": "max(`date`)"}
        for name in (column.stored for column in (*layout.attributes, *layout.regressors)):
            # Its own, where it has them.
            others[name] = f"coalesce(max(CASE WHEN _old = _new THEN `{name}` END), max(`{name}`))"
        dated = marked = with_periods(runtime, layout, rows)
        if layout.measures and any(rename.is_merged for rename in self.renames):
            marked = with_gaps(runtime, layout, rows, self.absent_is_zero)
            marked = with_periods(runtime, layout, marked)
        moved = self.moved(dated, ["_period"], ["target"], others, marked)
        moved = self.with_formulas(moved, ["date"], ["target"])
        return runtime.sql(f"SELECT {input_columns(layout)} FROM {{moved}}", moved=moved)

    def moved(
        self,
        rows: Frame,
        by: Sequence[str],
        values: Sequence[str],
        others: Mapping[str, str] = {},
        marked: Frame | None = None,
    ) -> Frame:
        """`rows` has `_period`, and comes back with a row per combo and `by`.

        The first of `values` holds the weights. `others` says how to aggregate any more columns.
        `marked` has the same rows with their gaps.
        """
        keys = [key for key in self.layout.stored_keys if key in self.runtime.schema(rows).names]
        groups = column_list(by)
        made = {key: f"max(_key{at})" for at, key in enumerate(keys)} | dict(others)
        scaled = ", ".join(f"`{name}` * _scale AS _value{at}" for at, name in enumerate(values))
        made |= {name: by_kind(f"_value{at}", "_weight") for at, name in enumerate(values)}
        weights = "".join(
            f"""WHEN {at} THEN max(CASE _measure WHEN {at} THEN `{values[0]}` * _scale END)
                OVER (PARTITION BY _part, {groups}) """
            for at in range(len(self._weights))
        )
        return self.runtime.sql(
            f"""
            SELECT combo, {groups}, {column_list(made)} FROM {{given}}
            WHERE combo NOT IN (SELECT _old FROM {{flows}})
            UNION ALL SELECT _new, {groups}, {", ".join(made.values())} FROM (
                SELECT *, {scaled}, CASE _weigher {weights}WHEN -1 THEN _share END AS _weight
                FROM {{marked}} JOIN {{flows}}
                ON combo = _old AND _period >= _since AND _period < _until
            ) AS parts GROUP BY _new, {groups}
            """,
            given=rows,
            marked=rows if marked is None else marked,
            flows=self.runtime.frame(self.flows),
        )

    def with_formulas(self, rows: Frame, by: Sequence[str], values: Sequence[str]) -> Frame:
        """Those that no longer hold once their measures have moved are worked out again."""
        if not (stale := self._stale_formulas()):
            return rows
        runtime, keys = self.runtime, self.layout.stored_keys
        named = [dict(zip(keys, keys_named(name), strict=True), combo=name) for name in stale]
        totaller = Totaller(runtime, self.layout.measures, keys)
        worked = runtime.sql(
            f"SELECT * FROM {{worked}} JOIN {{stale}} USING ({column_list(keys)})",
            worked=totaller.worked_out(rows, values, by),
            stale=runtime.frame(pa.Table.from_pylist(named)),
        )
        return totaller.merged(rows, worked, values, ["combo", *by])

    def _stale_formulas(self) -> list[str]:
        """Any other keeps its own figures, which may be those of the books."""
        measures = self.layout.measures
        named = {flow.old for flow in self._flows}
        mixed = {flow.new for flow in self._flows if flow.is_merged or flow.share < WHOLE}
        touched = {
            (formula, combo_name(measures.sibling(keys, formula.name)))
            for keys in map(keys_named, named)
            for formula in measures.formulas
        }
        return sorted(
            name
            for formula, name in touched
            if name not in named or (formula.is_ratio and name in mixed)
        )

    @cached_property
    def _weights(self) -> list[str]:
        return sorted({measure.weight for measure in self.layout.measures.listed if measure.weight})

    @cached_property
    def _flows(self) -> list[Flow]:
        return Router(self.renames).flows()
