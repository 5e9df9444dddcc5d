"""Price, volume and mix: why a formula that multiplies a rate by a flow has changed.

A series' price is its total over its volume. *Price* is the change in each one's, at the new
volumes. *Volume* is the change in their sum, at the old mean price. *Mix* is the rest: the shift
between dearer and cheaper series, with those that came or went.
"""

import pyarrow as pa

from combocast.pipeline.totals.hierarchy import Structure
from combocast.planning.fiscal import SPAN_CODE
from combocast.project.version import column_list
from combocast.runtime import Frame
from combocast.tables.comparing import PRICE_PARTS

_ROUNDING = 1e-12  # of a total


def beyond_rounding(part: str, before: str, after: str) -> str:
    """For a query: a part of the change between two totals, or zero if it is only their dust."""
    dust = f"{_ROUNDING} * (abs({before}) + abs({after}))"
    return f"CAST(CASE WHEN abs({part}) <= {dust} THEN 0 ELSE {part} END AS DOUBLE)"


def with_prices(
    structure: Structure,
    leaves: Frame,
    totals: Frame,
    before: str = "total_before",
    after: str = "total_after",
) -> Frame:
    """Adds `PRICE_PARTS` to `totals`, which has a row for each `combo` and fiscal span.

    They are null for other measures, and where a total or a volume is not known.
    """
    runtime = structure.runtime
    if not structure.layout.measures.volumes:
        blanks = ", ".join(f"CAST(NULL AS DOUBLE) AS {part}" for part in PRICE_PARTS)
        return runtime.sql(f"SELECT *, {blanks} FROM {{given}}", given=totals)
    totals = runtime.cached(
        runtime.sql(f"SELECT *, {SPAN_CODE} AS _span FROM {{given}}", given=totals)
    )
    figures = {
        "_was": f"CASE WHEN NOT _is_volume THEN {before} END",
        "_now": f"CASE WHEN NOT _is_volume THEN {after} END",
        "_volume_was": f"CASE WHEN _is_volume THEN {before} END",
        "_volume_now": f"CASE WHEN _is_volume THEN {after} END",
    }
    own = (f"max(CASE WHEN _item = _node THEN {name} END) AS {name}" for name in figures)
    parts = zip(PRICE_PARTS, ["_price", "_volume", "_now - _was - _price - _volume"], strict=True)
    cleaned = (f"{beyond_rounding(part, '_was', '_now')} AS {name}" for name, part in parts)
    return runtime.sql(
        f"""
        WITH items AS (
            SELECT _node, _item, _span, {", ".join(f"max({x}) AS {y}" for y, x in figures.items())}
            FROM {{totals}} JOIN {{roles}} USING (combo) GROUP BY _node, _item, _span
        ), repriced AS (
            SELECT *, CASE WHEN _volume_was <> 0 AND _volume_now <> 0
                THEN _now - _was * _volume_now / _volume_was ELSE 0e0 END AS _gain
            FROM items
        ), nodes AS (
            -- A total whose budget is not that of its series counts as one series.
            SELECT _node AS combo, _span, {", ".join(own)}, CASE
                WHEN abs(sum(CASE WHEN _item = _node THEN -_was ELSE _was END))
                    <= 1e-9 * sum(abs(_was)) AND count(*) > 1
                THEN sum(CASE WHEN _item <> _node THEN _gain END)
                ELSE max(CASE WHEN _item = _node THEN _gain END) END AS _price
            FROM repriced GROUP BY _node, _span
        ), split AS (
            SELECT combo, _span, {", ".join(cleaned)} FROM (
                SELECT *, CASE WHEN _volume_was = 0 THEN _now - _was - _price
                    ELSE _was * (_volume_now / _volume_was - 1) END AS _volume
                FROM nodes WHERE _was + _now + _volume_was + _volume_now IS NOT NULL
            ) AS known
        )
        SELECT * FROM {{totals}} LEFT JOIN split USING (combo, _span)
        """,
        totals=totals,
        roles=_roles(structure, leaves),
    )


def _roles(structure: Structure, leaves: Frame) -> Frame:
    """For a formula's `_node`, each `_item`, itself or a leaf, as its `combo` and its volume's."""
    runtime, layout, name = structure.runtime, structure.layout, structure.node_name
    assert layout.measures.key is not None
    key = layout.stored_labels[layout.measures.key]
    others = column_list(["_node", "_item", *(x for x in layout.stored_labels if x != key)])
    members = runtime.sql(
        f"SELECT {name} AS _node, * FROM {{given}}",
        given=structure.at_each_level(leaves, ["combo AS _leaf"]),
    )
    measures = [
        {"_formula": formula, "_measure": measure, "_is_volume": measure == volume}
        for formula, volume in layout.measures.volumes.items()
        for measure in (formula, volume)
    ]
    return runtime.sql(
        f"""
        WITH items AS (
            SELECT DISTINCT _node, _node AS _item, {structure.keys} FROM {{members}}
            UNION ALL SELECT _node, combo, {structure.keys} FROM {{leaves}}
            JOIN (SELECT _node, _leaf AS combo FROM {{members}} WHERE NOT is_leaf) AS above
            USING (combo)
        )
        SELECT {name} AS combo, _node, _item, _is_volume FROM (
            SELECT {others}, _measure AS `{key}`, _is_volume
            FROM items JOIN {{measures}} ON `{key}` = _formula
        ) AS named
        """,
        members=members,
        leaves=leaves,
        measures=runtime.frame(pa.Table.from_pylist(measures)),
    )
