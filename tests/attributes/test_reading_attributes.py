"""Attributes from the input's columns and from a table, however people keep them."""

from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from combocast.core.errors import UserError
from combocast.inputs.combos import keys_named, node_name, node_name_sql
from combocast.runtime import open_runtime
from combocast.tables.layout import Column, Layout
from support.attributes import BRANDS, SHOPS, brand_table, shop_rows
from support.events import told
from support.inputs import read, refusal, saved, settings_with

ROWS = shop_rows(6)
BY_COLUMN = SHOPS | {"attributes": ["brand"]}


def brands_in(found):
    return {name: combo.attributes[0] for name, combo in found.combos.items()}


def in_both_stores(brands):
    return {f"{store}--{sku}": brands[sku] for store in ("North", "South") for sku in brands}


def by_file(folder, content, **changes):
    return SHOPS | {"attributes": saved(folder, content, "brands.csv")} | changes


def test_columns_are_labels_that_follow_from_the_fewest_keys():
    rows = ROWS.assign(shelf=np.where(ROWS.store + ROWS.sku == "NorthTea", 1.0, 2.0))
    found = read(rows, **SHOPS, attributes=["city", "brand", "shelf"])
    assert found.combos["North--Tea"].labels == ("North", "Tea", "Oslo", "Brew", "1")
    assert found.input.layout.given_by == ((0,), (1,), (0, 1))
    assert "Attribute: brand, for each sku" in found.findings


def test_a_file_a_column_and_a_wide_table_agree_in_any_order(tmp_path):
    wide = ROWS.assign(Date=ROWS.Date.astype(str))
    wide = wide.pivot(index=["store", "sku", "brand"], columns="Date", values="value").reset_index()
    first, *others = (
        read(ROWS, **BY_COLUMN),
        read(ROWS[::-1], **by_file(tmp_path, brand_table()[::-1])),
        read(wide, **BY_COLUMN, input_layout="column_per_period"),
    )
    assert brands_in(first) == in_both_stores(BRANDS)
    for other in others:
        pd.testing.assert_frame_equal(first.rows, other.rows)


def test_the_fingerprint_follows_the_values_and_not_their_order():
    moved = shop_rows(6, BRANDS | {"Tea": "Acme"})
    prints = [read(rows, **BY_COLUMN).input.fingerprint for rows in (ROWS, ROWS[::-1], moved)]
    assert prints[0] == prints[1] != prints[2]


def test_the_latest_value_in_the_history_counts_and_a_blank_is_none(caplog):
    rows, is_tea = ROWS.copy(), ROWS.sku == "Tea"
    rows.loc[is_tea & (rows.Date < "2022-03"), "brand"] = "Old"
    rows.loc[is_tea & (rows.Date == "2022-05"), "brand"] = " "
    rows.loc[is_tea & (rows.Date == "2022-06"), "brand"] = "Next"
    rows.loc[rows.sku == "Cola", "brand"] = None
    rows.loc[(rows.sku == "Mate") & (rows.Date < "2022-06"), "brand"] = None
    found = read(rows, **BY_COLUMN, hist_end_date="2022-05-01")
    assert brands_in(found) == in_both_stores(BRANDS | {"Cola": ""})
    assert set(found.rows.brand[found.rows.sku == "Cola"]) == {"(blank)"}
    assert "'brand' changes over time for 2 series (North--Tea, South--Tea)" in caplog.text


def test_two_values_on_the_latest_date_are_refused():
    rows = pd.concat([ROWS, ROWS.tail(1).assign(brand="Acme")])
    assert "'South--Mate': 'Acme'" in refusal(rows, **BY_COLUMN, repeated_rows="sum")


def test_a_pivot_table_fills_its_attributes_down():
    rows = ROWS.sort_values("brand")[["brand", "store", "sku", "Date", "value"]]
    rows["brand"] = rows.brand.mask(rows.brand.duplicated())
    assert brands_in(read(rows, **BY_COLUMN, blank_keys="fill_down")) == in_both_stores(BRANDS)


def test_a_file_may_spell_keys_and_values_in_other_ways(tmp_path, caplog):
    rows = ROWS.assign(sku=ROWS.sku.replace({"Cola": "007", "Soda": "8"}))
    text = "SKU,brand\n7,Acme\n008,Acme\n tea ,ACME \nTEA,\nUnsold,Brew\n"
    expected = {"007": "Acme", "8": "Acme", "Tea": "Acme", "Mate": ""}
    assert brands_in(read(rows, **by_file(tmp_path, text))) == in_both_stores(expected)
    assert "'ACME' as 'Acme'" in caplog.text
    assert "describe no series: row 6 ('Unsold')" in caplog.text


def test_a_whole_number_is_one_value_however_it_was_saved(tmp_path):
    found = read(ROWS, **by_file(tmp_path, "sku,pack\nCola,6\nSoda,6.0\nTea,06\nMate,6"))
    assert brands_in(found) == in_both_stores(dict.fromkeys(BRANDS, "6") | {"Tea": "06"})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sku,brand\nTea,Acme\nTea,Brew", "several values under brand; keep one:\n  row 2: 'Acme'"),
        ("sku,brand\nTea,Acme\n,Brew", "leave sku blank:\n  row 3"),
        ("sku,brand\n1,Acme", "describe none of the input's series"),
        ("item,brand\nTea,Acme", "need a column for some of the keys ['store', 'sku']"),
        ("sku,brand\nTea,", "others with values in them"),
        ("stores,sku,brand\nNorth,Tea,Acme", "rename 'stores' to 'store'"),
        ("sku,brand,Value\nTea,Acme,3", "'Value', which has another role"),
        ("sku,brand,Brand\nTea,Acme,Brew", "'brand'"),
        ("sku,maker\nTea,Acme", "`hierarchy` names 'brand', but the keys and attributes are"),
    ],
)
def test_a_faulty_file_is_refused(tmp_path, text, cause):
    assert cause in refusal(ROWS, **by_file(tmp_path, text, hierarchy=["brand > sku"]))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"external_regressors": ["brand"]}, "'brand' has two roles"),
        ({"attributes": "sku"}, "'sku' has two roles"),
        ({"attributes": "brnd"}, "Did you mean 'brand'? Set `attributes`"),
        ({"attributes": {"a": "b"}}, "a list of the input's columns, or a table's path"),
        ({"hierarchy": ["city"]}, "hierarchy names 'city'"),
        ({"holiday_country": "brand"}, "no holidays are known for 'Acme', 'Brew'"),
        ({"input_layout": "column_per_series", "combo_variables": ["sku"]}, "give their file"),
        ({"measure_variable": "sku", "measures": {"Tea": "balance"}}, "several values"),
    ],
)
def test_faulty_settings_are_refused(changes, cause):
    assert cause in refusal(ROWS, **BY_COLUMN | changes)


def test_an_attribute_with_a_name_of_ours_is_stored_under_another():
    found = read(ROWS.rename(columns={"brand": "level"}), **SHOPS, attributes="level")
    assert set(found.rows.key_level) == {"Acme", "Brew"}


def test_an_attribute_gives_each_series_its_country(tmp_path):
    settings = by_file(tmp_path, "store,land\nNorth,NO\nSouth,IT", holiday_country="land")
    combos = read(ROWS, **settings).combos
    assert [combos[name].series.country for name in ("North--Tea", "South--Tea")] == ["NO", "IT"]
    assert settings_with(**settings).task.holiday_country is None


def test_selectors_pick_by_attribute():
    excluded = [{"start": "2022-02-01", "where": {"brand": "Brew", "store": "North"}}]
    found = read(ROWS, **BY_COLUMN, discontinued=[{"brand": "Acme"}], exclude_periods=excluded)
    assert {x.keys[1] for x in found.combos.values() if x.discontinued} == {"Cola", "Soda"}
    hidden = {name for name, x in found.combos.items() if np.isnan(x.series.values).any()}
    assert hidden == {"North--Tea", "North--Mate"}


def test_a_launch_has_the_attributes_that_it_is_given_and_is_like_those_that_share_them():
    events = """
        store,sku,brand,kind,start
        North,Chai,brew,launch,2022-08
        West,Cola,,launch,2022-08
    """
    _, combos, stated = told(ROWS, events, **BY_COLUMN)
    assert [combos[name].attributes for name in ("North--Chai", "West--Cola")] == [
        ("Brew",),
        ("Acme",),
    ]
    assert sorted(stated.launches[0].sources) == [("North", "Mate"), ("North", "Tea")]


def test_a_renamed_series_has_its_own_attribute_or_else_the_old_one():
    rows = ROWS.copy()
    rows.loc[(rows.sku == "Tea") & (rows.Date > "2022-03"), ["sku", "brand"]] = "Chai", "Acme"
    events = """
        sku,kind,start,from
        Chai,renamed,2022-04,Tea
        Yerba,renamed,2022-08,Mate
    """
    _, combos, _ = told(rows, events, **BY_COLUMN)
    found = {combo.keys[1]: combo.attributes[0] for combo in combos.values()}
    assert found == {"Cola": "Acme", "Soda": "Acme", "Chai": "Acme", "Yerba": "Brew"}


def test_keys_win_over_an_attribute_that_has_gone_stale(caplog):
    events = """
        store,sku,brand,kind,start,percent
        ,Tea,Acme,one_off,2022-08,5
        West,Tea,Acme,launch,2022-08,
        All,all,Acme,one_off,2022-07,5
    """
    _, combos, stated = told(ROWS, events, **BY_COLUMN)
    assert [x.keys for x in stated.placements[1:]] == [(None, "Tea"), (None, None, "Acme")]
    assert combos["West--Tea"].attributes == ("Brew",)
    assert "In row 0 of the events, the keys" in caplog.text
    assert "In row 1 of the events, brand stays 'Brew'" in caplog.text


def test_an_amount_for_a_brand_is_shared_by_its_series_that_are_open():
    events = """
        store,brand,city,kind,start,end,amount
        ,Acme,,one_off,2022-08,,90
        ,,Oslo,closed,2022-08,2022-08,
    """
    _, combos, _ = told(ROWS, events, **SHOPS, attributes=["brand", "city"])
    shares = {
        name: event.share
        for name, combo in combos.items()
        for event in combo.series.events
        if event.amount and combo.keys[0] == "South"
    }
    assert shares.keys() == {"South--Cola", "South--Soda"}
    assert sum(shares.values()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("events", "cause"),
    [
        ("brand,kind,start,percent\nAcne,one_off,2022-08,5", "name no single series or total"),
        ("brands,kind,start,percent\nAcme,one_off,2022-08,5", "rename 'brands' to 'brand'"),
        ("maker,kind,start,percent\nAcme,one_off,2022-08,5", "Did you mean brand?"),
        ("combo,brand,kind,start,percent\nNorth,Acme,one_off,2022-08,5", "a name and attributes"),
        ("store,brand,kind,start,from\nWest,Acme,renamed,2022-08,North", "follow from their keys"),
        ("store,brand,kind,start\nWest,Acme,launch,2022-08", "give all its keys"),
    ],
)
def test_an_event_that_is_unclear_about_an_attribute_is_refused(events, cause):
    with pytest.raises(UserError) as raised:
        told(ROWS, events, **BY_COLUMN)
    assert cause in str(raised.value)


def test_a_node_has_one_name_in_python_and_in_sql():
    nodes = list(product([None, "a", "(all)", "a--(all)", "-", '"'], repeat=4))
    columns = tuple(Column(name, name) for name in "abcd")
    layout = Layout("day", None, columns[:2], attributes=columns[2:], given_by=((1,), (0, 1)))
    schema = pa.schema(dict.fromkeys("abcd", pa.string()))
    table = pa.Table.from_pylist([dict(zip("abcd", x, strict=True)) for x in nodes], schema)
    with open_runtime(settings_with()) as runtime:
        query = f"SELECT {node_name_sql('abcd', layout)} AS name FROM {{nodes}}"
        names = runtime.collect(runtime.sql(query, nodes=runtime.frame(table)))["name"].tolist()
    assert names == [node_name(node, layout) for node in nodes]
    assert list(map(keys_named, names)) == list(map(layout.named_by, nodes))
