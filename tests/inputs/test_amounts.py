from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from support.inputs import read, refusal, sales, saved


def with_amounts(cells):
    return sales(periods=len(cells)).head(len(cells)).assign(Amount=cells)


@pytest.mark.parametrize(
    "written",
    [
        {"1,200.50": 1200.5, "(1,200)": -1200, "12,345,678": 12345678, "1,23,456": 123456},
        {"1.200,50": 1200.5, "(1.200)": -1200, "-0,5": -0.5, "12": 12, "1,5E3": 1500},
        {"1 200,5": 1200.5, "1\u00a0200": 1200, "1\u202f200,25 €": 1200.25, "12 kr": 12},
        {"1'200.5": 1200.5, "CHF 1’200": 1200, "1e-9": 1e-9, "1E+15": 1e15, ".5": 0.5},
        {"$1,200.50": 1200.5, "-$5": -5, "$-6": -6, "($7.25)": -7.25, " $ (8.00) ": -8, "$ -": 0},
        {"1.200,50-": -1200.5, "−3": -3, "+4": 4, "EUR 5": 5, "R$ 6,5": 6.5, "7EUR": 7},
        {"12.3%": 0.123, "-5 %": -0.05, "£3": 3, "¥4": 4, "kr. 100": 100},
        {"0,125": 0.125, "1,250": 1.25},
        {"1234,567": 1234.567, "1,250": 1.25},
        {"1.234.567": 1234567, "1.250": 1250},
        {"": np.nan, "NA": np.nan, "#N/A": np.nan, "NULL": np.nan, "NaN": np.nan, "5": 5},
    ],
    ids=lambda written: " ".join(written)[:30],
)
def test_amounts_are_read_as_written(tmp_path, written):
    table = with_amounts(list(written)).assign(Region=list("abcdef")[: len(written)])
    found = read(saved(tmp_path, table), forecast_horizon=1).rows.target
    np.testing.assert_array_equal(found, list(written.values()))


@pytest.mark.parametrize(
    "cell", ["tbd", "#REF!", "12 units", "1.2k", "1,2,3", "1 2", "5-6", "(-5)", "100CR", "inf"]
)
def test_text_in_the_target_is_refused_with_its_row(tmp_path, cell):
    message = refusal(saved(tmp_path, with_amounts(["1.5", "2", cell, "4"])))
    assert f"row 4 (North, 2023-03-01): '{cell}'" in message
    assert "'Amount'" in message
    assert "`missing_values`" in message


def test_many_faults_are_counted_and_the_first_are_shown(tmp_path):
    message = refusal(saved(tmp_path, with_amounts(["1", *["x"] * 9])))
    assert "row 3 " in message
    assert "and 6 more" in message


@pytest.mark.parametrize("cell", [np.inf, -np.inf, 1e200, "1e999"])
def test_an_infinite_or_absurd_amount_is_refused(cell):
    assert "2023-02-01" in refusal(with_amounts([1.0, cell, 3.0]))


@pytest.mark.parametrize("cells", [["1", "tbd", "-", "-999.00"], [1, np.inf, -999, -999]])
def test_missing_values_become_blanks(cells):
    found = read(
        with_amounts(cells), forecast_horizon=1, missing_values=["tbd", "-", "-999", "inf"]
    )
    np.testing.assert_array_equal(found.rows.target, [1, np.nan, np.nan, np.nan])


def test_a_doubtful_mark_in_a_semicolon_file_needs_the_setting(tmp_path):
    file = saved(tmp_path, with_amounts(["1.200", "950"]).to_csv(index=False, sep=";"))
    assert "'1.200' may have thousands or decimals. Set `decimal_mark`" in refusal(file)
    assert read(file, decimal_mark="comma").rows.target.tolist() == [1200, 950]
    assert read(file, decimal_mark="point").rows.target.tolist() == [1.2, 950]


def test_a_doubtful_mark_in_a_comma_file_is_a_point_with_a_warning(tmp_path, caplog):
    assert read(saved(tmp_path, with_amounts(["1,200", "950"]))).rows.target[0] == 1200
    assert "`decimal_mark`" in caplog.text


@pytest.mark.parametrize("delimiter", "\t|")
@pytest.mark.parametrize("cells", [["1.200", "2.950"], ["1,200", "950"]])
def test_a_doubtful_mark_between_tabs_or_bars_needs_the_setting(tmp_path, cells, delimiter):
    file = saved(tmp_path, with_amounts(cells).to_csv(index=False, sep=delimiter))
    assert "Set `decimal_mark`" in refusal(file)


def test_points_that_look_like_thousands_need_the_setting_in_any_source(tmp_path):
    table = with_amounts(["1.125", "950", "2.340"])
    for source in (table, saved(tmp_path, table)):
        assert "Set `decimal_mark`" in refusal(source)
    for decimals in (["1.125", "950"], ["1.120", "0", "950.000"]):
        assert read(saved(tmp_path, with_amounts(decimals))).rows.target[0] == float(decimals[0])


@pytest.mark.parametrize("number", [1.125, Decimal("1.125")])
def test_a_real_number_is_not_read_by_the_mark_of_the_text_beside_it(number):
    table = with_amounts([number, "2,5"])
    assert "`decimal_mark`" in refusal(table)
    assert read(table, decimal_mark="comma").rows.target.tolist() == [1.125, 2.5]


def test_another_column_settles_a_doubtful_mark(tmp_path):
    table = with_amounts(["1.200", "950"]).assign(Price=["2,5", "3"])
    assert read(saved(tmp_path, table), external_regressors=["Price"]).rows.target[0] == 1200


def test_mixed_marks_name_the_odd_cell():
    assert "'2,5'" in refusal(with_amounts(["1.5", "2,5", "3.5"]))


def test_a_wholly_blank_target_is_explained():
    assert "blank in every row" in refusal(with_amounts([None, None]))


def test_short_floats_keep_their_digits():
    assert read(with_amounts(pd.array([0.1, 0.2], "float32"))).rows.target.tolist() == [0.1, 0.2]


@pytest.mark.parametrize(
    ("cells", "is_mixed"),
    [
        (["$5", "$6", "€7"], True),
        (["5 USD", "6 CAD", "$7"], True),
        (["$5", "R$ 6", "7"], True),
        (["$5", "US$ 6", "7 USD", "8"], False),
        (["5 €", "EUR 6", "-"], False),
        (["₪5", "₪60"], False),
    ],
)
def test_a_series_that_changes_currency_is_refused(cells, is_mixed):
    if is_mixed:
        message = refusal(with_amounts(cells))
        assert "one series has several currencies:\n  row 0 (North, 2023-01-01)" in message
    else:
        assert read(with_amounts(cells)).rows.target[0] == 5


def test_a_price_that_changes_currency_is_refused():
    table = with_amounts([1, 2, 3]).assign(Price=["$5", None, "€6"])
    assert "In 'Price', one series has several" in refusal(table, external_regressors=["Price"])


def test_each_series_may_have_its_own_currency_until_they_are_added_up():
    table = sales(periods=2).assign(Amount=["$5", "$6", "R$ 7", "8 BRL"])
    assert read(table).rows.target.tolist() == [5, 6, 7, 8]
    assert "hierarchy would add them up" in refusal(table, allow_hierarchical_forecast=True)
