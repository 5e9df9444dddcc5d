"""Find the columns that the settings name, and make long and wide tables alike into long rows."""

import re
import unicodedata
from collections.abc import Sequence
from difflib import get_close_matches
from functools import partial
from itertools import pairwise

import pyarrow as pa
from xlsxwriter.utility import xl_col_to_name

from combocast.core.calendar import periods_of
from combocast.core.errors import UserError
from combocast.inputs import sql
from combocast.inputs.date_text import (
    day_part,
    holds_a_date,
    looks_like_a_date,
    months_named,
    read_days,
)
from combocast.inputs.rows import Rows
from combocast.inputs.totals import is_named_as_total, says_total
from combocast.inputs.wording import quoted, some, warn
from combocast.settings import Settings


def long_rows(rows: Rows, headings: Sequence[str]) -> Rows:
    """Labels are text, and empty where blank. Dates and amounts are still as written."""
    settings = rows.settings
    found = _find_headings(headings, settings)
    roles = rows.keys | {"_date": settings.date_variable, "_target": settings.target_variable}
    roles |= rows.regressors | rows.attributes
    named = [f"c{found[name]} AS {role}" for role, name in roles.items() if name in found]
    if settings.input_layout == "long":
        rows = rows.then(f"SELECT _row, {', '.join(named)} FROM {{rows}}")
    else:
        others = {f"c{n}": name for n, name in enumerate(headings) if n not in found.values()}
        columns = _value_columns(others, settings)
        _refuse_unnamed_amounts(rows, headings, min(found.values()))
        rows = _unpivoted(rows, named, columns)
    types, labels = rows.types, rows.keys | rows.attributes
    rows = rows.changing({key: f"coalesce({sql.as_text(key, types[key])}, '')" for key in labels})
    rows = rows.changing({"_is_empty": _is_empty(rows)})
    if settings.blank_keys == "fill_down" and settings.input_layout != "column_per_series":
        rows = _filled_down(rows, sorted(labels, key=lambda key: found[labels[key]]))
    rows = rows.where("NOT _is_empty")
    is_sparse = settings.input_layout != "long" and settings.absent_rows == "zero"
    return _without_empty_cells(rows) if is_sparse else rows


def _value_columns(others: dict[str, str], settings: Settings) -> dict[str, str]:
    columns = {column: name for column, name in others.items() if not is_unnamed(name)}
    if settings.input_layout == "column_per_period":
        undated = [name for name in columns.values() if not looks_like_a_date(name, settings)]
        columns = {column: name for column, name in columns.items() if name not in undated}
        if undated and columns:
            _refuse_unread_periods(list(others.values()), undated, settings)
            names = some([quoted(name) for name in undated], shown=12)
            warn(f"These columns are left out, being neither keys nor periods: {names}.")
    if not columns:
        raise UserError(
            f"`input_layout` is {settings.input_layout}, but the input has no such columns. "
            "Check it, and `date_format` if the headings are dates. If the header takes two rows, "
            "put all its headings on one."
        )
    return columns


def _refuse_unread_periods(headings: list[str], undated: list[str], settings: Settings) -> None:
    """A heading that has a date in it, or that stands where a period is missing, is a period's."""
    dated = [name for name in headings if name not in undated and not is_unnamed(name)]
    shortest = min(map(months_named, dated))
    dated = [name for name in dated if months_named(name) == shortest]
    days, _ = read_days({*map(day_part, dated)}, settings)
    periods = {
        headings.index(name): int(periods_of(day, settings.frequency))
        for name in dated
        if (day := days[day_part(name)])
    }
    # Beside `Dec 2024`, `Dec 2024 YTD` is another figure for a period that is there.
    unread = [
        name
        for name in undated
        if holds_a_date(name) and not any(folded(period) in folded(name) for period in dated)
    ]
    for left, right in pairwise(sorted(periods)):
        if abs(periods[right] - periods[left]) > 1:
            unread += [name for name in headings[left:right] if name in undated]
    if unread := [name for name in dict.fromkeys(unread) if not is_named_as_total((name,))]:
        raise UserError(
            f"These headings seem to be periods, but cannot be read as dates: "
            f"{some([quoted(name) for name in unread])}. Write each as a date alone, such as "
            "2024-03 or Mar 2024, or remove its column."
        )


def _refuse_unnamed_amounts(rows: Rows, headings: Sequence[str], first: int) -> None:
    """In a wide table they are a series or a period. Before the `first` heading, row numbers."""
    for position, heading in enumerate(headings):
        if position > first and is_unnamed(heading) and not heading.startswith("__index"):
            cell = sql.as_text(f"c{position}", rows.types[f"c{position}"])
            is_amount = sql.matches(cell, "^[^A-Za-z]*[0-9][^A-Za-z]*$")
            if len(rows.ask(f"SELECT 1 FROM {{rows}} WHERE {is_amount} LIMIT 1")):
                raise UserError(
                    f"Column {xl_col_to_name(position)} has amounts but no heading. Give it one, "
                    "or remove it. If the header takes two rows, put all its headings on one."
                )


def _unpivoted(rows: Rows, named: Sequence[str], columns: dict[str, str]) -> Rows:
    types = rows.types
    as_written = partial(sql.as_written, decimal_mark=rows.settings.decimal_mark)
    cast = sql.as_number if all(sql.is_number(types[one]) for one in columns) else as_written
    values = [f"{cast(column, types[column])} AS {column}" for column in columns]
    role = "_key0" if rows.settings.input_layout == "column_per_series" else "_date"
    headings: dict[str, object] = {"_column": list(columns), role: list(columns.values())}
    if role == "_key0":
        headings["_position"] = list(range(len(columns)))
    return rows.then(
        f"""SELECT * FROM (
              SELECT * FROM (SELECT _row, {", ".join([*named, *values])} FROM {{rows}})
              UNPIVOT INCLUDE NULLS (_target FOR _column IN ({", ".join(columns)}))
            ) AS cells JOIN {{headings}} USING (_column)""",
        headings=pa.table(headings),
    )


def _is_empty(rows: Rows) -> str:
    """Rows with no values and no place, such as spacers and section headings."""
    no_keys = " AND ".join(sql.is_blank(key) for key in rows.keys)
    no_date = sql.has_no_value("_date", rows.types["_date"])
    return sql.both(_has_no_values(rows), f"({no_keys}) OR {no_date}")


def _has_no_values(rows: Rows) -> str:
    values = ("_target", *rows.regressors)
    return " AND ".join(sql.has_no_value(one, rows.types[one]) for one in values)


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
    is_total = sql.is_blank("CAST(_date AS STRING)")
    for key in keys:
        written_on = f"CASE WHEN NOT {sql.is_blank(key)} THEN _row END"
        sources[f"_from{key}"] = f"max({written_on}) OVER (ORDER BY _row)"
        above = f"max(CASE WHEN _row = _from{key} THEN {key} END) OVER (PARTITION BY _from{key})"
        filled[key] = f"CASE WHEN {is_total} THEN {key} ELSE coalesce({above}, '') END"
        is_total += f" OR {says_total(key)}"
    return rows.changing(sources).changing(filled).assuming("A blank key is the one above.")


def folded(name: str) -> str:
    """A name without what people do not see as part of it: letter case and spacing."""
    return re.sub(r"[\s_\ufeff\u200b]", "", unicodedata.normalize("NFKC", name)).casefold()


def loose_label(label: str) -> str:
    """The same for all the ways in which people type or save one key value."""
    text = label.strip().removeprefix("'")  # as an export guards against formulas
    return unicodedata.normalize("NFKC", text).casefold()


def is_unnamed(heading: str) -> bool:
    """Blank, or one of pandas's names for no name."""
    return bool(re.fullmatch(r"\s*|Unnamed: \d+|__index_level_\d+__", heading))


def required_headings(settings: Settings) -> Sequence[str]:
    if settings.input_layout == "column_per_series":
        return (settings.date_variable, *settings.side_columns)
    if settings.input_layout == "column_per_period":
        return (*settings.combo_variables, *settings.attribute_columns)
    return settings.columns


def _find_headings(headings: Sequence[str], settings: Settings) -> dict[str, int]:
    """The position of each required column."""
    found = {name: _position(name, headings, settings) for name in required_headings(settings)}
    for name, position in found.items():
        if list(found.values()).count(position) > 1:
            raise UserError(f"The settings give the column {quoted(name)} two roles. Keep one.")
    return found


def _position(name: str, headings: Sequence[str], settings: Settings) -> int:
    exact = [position for position, one in enumerate(headings) if one == name]
    alike = exact or [place for place, one in enumerate(headings) if folded(one) == folded(name)]
    if len(alike) > 1:
        raise UserError(f"The input has {len(alike)} columns named {quoted(name)}. Rename one.")
    if not alike:
        raise UserError(_not_found(name, [one for one in headings if one.strip()], settings))
    return alike[0]


def _not_found(name: str, headings: Sequence[str], settings: Settings) -> str:
    setting = _setting_that_names(name, settings)
    nearest = get_close_matches(name, headings, 1)
    guess = f" Did you mean {quoted(nearest[0])}?" if nearest else ""
    wide = " For a wide table, set `input_layout` to column_per_series or column_per_period."
    may_be_wide = settings.input_layout == "long" and setting not in (
        "external_regressors",
        "attributes",
    )
    return (
        f"The input has no column {quoted(name)}.{guess} Set `{setting}` from its columns: "
        f"{some([quoted(one) for one in headings], shown=20)}.{wide * (may_be_wide and not guess)}"
    )


def _setting_that_names(name: str, settings: Settings) -> str:
    if name in settings.combo_variables:
        return "combo_variables"
    if name in settings.attribute_columns:
        return "attributes"
    if name in settings.external_regressors:
        return "external_regressors"
    if name == settings.constrained_variable:
        return "constrained_variable"
    if name == settings.lead_time:
        return "lead_time"
    return "date_variable" if name == settings.date_variable else "target_variable"
