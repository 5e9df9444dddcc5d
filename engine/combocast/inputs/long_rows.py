"""Make long and wide tables alike, on one sheet or on several, into long rows."""

from collections.abc import Sequence
from dataclasses import replace

from combocast.core.errors import UserError
from combocast.inputs import sql
from combocast.inputs.columns import find_columns
from combocast.inputs.date_parts import JOINT
from combocast.inputs.one_series import NO_KEYS, ONLY_COMBO
from combocast.inputs.rows import Rows
from combocast.inputs.sources import Raw
from combocast.inputs.totals import says_total
from combocast.inputs.wide import unpivoted
from combocast.inputs.wording import muted, quoted, warn


def long_rows(rows: Rows, raw: Raw) -> Rows:
    """Labels are text, and empty where blank. Dates and amounts are still as written."""
    rows = _of_sheets(rows, [raw, *raw.more]) if raw.more else _of_table(rows, raw)
    is_sparse = rows.settings.input_layout != "long" and rows.settings.absent_rows == "zero"
    return _without_empty_cells(rows) if is_sparse else rows


def _of_sheets(rows: Rows, sheets: Sequence[Raw]) -> Rows:
    tables = []
    with muted() as warnings:
        for sheet in sheets:
            try:
                tables.append(_of_table(rows, sheet))
            except UserError as error:
                raise UserError(f"In the sheet {quoted(sheet.sheet)}: {error}") from None
    for warning in dict.fromkeys(warnings):
        warn(warning)
    frames = {f"sheet{n}": table.frame for n, table in enumerate(tables)}
    columns = ", ".join(tables[0].types)
    query = " UNION ALL ".join(f"SELECT {columns} FROM {{{name}}}" for name in frames)
    assumed = dict.fromkeys(statement for table in tables for statement in table.assumed)
    return replace(rows, frame=rows.runtime.sql(query, **frames), assumed=tuple(assumed))


def _of_table(rows: Rows, raw: Raw) -> Rows:
    settings, rows = rows.settings, rows.holding(raw.frame).assuming(*raw.assumed)
    found = find_columns(raw.names, settings)
    roles = rows.keys | {"_date": settings.date_variable} | rows.amounts | rows.attributes
    places = {role: found[name] for role, name in roles.items() if name in found}
    named = [f"c{place} AS {role}" for role, place in places.items()]
    if settings.input_layout == "long":
        named += [f"'{ONLY_COMBO}' AS _key0"] * (settings.combo_variables == NO_KEYS)
        rows = rows.then(f"SELECT _row, {', '.join(named)} FROM {{rows}}")
    else:
        rows = unpivoted(rows, raw, found, named)
    has_years = settings.input_layout == "row_per_year"
    labels = [*rows.keys, *rows.attributes, *["_date"] * has_years]
    rows = rows.changing({key: f"coalesce({rows.as_text(key)}, '')" for key in labels})
    rows = rows.changing({"_is_empty": _is_empty(rows, [x for x in rows.keys if x in places])})
    if settings.blank_keys == "fill_down" and places.keys() & labels:
        rows = _filled_down(rows, sorted(places.keys() & labels, key=places.__getitem__))
    if has_years:
        rows = rows.changing({"_date": f"_within || '{JOINT}' || nullif(trim(_date), '')"})
    return rows.where("NOT _is_empty")


def _is_empty(rows: Rows, keys: Sequence[str]) -> str:
    """Rows with no values and no place, such as spacers and section headings."""
    no_keys = " AND ".join(map(sql.is_blank, keys)) or "false"
    no_date = sql.has_no_value("_date", rows.types["_date"])
    return sql.both(_has_no_values(rows), f"({no_keys}) OR {no_date}")


def _has_no_values(rows: Rows) -> str:
    return " AND ".join(sql.has_no_value(column, rows.types[column]) for column in rows.amounts)


def _without_empty_cells(rows: Rows) -> Rows:
    """They are a wide table's absent rows. A series with nothing else keeps them, to be listed."""
    has_values = f"count(_target) OVER (PARTITION BY {', '.join(rows.keys)}) > 0"
    rows = rows.changing({"_is_empty": f"{_has_no_values(rows)} AND {has_values}"})
    return rows.where("NOT _is_empty").assuming("An empty cell is an absent row.")


def _filled_down(rows: Rows, keys: Sequence[str]) -> Rows:
    """Pivot tables and merged cells write a key only where it changes.

    `keys` run from left to right. A total keeps its blanks, which are what it sums over.
    """
    rows.where("_row IS NULL").refuse(
        "`blank_keys: fill_down` needs rows in order, and Parquet, Delta and Spark have none",
        "Fill the keys in the source.",
    )
    sources, filled = {}, {}
    places = keys if "_date" in keys else ["CAST(_date AS STRING)"]  # a year is filled as a key is
    is_total = f"({' AND '.join(map(sql.is_blank, places))})"
    for at, key in enumerate(keys):
        # An attribute starts afresh with each key to its left, so a product may have no brand.
        starters = [key, *(x for x in keys[:at] if x in rows.keys and key not in rows.keys)]
        written_on = f"CASE WHEN NOT ({' AND '.join(map(sql.is_blank, starters))}) THEN _row END"
        sources[f"_from{key}"] = f"max({written_on}) OVER (ORDER BY _row)"
        above = f"max(CASE WHEN _row = _from{key} THEN {key} END) OVER (PARTITION BY _from{key})"
        filled[key] = f"CASE WHEN {is_total} THEN {key} ELSE coalesce({above}, '') END"
        is_total += f" OR {says_total(key)}"
    return rows.changing(sources).changing(filled).assuming("A blank key is the one above.")
