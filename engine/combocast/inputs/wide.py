"""A wide table's cells as rows. Each takes its period and keys from its row, header and sheet."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property, partial
from itertools import combinations, pairwise, product, zip_longest

import numpy as np
from xlsxwriter.utility import xl_col_to_name

from combocast.core.calendar import periods_of
from combocast.core.errors import UserError
from combocast.inputs import sql
from combocast.inputs.columns import Line, folded, is_unnamed, not_found
from combocast.inputs.date_parts import JOINT, is_a_plan, is_dated, months_in, period_of, year_in
from combocast.inputs.date_text import (
    day_part,
    holds_a_date,
    looks_like_a_date,
    period_in,
    read_days,
)
from combocast.inputs.measures import names_in
from combocast.inputs.rows import Rows
from combocast.inputs.sources import Raw
from combocast.inputs.totals import is_named_as_total
from combocast.inputs.wording import quoted, some, some_quoted, warn
from combocast.settings import Settings

_ROWS = 2**32  # more than any table has
_MANY_COLUMNS = 200  # which each later query would take long to plan again


@dataclass(frozen=True)
class Header:
    """The columns that the settings do not name. A level is one row of their headings."""

    columns: dict[int, Line]  # by position: its heading at each level, from the top
    corner: list[set[str]]  # what each level has over the named columns: its key's name, perhaps
    year: str  # the sheet's
    settings: Settings

    @cached_property
    def date_levels(self) -> list[int]:
        if self.settings.input_layout == "column_per_series":
            return []
        marks = [[is_dated(x, self.settings) for x in cells] for cells in self.columns.values()]
        levels = zip(*filter(any, marks), strict=True)
        return [level for level, row in enumerate(levels) if 2 * sum(row) > len(row)]

    @cached_property
    def dates(self) -> dict[int, str]:
        """For each column of values: its date, or as much of it as the header tells."""
        layout, levels = self.settings.input_layout, self.date_levels
        if layout == "column_per_series":
            return dict.fromkeys(self.columns, "")
        lowest = {at: cells[levels[-1]] for at, cells in self.columns.items()} if levels else {}
        dated = {at: text for at, text in lowest.items() if is_dated(text, self.settings)}
        if layout == "row_per_year":
            return dated
        whole = {at: text for at, text in dated.items() if looks_like_a_date(text, self.settings)}
        if any(months_in(text) < 12 for text in whole.values()):
            return whole
        return {at: self._with_year(self.columns[at]) or text for at, text in dated.items()}

    @cached_property
    def label_levels(self) -> list[int]:
        rows = enumerate(zip(*(self.columns[at] for at in self.dates), strict=True))
        return [level for level, row in rows if any(row) and level not in self.date_levels]

    @property
    def yearless(self) -> list[str]:
        has_own_years = self.settings.input_layout == "column_per_period"
        return [text for text in self.dates.values() if has_own_years and period_in(text)]

    def count(self, levels: Collection[int]) -> int:
        """Of the columns that their dates and these levels tell apart."""
        cells = self.columns
        return len({(text, *(cells[at][n] for n in levels)) for at, text in self.dates.items()})

    def name(self, at: int) -> str:
        return JOINT.join(filter(None, self.columns[at]))

    def _with_year(self, cells: Line) -> str:
        parts = [*(cells[level] for level in reversed(self.date_levels)), self.year]
        period, year = (next(filter(read, parts), "") for read in (period_in, year_in))
        return period and year and f"{period}{JOINT}{year}"


def unpivoted(rows: Rows, raw: Raw, found: dict[str, int], named: Sequence[str]) -> Rows:
    """`found` are the columns that the settings name, and `named` selects them."""
    settings = rows.settings
    keys = {key: name for key, name in rows.keys.items() if name not in found}
    wanted = len(keys) * (settings.input_layout != "row_per_year" or len(rows.keys) > 1)
    above = [line for line in raw.above if not _is_a_title(line, found.values(), settings)]
    raw = replace(raw, above=above)
    plans = _plans(raw, found.values(), wanted, settings) if rows.is_history else []
    header = _header(raw, found.values(), wanted, plans, settings)
    labels = _labels(header, list(keys.values()), raw.names)
    if (measure := settings.measure_variable) and measure in labels:
        labels[measure] = _as_listed(labels[measure], settings)
    _check_periods(header)
    _refuse_unnamed_amounts(rows, raw.names, {*header.columns, *plans, *found.values()})
    columns = [f"c{at}" for at in header.dates]
    headings = {"_column": columns, "_place": [at * _ROWS for at in header.dates]}
    headings |= {key: labels[name] for key, name in keys.items()}
    if header.date_levels:
        role = "_within" if settings.input_layout == "row_per_year" else "_date"
        headings[role] = list(header.dates.values())
    types, as_written = rows.types, partial(sql.as_written, decimal_mark=settings.decimal_mark)
    cast = sql.as_number if all(sql.is_number(types[column]) for column in columns) else as_written
    values = [f"{cast(column, types[column])} AS {column}" for column in columns]
    position = " + ".join(["_place"] * bool(keys) + ["_row"] * (len(keys) < len(rows.keys)))
    rows = rows.then(
        f"""SELECT *, {position} AS _position FROM (
              SELECT * FROM (SELECT _row, {", ".join([*named, *values])} FROM {{rows}})
              UNPIVOT INCLUDE NULLS (_target FOR _column IN ({", ".join(columns)}))
            ) AS cells JOIN {{headings}} USING (_column)""",
        headings=headings,
    )
    if len(columns) > _MANY_COLUMNS:
        rows = rows.cached()
    said = {name: some_quoted(dict.fromkeys(labels[name]), shown=6) for name in labels}
    return rows.assuming(*(f"{quoted(name)} is no column, but {said[name]}." for name in said))


def _header(
    raw: Raw, found: Collection[int], keys: int, plans: Collection[int], settings: Settings
) -> Header:
    """With the fewest rows from above that give each column its period and `keys` more keys."""
    for year, count in product(dict.fromkeys(["", raw.year]), range(len(raw.above) + 1)):
        lines = [*raw.above[len(raw.above) - count :], raw.names, *raw.below]
        corner = [{folded(cell) for at, cell in enumerate(line) if at in found} for line in lines]
        columns = {at: cells for at, cells in _spread(lines, found) if at not in plans}
        header = Header(columns, corner, year, settings)
        is_clear = not header.date_levels or header.count(header.label_levels) == len(header.dates)
        if header.dates and is_clear and not header.yearless and len(header.label_levels) >= keys:
            break
    return header


def _plans(raw: Raw, found: Collection[int], keys: int, settings: Settings) -> list[int]:
    """The periods of a budget or a forecast beside the actuals, unless a key keeps them apart."""
    header = Header(dict(_spread([*raw.above, raw.names, *raw.below], found)), [], "", settings)
    marks = {label for label in set().union(*header.columns.values()) if is_a_plan(label, settings)}
    plans = [at for at, cells in header.columns.items() if marks.intersection(cells)]
    if not (plans and header.date_levels and header.dates.keys() - plans):
        return []
    levels = ({header.columns[at][n] for at in header.dates} - {""} for n in header.label_levels)
    if keys > sum(len(labels) > 1 and not labels & marks for labels in levels):
        return []
    names = some_quoted(map(header.name, plans))
    warn(f"These columns are left out, being no actuals: {names}.")
    return plans


def _is_a_title(line: Line, found: Collection[int], settings: Settings) -> bool:
    cells = [cell for at, cell in enumerate(line) if at not in found and cell.strip()]
    marks_the_end = any(is_a_plan(cell, settings) for cell in line[len(line) // 2 :])
    return len(cells) < 2 and not any(map(year_in, cells)) and not marks_the_end


def _spread(lines: Sequence[Line], skipped: Collection[int]) -> Iterator[tuple[int, Line]]:
    """A merged heading is written over the first of its columns alone."""
    left = [""] * len(lines)
    for at, cells in enumerate(zip_longest(*lines, fillvalue="")):
        texts = ["" if is_unnamed(cell) else cell for cell in cells]
        if at not in skipped and any(texts):
            first = next(level for level, text in enumerate(texts) if text)
            yield at, (left := left[:first] + texts[first:])


def _labels(header: Header, keys: list[str], names: Line) -> dict[str, list[str]]:
    """Each of the keys that are no columns takes a level, from the top or as the corner says."""
    settings, levels = header.settings, header.label_levels
    if not header.dates:
        raise UserError(
            f"`input_layout` is {settings.input_layout}, but the input has no such columns among "
            f"{some_quoted(names, shown=6)}. Check it. Write a period as Jan, Q1 or "
            "2024-01, or set `date_format`."
        )
    if len(keys) > len(levels):
        has_others = min(header.columns) < min(header.dates)  # which may be the key, misspelt
        if settings.input_layout != "row_per_year" or settings.combo_variables[1:] or has_others:
            misspelt = max(keys, key=lambda key: len(get_close_matches(key, names, 1)))
            raise UserError(not_found(misspelt, names, settings))
        return {keys[0]: [settings.target_variable] * len(header.dates)}
    if not (keys or header.date_levels):
        raise UserError("Every key is a column. Add a name for the headings to `combo_variables`.")
    cells = {level: [header.columns[at][level] for at in header.dates] for level in levels}
    choices, distinct = combinations(levels, len(keys)), header.count(levels)
    chosen = next((choice for choice in choices if header.count(choice) == distinct), None)
    unused = (level for level in levels if level not in (chosen or levels[: len(keys)]))
    varied = (dict.fromkeys(filter(None, cells[level])) for level in unused)
    others = some([quoted(text) for texts in varied if len(texts) > 1 for text in texts])
    if chosen is None:
        raise UserError(
            f"The header has a row that tells columns apart, and no key for it: {others}. Add a "
            "name for that row to `combo_variables`. If it names measures, that is the "
            "`measure_variable` too."
        )
    if others:
        warn(f"A row of the header is passed over: {others}. A key in `combo_variables` keeps it.")
    named = {n: key for key in keys for n in chosen if folded(key) in header.corner[n]}
    rest = (key for key in keys if key not in named.values())
    return {named.get(level) or next(rest): cells[level] for level in chosen}


def _as_listed(headings: list[str], settings: Settings) -> list[str]:
    """A measure's column matches its name in `measures` as any column does."""
    used = (name for measure in settings.read_measures().listed for name in names_in(measure))
    names = {folded(name): name for name in used}
    return [text if text in names.values() else names.get(folded(text), text) for text in headings]


def _check_periods(header: Header) -> None:
    if header.yearless:
        raise UserError(
            f"These headings have no year: {some_quoted(header.yearless)}. If a column "
            "has it, set `input_layout: row_per_year`, and `date_variable` to that column. Or "
            "write the year alone over the first of its periods, or in the sheet's name."
        )
    if not (undated := [at for at in header.columns if at not in header.dates]):
        return
    if unread := [quoted(header.name(at)) for at in _unread_periods(header, undated)]:
        raise UserError(
            f"These headings seem to be periods, but cannot be read as dates: {some(unread)}. "
            "Write each like the others, or remove its column."
        )
    names = some_quoted(map(header.name, undated), shown=12)
    warn(f"These columns are left out, being neither keys nor periods: {names}.")


def _unread_periods(header: Header, undated: list[int]) -> list[int]:
    """A heading that has a date in it, or that stands where a period is missing, is a period's."""
    settings, shortest = header.settings, min(map(months_in, header.dates.values()))
    dates = {at: text for at, text in header.dates.items() if months_in(text) == shortest}
    # Beside `Dec 2024`, `Dec 2024 YTD` is another figure for a period that is there.
    unread = {
        at
        for at in undated
        if holds_a_date(name := header.name(at))
        and not any(folded(text) in folded(name) for text in dates.values())
    }
    periods = {at: period_of(text) for at, text in dates.items()}
    numbers = {at: period.number for at, period in periods.items() if period}
    steps = {0, 1}
    if numbers:  # which start again with each year
        cycle = 12 // max(shortest, settings.frequency.months)
        steps |= {max(cycle, *numbers.values()) - 1}
        if len(set(numbers.values())) == cycle - 1:
            unread |= {min(numbers) - 1, max(numbers) + 1}
    else:
        days, _ = read_days({*map(day_part, dates.values())}, settings)
        dated = {at: day for at, text in dates.items() if (day := days[day_part(text)])}
        counts = periods_of(np.array([*dated.values()], "M8[D]"), settings.frequency).tolist()
        numbers = dict(zip(dated, counts, strict=True))
    for left, right in pairwise(numbers):
        if abs(numbers[right] - numbers[left]) not in steps:
            unread |= {*range(left, right)}
    return [at for at in undated if at in unread and not is_named_as_total((*header.columns[at],))]


def _refuse_unnamed_amounts(rows: Rows, headings: Line, named: Collection[int]) -> None:
    """They are a series or a period. Before the first heading, they are row numbers."""
    for at in range(min(named), len(headings)):
        if at not in named and not headings[at].startswith("__index"):
            cell = rows.as_text(f"c{at}")
            is_amount = sql.matches(cell, "^[^A-Za-z]*[0-9][^A-Za-z]*$")
            if len(rows.ask(f"SELECT 1 FROM {{rows}} WHERE {is_amount} LIMIT 1")):
                raise UserError(
                    f"Column {xl_col_to_name(at)} has amounts but no heading. Give it one, or "
                    "remove it."
                )
