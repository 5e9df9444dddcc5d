"""Pivot tables and merged cells write a key only where it changes."""

from collections.abc import Sequence

from combocast.inputs import sql
from combocast.inputs.rows import Rows
from combocast.inputs.totals import says_total


def filled_down(rows: Rows, keys: Sequence[str]) -> Rows:
    """`keys` run from left to right. A total keeps its blanks, which are what it sums over."""
    rows.where("_row IS NULL").refuse(
        "`blank_keys: fill_down` needs rows in order, and Parquet, Delta and Spark have none",
        "Fill the keys in the source.",
    )
    sources, filled = {}, {}
    is_total = sql.is_blank("CAST(_date AS STRING)")
    for key in keys:
        written_on = f"CASE WHEN NOT {sql.is_blank(key)} THEN _row END"
        sources[f"_from{key}"] = f"max({written_on}) OVER (ORDER BY _row)"
        above = f"max(CASE WHEN _row = _from{key} THEN {key} END) OVER (PARTITION BY _from{key})"
        filled[key] = f"CASE WHEN {is_total} THEN {key} ELSE coalesce({above}, '') END"
        is_total += f" OR {says_total(key)}"
    return rows.changing(sources).changing(filled).assuming("A blank key is the one above.")
