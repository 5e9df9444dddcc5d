"""The target and the regressors as numbers or labels.

Text is judged by one example of each form, such as `(9,999.99)`, so that only a few cells reach
the driver however long the column is.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse
from typing import get_args

from combocast.core.errors import UserError
from combocast.inputs import amount_text, sql
from combocast.inputs.amount_text import Mark
from combocast.inputs.rows import Rows
from combocast.inputs.wording import quoted, some, some_quoted, warn

MAX_AMOUNT = 1e30

_MAX_FORMS = 10_000
_TRUTHS = {"true": 1, "yes": 1, "y": 1, "t": 1, "false": 0, "no": 0, "n": 0, "f": 0}
_MARKS: set[Mark] = set(get_args(Mark))
_TYPED = re.compile(r"[-+]?\d+\.\d+%?")
_SET_THE_MARK = "Set `decimal_mark` to point or comma."


@dataclass(frozen=True)
class Written:
    """A column of text."""

    column: str
    name: str
    forms: dict[str, int]  # an example of each, and how many cells share it

    @cached_property
    def filled(self) -> list[str]:
        return [text for text in self.forms if not amount_text.is_blank(text)]

    @property
    def is_truth(self) -> bool:
        return bool(self.filled) and all(text.strip().lower() in _TRUTHS for text in self.filled)

    @property
    def is_labels(self) -> bool:
        """Mostly not amounts. A few words among amounts are mistakes."""
        words = filterfalse(amount_text.marks_that_fit, self.filled)
        return 2 * self.count(words) > self.count(self.filled)

    @property
    def marks(self) -> set[Mark]:
        return _MARKS.intersection(*filter(None, map(amount_text.marks_that_fit, self.filled)))

    def count(self, forms: Iterable[str]) -> int:
        return sum(self.forms[form] for form in forms)

    def fitting(self, mark: Mark) -> list[str]:
        return [text for text in self.filled if mark in amount_text.marks_that_fit(text)]

    def warn_of_currencies(self) -> None:
        if examples := amount_text.mixed_currencies(self.filled):
            warn(
                f"{quoted(self.name)} has amounts in different currencies, such as "
                f"{some_quoted(examples)}. Nothing is converted, so a sum of "
                "them means nothing."
            )


def read_amounts(rows: Rows, delimiter: str | None) -> Rows:
    """Afterwards the target is a number, and a regressor is text only if it is categorical."""
    names = rows.amounts
    labels = [column for column in names if names[column] in rows.settings.categorical_regressors]
    numbers = [name for name in names if name not in labels and sql.is_number(rows.types[name])]
    rows = rows.changing(
        {column: f"nullif(trim({rows.as_text(column)}), '')" for column in names}
        | {column: sql.as_number(column, rows.types[column]) for column in numbers}
    )
    rows = _without_missing_values(rows)
    written = [_survey(rows, column) for column in names if column not in (*labels, *numbers)]
    truths = [text.column for text in written if text.column != "_target" and text.is_truth]
    amounts = [text for text in written if text.column == "_target" or not text.is_labels]
    rows = rows.changing({column: _truth_sql(column) for column in truths})
    # Once more, since `-999` also stands for `-999.00`.
    return _without_missing_values(_parsed(rows, amounts, delimiter))


def _without_missing_values(rows: Rows) -> Rows:
    if not (missing := rows.settings.missing_values):
        return rows
    kept = {}
    for column in rows.amounts:
        form = "word" if rows.is_text(column) else "TRY_CAST(word AS DOUBLE)"
        is_missing = f"{column} IN (SELECT {form} FROM {{missing}})"
        kept[column] = f"CASE WHEN {is_missing} THEN NULL ELSE {column} END"
    return rows.changing(kept, missing={"word": [word.strip() for word in missing]})


def _form(column: str) -> str:
    return f"translate({column}, '012345678', '999999999')"


def _survey(rows: Rows, column: str) -> Written:
    """The least example has a leading zero if any has, and `0,125` cannot be thousands."""
    # `translate` is slow, and a plain number's form shows in the places of its sign and point.
    places = f"length({column}), instr({column}, '-'), instr({column}, '.')"
    places += f", right({column}, 1) = '0'"  # which `decide_mark` goes by
    plain = f"regexp_extract({column}, '^-?[0-9]+[.]?[0-9]*', 0)"
    other = f"CASE WHEN {column} <> {plain} THEN {_form(column)} END"
    forms = rows.ask(
        f"SELECT min({column}) AS example, count(*) AS cells FROM {{rows}} "
        f"GROUP BY {places}, {other} HAVING count({column}) > 0 ORDER BY 1 LIMIT {_MAX_FORMS}"
    )
    return Written(column, rows.amounts[column], dict(zip(forms.example, forms.cells, strict=True)))


def _truth_sql(column: str) -> str:
    cases = " ".join(f"WHEN '{word}' THEN {number}" for word, number in _TRUTHS.items())
    return f"CAST(CASE lower({column}) {cases} END AS DOUBLE)"


def _parsed(rows: Rows, columns: list[Written], delimiter: str | None) -> Rows:
    shared = _MARKS.intersection(*(written.marks for written in columns))
    expressions = {}
    for written in columns:
        column, marks = written.column, shared or written.marks
        mark = rows.settings.decimal_mark or decide_mark(written, marks, delimiter)
        _refuse_words(rows, written, mark)
        _refuse_mixed_currencies(rows, written)
        rows = rows.assuming(*_assumptions(written, mark))
        expressions[column] = amount_text.amount_sql(column, list(written.forms), mark)
    return rows.changing(expressions)


def _refuse_mixed_currencies(rows: Rows, written: Written) -> None:
    """Each series may have a currency of its own, as long as no total adds them up."""
    if not (examples := amount_text.mixed_currencies(written.filled)):
        return
    keys, column = list(rows.keys), written.column
    signs = rows.ask(
        f"SELECT {', '.join(keys)}, min({column}) AS example FROM {{rows}} "
        f"WHERE {column} IS NOT NULL "
        f"GROUP BY {', '.join(keys)}, translate({column}, '0123456789', '')"
    )
    name, remedy = quoted(written.name), "Nothing is converted, so give them in one currency."
    for _, series in signs.groupby(keys):
        if mixed := amount_text.mixed_currencies(sorted(series.example)):
            cells = series[series.example.isin(mixed)].rename(columns={"example": column})
            first = rows.joining(cells, *keys, column)
            first.refuse(f"In {name}, one series has several currencies", remedy, column)
    if rows.settings.allow_hierarchical_forecast:
        raise UserError(
            f"The series of {name} are in different currencies, such as {some(examples)}, and the "
            f"hierarchy would add them up. {remedy}"
        )
    written.warn_of_currencies()


def decide_mark(written: Written, marks: set[Mark], delimiter: str | None) -> Mark:
    # A workbook's or a frame's real numbers have a point, whatever the text beside them has.
    typed = [] if delimiter else [*filter(_TYPED.fullmatch, written.filled)]
    if marks == {"comma"} and typed:
        raise UserError(f"{_doubt(written, typed[0])} {_SET_THE_MARK}")
    if len(marks) == 1:
        return min(marks)
    marked = [cell for cell in written.filled if re.search(r"\d[.,]\d", cell)]
    if not marks:  # each cell that disagrees with the most is then named
        return max(sorted(_MARKS), key=lambda mark: written.count(written.fitting(mark)))
    if marked:
        doubt = _doubt(written, marked[0])
        # Whole numbers beside `1.200`: decimals would be on all cells, or would not end in zero.
        is_padded = any(re.search(r"\.\d\d0", cell) for cell in marked)
        whole = [cell for cell in written.filled if cell not in marked and re.search("[1-9]", cell)]
        if delimiter in (";", "\t", "|") or (is_padded and whole):
            raise UserError(f"{doubt} {_SET_THE_MARK}")
        if len(marked) < len(written.filled) or "," in marked[0]:
            warn(f"{doubt} A point is taken as the decimal mark; `decimal_mark` settles it.")
    return "point"


def _doubt(written: Written, cell: str) -> str:
    return f"In {quoted(written.name)}, {quoted(cell)} may have thousands or decimals."


def _refuse_words(rows: Rows, written: Written, mark: Mark) -> None:
    unread = [cell for cell in written.filled if mark not in amount_text.marks_that_fit(cell)]
    if not unread:
        return
    remedy = "Correct these cells, or list what stands for no value in `missing_values`."
    if all(map(amount_text.marks_that_fit, unread)):
        remedy = (
            f"The decimal mark is taken to be a {mark}. Use one throughout, and set `decimal_mark`."
        )
    elif written.column != "_target":
        remedy += " If they are categories, list the column in `categorical_regressors`."
    rows.then(
        f"SELECT * FROM {{rows}} WHERE {_form(written.column)} IN "
        f"(SELECT {_form('example')} FROM {{unread}})",
        unread={"example": unread},
    ).refuse(f"{quoted(written.name)} has text that is not a number", remedy, written.column)


def _assumptions(written: Written, mark: Mark) -> list[str]:
    name = quoted(written.name)
    blanks = filter(amount_text.is_blank, written.forms)
    dashes = any(map(amount_text.is_dash, written.filled))
    commas = any("," in text for text in written.filled)
    return [
        *(f"In {name}, {quoted(text)} is a blank." for text in blanks),
        *[f"In {name}, a dash is zero, unless `missing_values` lists it."] * dashes,
        *[f"In {name}, the decimal mark is a {mark}."] * (commas or mark == "comma"),
    ]


def is_unbounded(rows: Rows) -> str:
    """Whether any amount in a row is too large."""
    return " OR ".join(_unbounded(rows).values())


def refuse_unbounded(rows: Rows) -> None:
    for column, is_beyond in _unbounded(rows).items():
        rows.where(is_beyond).refuse(
            f"{quoted(rows.amounts[column])} has values that are infinite or beyond {MAX_AMOUNT}",
            "Correct these cells, or list the value in `missing_values`, such as [inf, -inf].",
            column,
        )


def _unbounded(rows: Rows) -> dict[str, str]:
    return {x: f"abs({x}) > {MAX_AMOUNT}" for x in rows.amounts if not rows.is_text(x)}
