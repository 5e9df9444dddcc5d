from datetime import date
from itertools import product

import pandas as pd
import pyarrow as pa
import pytest

from combocast.inputs import combo_name
from combocast.inputs.combos import combo_name_sql
from combocast.runtime import open_runtime
from combocast.tables.catalogue import TABLES
from combocast.tables.layout import Column, Layout, stored_columns
from support.inputs import ODD_KEYS, assert_same, keyed, read, refusal, sales, saved, settings_with

PIVOT = """Region,Product,2024-01,2024-02
North,Bikes,1,2
,Cars,3,4
North Total,,4,6

South,Bikes,5,6
,Total,5,6
Grand Total,,9,12
"""
TRICKY = ["a", "b", "a--b", "a-", "-b", "-", "--", '"a', '"a--b"', 'a"--"b', "(all)", '"(all)"']


def test_keys_are_kept_as_written_and_never_merged(tmp_path):
    found = read(saved(tmp_path, keyed(ODD_KEYS)))
    assert {combo.keys[0] for combo in found.combos.values()} == set(ODD_KEYS)


def test_keys_that_name_a_parquet_folders_partitions_stay_as_written(tmp_path):
    table = keyed(["007", "7", "10"]).rename(columns={"Region": "Store no"})
    table.to_parquet(folder := tmp_path / "run=1", partition_cols=["Store no"])
    assert set(read(folder, combo_variables=["Store no"]).combos) == {"007", "7", "10"}


def test_no_two_leaves_or_totals_share_a_name():
    nodes = list(product([*TRICKY, None], repeat=3))
    assert len({combo_name(keys) for keys in nodes}) == len(nodes)
    assert combo_name(["North", "A-1"]) == "North--A-1"


def test_sql_names_a_combo_as_python_does():
    pairs = list(product(TRICKY, repeat=2))
    table = pa.table(dict(zip("ab", zip(*pairs, strict=True), strict=True)))
    with open_runtime(settings_with()) as runtime:
        query = f"SELECT {combo_name_sql(['a', 'b'])} AS combo FROM {{pairs}}"
        names = runtime.collect(runtime.sql(query, pairs=runtime.frame(table)))
    assert names.combo.tolist() == [combo_name(pair) for pair in pairs]


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("Cost Centre", "Cost_Centre"),
        ("Level", "key_Level"),
        ("FORECAST", "key_FORECAST"),
        ("_row", "row"),
        ("2nd key", "key_2nd_key"),
        ("地域", "地域"),
        ('a"; DROP `b` {c}', "a_DROP_b_c"),
    ],
)
def test_any_column_name_is_stored_as_a_word_of_its_own(tmp_path, name, stored):
    sales().rename(columns={"Region": name}).to_parquet(tmp_path / "sales.parquet")
    found = read(tmp_path / "sales.parquet", combo_variables=[name])
    assert list(found.rows) == ["combo", stored, "date", "target"]


def test_no_key_clashes_with_a_column_and_only_tables_that_gained_keys_rename_one():
    keyed = [table for table in TABLES.values() if table.keyed]
    words = sorted({column for table in keyed for column in table.columns if column[0] != "_"})
    wanted = [Column(x, x) for word in words for x in (word.title(), f"key_{word}")]
    layout = Layout("month", date(2024, 1, 1), tuple(stored_columns(wanted, [])))
    for table in keyed:
        names = [name.lower() for name in table.schema(layout).names]
        assert len(set(names)) == len(names), table.name
    renaming = {table.name for table in keyed if table.labels(layout) != layout.stored_labels}
    assert renaming == {"attention", "forecast_accuracy", "other_accuracy", "replay_forecasts"}


def test_stored_names_stay_compatible_with_all_earlier_versions():
    numeric = read(sales().assign(Tier=1), external_regressors=["Tier"]).input.layout
    without = read(sales(), numeric).input.layout
    text = read(sales().assign(Tier="A"), without, external_regressors=["Tier"]).input.layout
    again = read(sales().assign(Tier=2), text, external_regressors=["Tier"]).input.layout
    assert [one.regressors[0].stored for one in (numeric, text, again)] == [
        "Tier",
        "Tier_2",
        "Tier",
    ]


def test_a_blank_key_is_refused_or_kept_by_the_setting(tmp_path):
    file = saved(tmp_path, sales().replace("São Paulo", ""))
    message = refusal(file)
    assert "'Region' is blank:\n  row 16 (2023-01-01)" in message
    assert "`blank_keys`" in message
    assert set(read(file, blank_keys="keep").combos) == {"North", "(blank)"}


def test_a_pivot_tables_keys_are_filled_down(tmp_path):
    table = sales().assign(Region=lambda table: table.Region.mask(table.Region.duplicated()))
    assert_same(read(saved(tmp_path, table), blank_keys="fill_down"))
    table.to_parquet(tmp_path / "sales.parquet")
    assert "rows in order" in refusal(tmp_path / "sales.parquet", blank_keys="fill_down")


@pytest.mark.parametrize(
    "line", ["Total,,9", "Grand Total,,9", ",Total,9", "North Total,,9", ",,9"]
)
def test_a_totals_row_is_refused_or_dropped_by_the_setting(tmp_path, line):
    file = saved(tmp_path, sales().to_csv(index=False) + line)
    message = refusal(file)
    assert "row 30" in message
    assert "`total_rows: drop`" in message
    assert_same(read(file, total_rows="drop"))


def test_a_series_of_totals_is_refused_dropped_or_kept():
    totals = sales().groupby("Date", as_index=False).Amount.sum().assign(Region="Total")
    table = pd.concat([sales(), totals])
    assert "`total_rows: drop`" in refusal(table)
    assert_same(read(table, total_rows="drop"))
    assert "Total" in read(table, total_rows="keep").combos


def test_a_subtotal_is_told_from_a_product_by_its_sum():
    keys = {"combo_variables": ["Country", "Region"]}
    parts = sales().assign(Country="X")
    sums = parts.groupby(["Country", "Date"], as_index=False).Amount.sum()
    assert "totals" in refusal(pd.concat([parts, sums.assign(Region="Total")]), **keys)
    assert "totals" in refusal(pd.concat([parts, sums.assign(Country="X Total")]), **keys)
    assert len(read(pd.concat([parts, sums.assign(Region="Total", Amount=3)]), **keys).combos) == 3


def test_a_series_named_like_a_total_is_refused_if_it_is_one_and_else_warned_of(caplog):
    totals = sales().groupby("Date", as_index=False).Amount.sum().assign(Region="Total Revenue")
    assert "`total_rows: drop`" in refusal(pd.concat([sales(), totals]))
    assert len(read(keyed(["Total Care", "Soap"])).combos) == 2
    assert "not being the sum of any others: Total Care." in caplog.text


def test_a_pivot_tables_headings_fill_down_and_its_totals_do_not(tmp_path):
    settings = {"combo_variables": ["Product", "Region"], "input_layout": "column_per_period"}
    file = saved(tmp_path, PIVOT)
    assert "look like totals" in refusal(file, blank_keys="fill_down", **settings)
    found = read(file, blank_keys="fill_down", total_rows="drop", **settings)
    sums = found.rows.groupby("combo").target.sum().to_dict()
    assert sums == {"Bikes--North": 3, "Cars--North": 7, "Bikes--South": 11}

    outline = "Region,Date,Amount\nNorth,2024-01,1\n,2024-02,2\nSouth,,\n,2024-03,3\n,2024-04,4"
    rows = read(saved(tmp_path, outline), blank_keys="fill_down").rows
    assert rows.Region.tolist() == ["North", "North", "South", "South"]
