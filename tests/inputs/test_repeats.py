from datetime import date

import numpy as np
import pandas as pd
import pytest

from support.inputs import assert_same, read, refusal, sales, saved


def test_repeated_rows_are_refused_with_both_rows_or_summed(tmp_path):
    rest = sales().assign(Amount=lambda table: table.Amount - 600.25)
    file = saved(tmp_path, pd.concat([sales().assign(Amount=600.25), rest]))
    message = refusal(file)
    assert "row 2 (North, 2023-01-01): '600.25'\n  row 30 (North" in message
    assert "`repeated_rows: sum`" in message
    assert_same(read(file, repeated_rows="sum"))


def test_summing_keeps_the_dating_and_leaves_blanks_blank():
    table = pd.concat([sales("ME"), sales("ME").assign(Amount=np.nan)])
    table.loc[table.Date == "2023-02-28", "Amount"] = np.nan
    rows = read(table, repeated_rows="sum").rows
    assert rows.date[0] == date(2023, 1, 31)
    np.testing.assert_array_equal(rows.target[:2], [1200.5, np.nan])


def test_repeated_zeros_add_up_to_zero():
    table = pd.concat([sales().assign(Amount=0)] * 2)
    assert read(table, repeated_rows="sum").rows.target.tolist() == [0] * 28


def transactions(seed=0):
    random = np.random.default_rng(seed)
    times = pd.Timestamp("2023-01-01") + pd.to_timedelta(random.uniform(0, 730.9, 3000), "D")
    amounts = random.lognormal(3, 2, 3000).round(2)
    return pd.DataFrame({"Region": "North", "Date": times, "Amount": amounts, "Price": amounts / 7})


@pytest.mark.parametrize(
    ("date_type", "period", "fiscal_year_start"),
    [
        ("day", "D", 1),
        ("week", "W", 1),
        ("month", "M", 7),
        ("quarter", "Q-JAN", 2),
        ("year", "Y-JUN", 7),
    ],
)
def test_transactions_roll_up_to_the_period(date_type, period, fiscal_year_start):
    table = transactions()
    settings = {"date_type": date_type, "fiscal_year_start": fiscal_year_start}
    periods = table.Date.dt.to_period(period)
    settings["hist_start_date"] = periods.min().start_time.date()
    settings["hist_end_date"] = periods.max().end_time.date()
    rows = read(table, repeated_rows="sum", external_regressors=["Price"], **settings).rows
    expected = table.groupby(periods.dt.start_time.dt.date)
    assert rows.date.tolist() == list(expected.groups)
    np.testing.assert_allclose(rows.target, expected.Amount.sum(), rtol=1e-9)
    np.testing.assert_allclose(rows.Price, expected.Price.mean(), rtol=1e-9)


def test_sums_do_not_depend_on_row_order_to_the_last_bit():
    shuffled = transactions().sample(frac=1, random_state=1)
    assert_same(read(shuffled, repeated_rows="sum"), read(transactions(), repeated_rows="sum"))


@pytest.mark.parametrize(
    "table",
    [
        pd.concat([sales(), sales()]),
        pd.concat([sales(), sales().groupby("Region").tail(1)]),
        pd.concat([sales(), sales().replace(1200.5, 1300)]),
        pd.concat([transactions()] * 3),
    ],
    ids=["whole", "last_month", "one_value_restated", "transactions"],
)
def test_rows_loaded_again_are_called_copies_and_summing_is_not_advised(table):
    message = refusal(table)
    assert "exact copies" in message
    assert "repeated_rows: sum" not in message


def test_summing_refuses_a_file_or_a_period_loaded_twice_but_not_equal_transactions():
    table = transactions()
    assert read(table.assign(Amount=1), repeated_rows="sum").rows.target.sum() == 3000
    for again in (table, table[table.Date >= "2024-12"]):
        message = refusal(pd.concat([table, again]), repeated_rows="sum")
        assert "Every row of a month has an exact copy" in message
    assert "(North, 2024-12-" in message
