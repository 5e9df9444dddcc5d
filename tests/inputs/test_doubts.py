"""Input that may mean two things, one of which would give a wrong forecast."""

import pandas as pd
import pytest

from combocast.core.errors import UserError
from combocast.statements.budget import BUDGET
from support import statements
from support.inputs import BY_PRODUCT, keyed, leaves, read, refusal, sales, settings_with


@pytest.mark.parametrize("spelling", ["north", "North.", "NORTH "])
def test_a_key_that_is_spelt_anew_part_way_is_refused(spelling):
    table = sales()
    table.loc[(table.Region == "North") & (table.Date > "2023-10"), "Region"] = spelling
    message = refusal(table)
    assert repr(spelling) in message
    assert "`similar_keys: keep`" in message
    assert len(read(table, similar_keys="keep").combos) == 3


@pytest.mark.parametrize("keys", [["North", "North "], ["S\u00e3o", "Sa\u0303o"]])
def test_keys_that_nobody_can_tell_apart_are_refused(keys):
    assert "spelt in several ways" in refusal(keyed(keys))


def test_a_stray_spelling_is_refused_beside_other_series_or_lines_of_that_date():
    table = leaves()
    table.loc[5, "Region"] = "NORTH"
    assert "'NORTH' and 'North'" in refusal(table, **BY_PRODUCT)
    assert "'NORTH' and 'North'" in refusal(table, repeated_rows="sum")


def test_similar_keys_with_values_on_the_same_dates_are_different_series():
    assert len(read(keyed(["ab1", "AB1", "ab1."])).combos) == 3


def test_keys_that_part_their_digits_differently_are_different_series():
    assert len(read(keyed(["1_11", "11_1"]), repeated_rows="sum").combos) == 2


def test_a_budget_may_not_change_a_series_currency():
    def budget(*amounts):
        table = sales(periods=2).assign(Amount=amounts)
        return [figure.value for figure in statements.read(BUDGET, table, settings_with())]

    assert budget("$1", "$2", "€3", "€4") == [1, 2, 3, 4]
    with pytest.raises(UserError, match=r"several currencies.*\n  row 2\n  row 3$"):
        budget("$1", "$2", "€3", "$4")


def test_a_formula_that_the_books_never_follow_is_refused():
    days = pd.date_range("2023", periods=6, freq="MS", name="Date")
    table = pd.DataFrame({"Price": 2.0, "Volume": range(100, 106)}, days)
    settings = {
        "input_layout": "column_per_series",
        "measure_variable": "Region",
        "measures": {"Revenue": "Price * Volume"},
    }
    assert len(read(table.assign(Revenue=[200, 202, 150, 206, 208, 210]), **settings).combos) == 3
    in_thousands = table.assign(Revenue=table.Volume * 2 / 1000)
    assert "Revenue is over 10% away from its formula" in refusal(in_thousands, **settings)
