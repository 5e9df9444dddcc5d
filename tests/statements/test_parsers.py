"""Our parsers read back what is printed, and answer any other text soon, and without a crash."""

import operator
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from time import process_time

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from combocast import UserError
from combocast.inputs.amount_text import marks_that_fit, mixed_currencies
from combocast.inputs.sheet import Sheet
from combocast.inputs.small_table import SmallTable
from combocast.inputs.sources.raw import spelled
from combocast.inputs.sources.shown import as_shown
from combocast.planning.formulas import parse_formula
from combocast.runtime import open_runtime
from combocast.statements.overrides import OVERRIDES
from combocast.statements.reading import statements_in
from support.inputs import settings_with

DAYS = st.dates(date(1701, 1, 1), date(2198, 12, 31))
MARKS = st.sampled_from([None, "point", "comma"])
CALENDARS = st.builds(
    settings_with,
    date_type=st.sampled_from(["hour", "day", "week", "month", "quarter", "year"]),
    fiscal_year_start=st.integers(1, 12),
    fiscal_calendar=st.sampled_from([None, "4-4-5", "5-4-4"]),
)
DATE_FORMS = [
    *["%Y-%m-%d", "%Y%m%d", "%d %b %Y", "%B %d, %Y", "%a %d-%b-%Y", "%Y/%m/%d", "%G-W%V-%u"],
    *["%Y年%m月%d日", "%Y-%m-%d 00:00:00"],
]
DATE_WORDS = "FY Q P W M T Z UTC pm Mar th 0 1 2 3 12 13 25 31 53 99 0000 0001 1699 2025 9999 45000"
AMOUNT_WORDS = "0 1 12 000 123 e E 308 999 . , % ( ) + - − – $ € kr. USD ' ’ ٣ ² inf nan"


def texts_of(words, signs):
    """Any text, and text that comes close to making sense."""
    return st.text() | st.lists(st.sampled_from([*words.split(), *signs]), max_size=9).map("".join)


@pytest.fixture(scope="module")
def runtime():
    with open_runtime(settings_with()) as opened:
        yield opened


def whens_of(settings, *texts):
    cells = pd.DataFrame({"date": texts}, dtype=object)
    return Sheet(SmallTable(cells, None, settings, None), "rows").whens(cells["date"])[0].tolist()


def override(runtime, settings, **cells):
    cells = pd.DataFrame([{"Region": "a", "date": "2025-01", **cells}])
    return statements_in(OVERRIDES, SmallTable(cells, None, settings, runtime))[0]


@given(CALENDARS, DAYS, st.sampled_from(DATE_FORMS))
def test_a_day_reads_back(settings, day, form):
    (when,) = whens_of(settings, day.strftime(form))
    assert when.first.toordinal() == when.last.toordinal() == day.toordinal()


@given(CALENDARS, DAYS, st.times(), st.integers(1, 4), st.integers(1, 12), st.data())
def test_a_periods_label_reads_back(settings, day, time, quarter, period, data):
    forms = ["%Y-%m-%d", "%Y-%m-%d %H:%M", "%b-%Y", "%Y", "%G-W%V", "FY%Y"]
    forms += [f"Q{quarter} %Y", f"fy %Y q{quarter}", f"P{period:02} FY%Y"]
    text = datetime.combine(day, time).strftime(data.draw(st.sampled_from(forms)))
    (when,) = whens_of(settings, text)
    assert when.first <= when.last
    assert whens_of(settings, when.label) == [when]


@given(
    CALENDARS,
    st.sampled_from([None, None, "%d/%m/%Y", "%G%V"]),
    st.lists(texts_of(DATE_WORDS, "-/. :+,"), min_size=2, max_size=2),
)
@example(settings_with(fiscal_calendar="4-4-5"), None, ["0001", ""])
@example(settings_with(date_type="hour"), None, ["2025", "9999-12-31 24:00"])
def test_any_text_is_a_date_or_is_refused(runtime, settings, date_format, texts):
    formatted = settings.model_copy(update={"date_format": date_format})
    for end in ("", texts[1]):
        with suppress(UserError):
            start = override(runtime, formatted, date=texts[0], end=end, value="").start
            assert whens_of(settings, start.label) == [start]


@given(st.floats(-1e30, 1e30), MARKS)
def test_a_number_reads_back(runtime, number, mark):
    found = override(runtime, settings_with(decimal_mark=mark), value=spelled(number, mark))
    assert found.value == number


@given(st.integers(-(10**6), 10**9), MARKS)
def test_a_percentage_reads_back(runtime, ten_thousandths, mark):
    text = as_shown(ten_thousandths / 10**6, "+0%", mark)
    found = override(runtime, settings_with(decimal_mark=mark), percent=text)
    assert found.percent == ten_thousandths / 10**4


@given(
    st.decimals(Decimal("0.01"), 10**12, places=2),
    st.sampled_from([",.", ".,", " ,", "’.", "\u202f,"]),
    st.sampled_from(["{}", "${}", "{} €", "CHF {}", "{} kr."]),
    st.sampled_from(["{}", "+{}", "-{}", "−{}", "({})", "{}-"]),
)
def test_an_accountants_amount_reads_back(runtime, size, marks, currency, sign):
    digits = f"{size:,.2f}".translate(str.maketrans(",.", marks))
    found = override(runtime, settings_with(), value=sign.format(currency.format(digits)))
    assert found.value == float(size if sign in ("{}", "+{}") else -size)


@given(texts_of(AMOUNT_WORDS, " \u00a0\n"), MARKS, st.sampled_from(["value", "percent"]))
def test_any_text_is_an_amount_or_is_refused(runtime, text, mark, role):
    with suppress(UserError):
        found = getattr(override(runtime, settings_with(decimal_mark=mark), **{role: text}), role)
        assert np.isfinite(found) if text.strip().strip("-–—") else found is None


SIZES = {"Price": 3.0, "Units sold": 7.0, "Cost/unit": 11.0, "2025": 13.0, "if": 17.0, "_0": 19.0}
SIGNS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "×": operator.mul}
SIGNS["/"] = lambda above, below: above / (below or np.nan)
TERMS = [(f'"{name}"', size) for name, size in SIZES.items()]
TERMS += [(name, SIZES[name]) for name in ("Price", "Units sold", "if", "_0")]
FORMULAS = st.recursive(
    st.sampled_from([*TERMS, ("2", 2.0), ("0.5", 0.5), ("007", 7.0), ("0", 0.0)]),
    lambda parts: (
        parts.map(lambda part: (f"-{part[0]}", -part[1]))
        | st.builds(
            lambda left, sign, right: (
                f"({left[0]} {sign}{right[0]})",
                SIGNS[sign](left[1], right[1]),
            ),
            parts,
            st.sampled_from(sorted(SIGNS)),
            parts,
        )
    ),
    max_leaves=12,
)


@given(FORMULAS)
def test_a_formula_and_its_sql_give_what_was_written(runtime, written):
    text, value = written
    formula = parse_formula(f"={text} + Price")
    assert formula.of(SIZES) == pytest.approx(value + 3, nan_ok=True)
    columns = {name: f"CAST({size} AS DOUBLE)" for name, size in SIZES.items()}
    rows = runtime.collect(runtime.sql(f"SELECT {formula.sql(columns)} AS result"))
    assert rows["result"].astype(float).item() == pytest.approx(value + 3, nan_ok=True)


@given(texts_of("a b 1 2.5 . e _0 if ** // % = ,", '+-*/()×÷−" \n\x00'))
@example("-" * 498 + "a")
@example("a" + "+a" * 249)
@example("(" * 249 + "a" + ")" * 249)
def test_any_text_is_a_formula_or_is_refused(text):
    try:
        formula = parse_formula(text)
    except ValueError as error:
        assert "formula" in str(error)
    else:
        assert formula.of(dict.fromkeys(formula.operands, np.ones(2))).shape == (2,)
        assert formula.divisors <= {*formula.operands}


@given(st.lists(st.sampled_from([*"1 ,.-(:T$x%", "111", "1:11"]), min_size=3, max_size=3))
@example(["1", " ", "x"])
@example(["x", " ", "1"])
@example(["1", "x", "1"])
def test_the_longest_cell_that_a_spreadsheet_holds_is_answered_soon(parts):
    first, filler, last = parts
    text = first + filler * (32_000 // len(filler)) + last
    start = process_time()
    for date_type in ("hour", "day"):
        with suppress(UserError):
            whens_of(settings_with(date_type=date_type), text)
    marks_that_fit(text)
    mixed_currencies([text])
    assert process_time() - start < 1
