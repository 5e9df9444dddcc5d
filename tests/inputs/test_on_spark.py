"""The checks are SQL, so each of its branches runs here on both engines."""

import pandas as pd
import pytest

from support.inputs import (
    BY_PRODUCT,
    ODD_KEYS,
    assert_same,
    keyed,
    leaves,
    read,
    refusal,
    sales,
    saved,
    with_totals,
)

pytestmark = [pytest.mark.spark, pytest.mark.slow, pytest.mark.usefixtures("spark")]


def test_a_messy_file_reads_the_same_on_both_engines(tmp_path):
    amounts = ["1.200,10 €", "(0,3)", "1'000", "tbd", "-", "1,1E-9"] * len(ODD_KEYS)
    table = keyed(ODD_KEYS).assign(Amount=amounts, Promo="yes", Tier="a|b", Share="12,5%")
    table["Date"] = table.Date.dt.strftime("%d.%m.%Y 00:00")
    repeats = table.head(6).assign(Region=None, Date="15.06.2023", Amount="0,7")
    file = saved(tmp_path, pd.concat([table, repeats]).to_csv(index=False, sep=";") + "Total;;9")
    settings = {
        "external_regressors": ["Promo", "Tier", "Share"],
        "missing_values": ["tbd"],
        "repeated_rows": "sum",
        "total_rows": "drop",
        "blank_keys": "fill_down",
    }
    on_spark, local = read(file, engine="spark", **settings), read(file, **settings)
    assert_same(on_spark, local)
    assert on_spark.findings == local.findings


def test_a_wide_spark_frame_of_local_midnights_reads_as_the_clean_file(spark):
    wide = sales().pivot(index="Date", columns="Region", values="Amount")
    frame = spark.createDataFrame(wide.tz_localize("Asia/Tokyo").reset_index())
    assert_same(read(frame, engine="spark", input_layout="column_per_series"))
    assert_same(read(frame, input_layout="column_per_series"))


def test_a_fault_in_parquet_is_worded_the_same_on_both_engines(tmp_path):
    table = sales().astype({"Amount": str}).replace("1200.5", "tbd")
    table.to_parquet(file := tmp_path / "sales.parquet", coerce_timestamps="us")
    assert refusal(file, engine="spark") == refusal(file)
    assert "the row for North, 2023-01-01" in refusal(file)
    sales().iloc[[0, 1, 2, 1]].to_parquet(file, coerce_timestamps="us")
    assert refusal(file, engine="spark") == refusal(file)
    assert "exact copies" in refusal(file)
    sales().iloc[[0, 1, 2, 1]].assign(Amount=range(4)).to_parquet(file, coerce_timestamps="us")
    assert refusal(file, engine="spark") == refusal(file)
    assert "several rows for one month" in refusal(file)


def test_totals_are_found_by_their_sums_on_both_engines():
    table = with_totals(leaves(), ["Product"], ["Region", "Product"])
    on_spark = read(table, engine="spark", total_rows="drop", **BY_PRODUCT)
    assert_same(on_spark, read(leaves(), **BY_PRODUCT))


def test_partitions_and_a_pivot_table_read_the_same_on_both_engines(tmp_path):
    table = keyed(["007", "7"]).astype(str).rename(columns={"Region": "Store no"})
    table.to_parquet(folder := tmp_path / "run=1", partition_cols=["Store no"])
    assert set(read(folder, engine="spark", combo_variables=["Store no"]).combos) == {"007", "7"}

    text = "Region,Product,2024-01,2024-02,2024-03,2024\nN,a,1,,3,4\n,b,1,2,3,6\nTotal,,2,2,6,10"
    settings = {
        "combo_variables": ["Region", "Product"],
        "input_layout": "column_per_period",
        "blank_keys": "fill_down",
        "total_rows": "drop",
        "absent_rows": "zero",
    }
    file = saved(tmp_path, text)
    assert_same(read(file, engine="spark", **settings), read(file, **settings))


def test_order_lines_with_a_block_and_currencies_read_the_same_on_both_engines():
    days = pd.date_range("2024-01-03", periods=30, name="Date")
    table = pd.DataFrame({"a": days.day, "A": days.day % 7 + 9, "d": 50}, days)
    table.insert(2, "both", table.a + table.A)
    table["Price"] = [f"${day}" for day in days.day]
    table["d"] = "€" + table.d.astype(str)
    table["a"] = "$" + table.a.astype(str)
    table["Unnamed: 9"] = "remark"
    settings = {
        "input_layout": "column_per_series",
        "date_type": "week",
        "repeated_rows": "sum",
        "total_rows": "drop",
        "external_regressors": ["Price"],
        "regressor_aggregation": {"Price": "weighted by Amount"},
    }
    local = read(table, **settings)
    assert set(local.combos) == {"a", "A", "d"}
    assert_same(read(table, engine="spark", **settings), local)


def test_sheets_ledgers_and_measures_read_the_same_on_both_engines(spark, tmp_path):
    table = sales().assign(Year=lambda x: x.Date.dt.year, Month=lambda x: x.Date.dt.strftime("%b"))
    with pd.ExcelWriter(file := tmp_path / "sales.xlsx") as book:
        for year, rows in table.groupby("Year"):
            wide = rows.pivot(index="Region", columns="Month", values="Amount")
            wide.to_excel(book, sheet_name=str(year))
    assert_same(read(file, engine="spark", input_layout="column_per_period"))

    ledger = table.pivot(index=["Region", "Year"], columns="Month", values="Amount").reset_index()
    settings = {"input_layout": "row_per_year", "date_variable": "Year"}
    found = read(spark.createDataFrame(ledger), engine="spark", **settings)
    assert_same(found, read(ledger, **settings))

    measures = sales().rename(columns={"Amount": "Volume"}).assign(Price=2.5)
    settings = {
        "input_layout": "column_per_series",
        "combo_variables": ["Region", "Measure"],
        "measure_variable": "Measure",
        "measures": {"Revenue": "Price * Volume", "Price": {"weight": "Volume"}},
    }
    found = read(spark.createDataFrame(measures), engine="spark", **settings)
    assert_same(found, read(measures, **settings))


def test_one_series_with_a_year_and_a_quarter_reads_the_same_on_both_engines(spark):
    table = sales("QS").head(14).drop(columns="Region")
    parts = table[["Amount"]].assign(Year=table.Date.dt.year, Quarter=table.Date.dt.quarter)
    settings = {"combo_variables": ["(series)"], "date_type": "quarter"}
    on_spark = read(spark.createDataFrame(parts), engine="spark", **settings)
    assert_same(on_spark, read(table, **settings))
