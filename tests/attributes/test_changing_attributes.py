"""Names and statements hold while the values, and the attributes themselves, come and go."""

import numpy as np
import pandas as pd
import pytest

import combocast
from combocast.core.errors import UserError
from support.attributes import BRANDS, SHOPS, brand_table, shop_rows
from support.events import forecasts_of, sheet, told
from support.inputs import read, refusal, saved
from support.projects import agent_for, run_project, table_of

ROWS = shop_rows(6)
QUICK = SHOPS | {"models_to_run": ["snaive"], "run_global_models": False}
BY_COLUMN = SHOPS | {"attributes": ["brand"]}
SOUTH_TEA = ROWS.store + ROWS.sku == "SouthTea"
DELISTED = ROWS[~SOUTH_TEA | (ROWS.Date < "2022-03")]


@pytest.mark.parametrize("hierarchy", [None, ["brand > sku"]])
@pytest.mark.parametrize(("rows", "brand"), [(ROWS, None), (DELISTED, "Acme")])
def test_a_blank_or_ended_series_takes_its_products_brand(rows, brand, hierarchy, caplog):
    rows = rows.assign(brand=rows.brand.mask(SOUTH_TEA, brand))
    found = read(rows, **BY_COLUMN, hierarchy=hierarchy)
    assert found.input.layout.given_by == ((1,),)
    assert found.combos["South--Tea"].attributes == ("Brew",)
    assert "take the brand that their sku has elsewhere: South--Tea" in caplog.text


@pytest.mark.parametrize(("rows", "others"), [(ROWS, None), (DELISTED, "Active")])
def test_a_mark_on_one_series_stays_there(rows, others):
    rows = rows.assign(brand=np.where(SOUTH_TEA[rows.index], "Delisted", others))
    found = read(rows, **BY_COLUMN, discontinued=[{"brand": "Delisted"}])
    assert [name for name, x in found.combos.items() if x.discontinued] == ["South--Tea"]


def test_the_hierarchy_says_which_key_gives_an_attribute():
    same = ROWS.assign(brand="Acme")
    assert read(same, **BY_COLUMN, hierarchy=["brand > store"]).input.layout.given_by == ((0,),)
    split = ROWS.assign(brand=ROWS.brand.mask(SOUTH_TEA, "Acme"))
    assert "puts Tea under several values" in refusal(split, **BY_COLUMN, hierarchy=["brand > sku"])


@pytest.mark.parametrize(
    ("rows", "launch", "brand"),
    [
        (ROWS[(ROWS.store == "North") == (ROWS.brand == "Acme")], "North,Tea,", "Brew"),
        (ROWS.assign(brand="Core"), "North,Gin,Premium", "Premium"),
        (ROWS.assign(brand="Core"), "West,Tea,Premium", "Premium"),
    ],
)
def test_a_key_that_fits_by_chance_gives_a_launch_nothing(rows, launch, brand):
    _, combos, _ = told(rows, f"store,sku,brand,kind,start\n{launch},launch,2022-08", **BY_COLUMN)
    assert combos.pop("--".join(launch.split(",")[:2])).attributes == (brand,)
    assert {(*x.keys, *x.attributes) for x in combos.values()} == {
        *zip(rows.store, rows.sku, rows.brand, strict=True)
    }


def test_a_constant_is_in_no_name(tmp_path):
    rows = shop_rows().assign(firm="X")
    agent = run_project(
        tmp_path, rows, attributes="firm", allow_hierarchical_forecast=True, **QUICK
    )
    assert {"North--(all)", "(all)--Tea"} < set(table_of(agent, "reconciled_forecasts").combo)


def test_a_column_per_series_has_attributes_from_a_table(tmp_path):
    wide = shop_rows().query("store == 'North'").pivot(index="Date", columns="sku", values="value")
    settings = QUICK | {"combo_variables": ["sku"], "input_layout": "column_per_series"}
    agent = run_project(tmp_path, wide.reset_index(), attributes=brand_table(), **settings)
    assert len(combocast.explain_forecast(agent, "Acme").table) == 3


def test_statements_on_what_is_gone_fall_on_nothing_else(tmp_path, caplog):
    def rows(months, **brands):
        rows = shop_rows(months, BRANDS | brands)
        return rows.assign(abc=np.where(rows.sku == "Cola", "A", "B"), grade="A")

    events = saved(tmp_path, "brand,kind,start,percent\nYerba,one_off,2024-09,50")
    settings = QUICK | {"events": events}
    first = run_project(tmp_path, rows(30, Mate="Yerba"), attributes=["abc", "brand"], **settings)
    overrides = sheet("node,abc,date,percent\n,A,2024-09,-50\nA,,2024-08,-50")
    combocast.reconcile_forecast(first, overrides=overrides)
    agent = agent_for(tmp_path, rows(31), attributes=["grade", "brand"], **settings)
    combocast.update_forecast(agent)
    stated = table_of(agent, "statements").query("agent_version == 3")
    assert stated.status.tolist() == ["no_series"]
    assert caplog.text.count("on abc 'A' is dropped") == 2
    assert "left the input" in caplog.text
    with pytest.raises(UserError, match="'brand', which is no longer a key or an attribute"):
        combocast.update_forecast(agent_for(tmp_path, rows(32), **settings))


def test_a_selector_needs_all_of_its_values(tmp_path):
    ended = [{"sku": "Tea", "brand": "Nonsense"}]
    with pytest.raises(UserError, match="No combo has the keys"):
        run_project(tmp_path, ROWS, **BY_COLUMN, discontinued=ended)
    found = read(ROWS, **BY_COLUMN, discontinued=[{"sku": "Tea", "brand": "Brew"}])
    assert {x.keys[1] for x in found.combos.values() if x.discontinued} == {"Tea"}


def test_an_override_reads_back_though_its_attribute_has_one_of_our_headings(tmp_path):
    overrides = saved(tmp_path, "combo,date,percent\nAcme,2024-09,-50\nSouth--Tea,2024-08,10")
    rows = shop_rows().rename(columns={"brand": "Reason"})
    agent = run_project(tmp_path, rows, attributes="Reason", overrides=overrides, **QUICK)
    before = forecasts_of(agent)
    combocast.write_workbook(agent, file := tmp_path / "plan.xlsx")
    combocast.reconcile_forecast(agent, overrides=file)
    pd.testing.assert_frame_equal(forecasts_of(agent), before)


def test_only_the_rows_of_a_file_that_are_used_count(tmp_path):
    text = "sku,storage,land\nCola,Dry,US\nSoda,Dry,US\nTea,Cold,DE\nMate,Cold,DE\n"
    settings = SHOPS | {"attributes": saved(tmp_path, text), "holiday_country": "land"}
    before = read(ROWS, **settings).input.fingerprint
    saved(tmp_path, text + "Gin,COLD,Unknown\nRum,COLD,US\nRum,Dry,US\n")
    assert read(ROWS, **settings).input.fingerprint == before
    with pytest.raises(UserError, match="no holidays are known for 'Unknown'"):
        told(ROWS, "store,sku,kind,start\nNorth,Gin,launch,2022-08", **settings)


def test_a_product_with_no_brand_is_not_filled_from_the_one_above():
    rows = shop_rows(6, BRANDS | {"Tea": None})[["store", "sku", "brand", "Date", "value"]]
    rows.loc[rows.duplicated(["store", "sku"]), ["store", "sku", "brand"]] = None
    combos = read(rows, **BY_COLUMN, blank_keys="fill_down").combos
    assert {x.keys[1]: x.attributes[0] for x in combos.values()} == BRANDS | {"Tea": ""}
