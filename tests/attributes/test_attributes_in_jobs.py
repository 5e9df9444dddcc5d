"""An attribute groups and selects as a key does, and is no part of a series' name."""

import openpyxl
import pandas as pd
import pytest

import combocast
from combocast.cli import main
from combocast.pipeline.totals import in_parts
from support.attributes import BRANDS, SHOPS, brand_table, shop_rows
from support.events import forecasts_of, sheet
from support.inputs import saved
from support.jobs import settings_file
from support.projects import agent_for, run_project, table_of
from support.reports import report_of

QUICK = SHOPS | {"models_to_run": ["snaive"], "run_global_models": False}
BY_BRAND = {"hierarchy": ["brand > sku", "store"]}
LABELS = ["store", "sku", "brand"]
STATED = {
    "events": "brand,kind,start,percent,amount\nAcme,one_off,2024-07,20,\nBrew,one_off,2024-08,,90",
    "overrides": "store,brand,date,value\nNorth,Acme,2024-08,500\n,Brew,2024-09,2000",
    "budget": "brand,period,budget\nAcme,FY2024 Q3,4000\nBrew,FY2024 Q3,7000",
}


def stated_project(folder, **settings):
    files = {name: saved(folder, text, f"{name}.csv") for name, text in STATED.items()}
    prices = saved(folder, "brand,price\nAcme,+10%", "prices.csv")
    rows = shop_rows().assign(price=lambda rows: 2 - rows.value / rows.value.max())
    rows = pd.concat(
        [rows, shop_rows(33).query("Date > '2024-06'").assign(value=float("nan"), price=1.5)]
    )
    order = saved(folder, "combo,kind,start,percent\nBrew,one_off,2024-09,50", "order.csv")
    scenarios = {"dear": {"regressors": prices}, "big": {"events": order}}
    given = {"external_regressors": ["price"], "scenarios": scenarios}
    return run_project(folder, rows, **SHOPS | BY_BRAND | files | given | settings)


@pytest.fixture(scope="module")
def described(tmp_path_factory):
    return stated_project(tmp_path_factory.mktemp("described"), attributes=["brand"])


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    return stated_project(tmp_path_factory.mktemp("keyed"), combo_variables=LABELS)


@pytest.mark.parametrize(
    "table",
    ["reconciled_forecasts", "forecast_totals", "overrides", "budget", "scenario_forecasts"],
)
def test_results_are_those_of_a_key(described, keyed, table):
    def figures(agent):
        rows = table_of(agent, table).drop(columns=["combo", "level"], errors="ignore")
        by = [x for x in (*LABELS, "scenario", "date", "period", "fiscal_quarter") if x in rows]
        return rows.sort_values(by, ignore_index=True)

    assert len(figures(described))
    pd.testing.assert_frame_equal(figures(described), figures(keyed), rtol=1e-6)


def test_only_a_total_that_needs_an_attribute_is_named_for_it(described):
    nodes = table_of(described, "forecast_totals").query("period == 'year'").set_index("combo")
    names = ["North--Tea", "(all)--Tea", "(all)--(all)--Brew", "North--(all)--Brew", "North--(all)"]
    assert nodes.level[names].tolist() == ["store / sku", "sku", "brand", "store / brand", "store"]
    assert nodes.brand[names].fillna("").tolist() == ["Brew"] * 4 + [""]
    assert set(table_of(described, "reconciled_forecasts").combo) == set(nodes.index)
    assert set(table_of(described, "overrides").combo) < set(nodes.index)


def test_a_lead_time_for_a_product_beats_one_for_its_brand(tmp_path):
    file = saved(tmp_path, "brand,sku,lead_time\nAcme,,1\nBrew,,2\n,Tea,3")
    agent = run_project(tmp_path, shop_rows(), attributes="brand", lead_time=file, **QUICK)
    times = table_of(agent, "lead_time_demand").set_index("combo").lead_time
    assert times[["North--Cola", "North--Mate", "South--Tea"]].tolist() == [1, 2, 3]


def test_a_brand_is_explained_and_compared_with_its_budget(described):
    own = combocast.get_agent_forecast(described, include_backtests=True)
    assert own.brand.notna().all()
    total = own.query("brand == 'Acme' and run_type == 'future'").forecast.sum()
    explained = combocast.explain_forecast(described, "acme")
    assert explained.table.forecast.sum() == pytest.approx(total)
    assert "(all)--(all)--Acme" in str(combocast.compare_forecast(described, "Acme", budget=True))


def test_the_workbook_groups_by_brand_and_its_overrides_read_back(described, tmp_path):
    combocast.write_workbook(described, file := tmp_path / "plan.xlsx")
    lines = [row[0] for row in openpyxl.load_workbook(file).worksheets[0].values]
    assert {"North", "Acme", "Cola"} <= set(lines)
    before = forecasts_of(described)
    combocast.reconcile_forecast(described, overrides=file)
    pd.testing.assert_frame_equal(forecasts_of(described), before)


def test_a_change_of_brand_keeps_names_scores_and_statements(tmp_path):
    events = sheet("brand,kind,start,percent\nAcme,one_off,2024-07,20")
    settings = QUICK | BY_BRAND | {"events": events}
    first = run_project(tmp_path, shop_rows(), attributes=brand_table(), **settings)
    overrides = "sku,brand,date,percent\nTea,Brew,2024-09,10\n,Acme,2024-09,-10"
    combocast.reconcile_forecast(first, overrides=sheet(overrides))
    brands = BRANDS | {"Tea": "Acme", "Mate": "Yerba"}
    table = brand_table(brands).assign(aisle=["A", "B"] * 2)[["aisle", "sku", "brand"]]
    agent = agent_for(tmp_path, shop_rows(31), attributes=table, **settings)
    combocast.update_forecast(agent)

    checks = table_of(agent, "update_checks").set_index("combo").action
    assert set(checks[["North--Tea", "South--Mate"]]) == {"refitted"}
    scored = table_of(agent, "forecast_accuracy")
    assert set(scored.combo) == set(forecasts_of(first, "forecast").index)
    scores = table_of(agent, "statement_accuracy").query("kind == 'one_off'")
    assert {name[7:] for name in scores.combo} == {"Cola", "Soda"}
    told = table_of(agent, "overrides").query("agent_version == 3 and status == 'applied'")
    assert set(told.combo) == {"(all)--Tea", "(all)--(all)--(all)--Acme"}
    nodes = table_of(agent, "reconciled_forecasts").query("agent_version == 3")
    sums = nodes[nodes.is_leaf].groupby(["brand", "date"]).forecast.sum()
    assert set(nodes.sku[nodes.brand == "Acme"].dropna()) == {"Cola", "Soda", "Tea"}
    totals = nodes[nodes.level == "brand"].set_index(["brand", "date"]).forecast.sort_index()
    pd.testing.assert_series_equal(totals, sums)
    bridge = combocast.compare_forecast(agent, "Acme").table
    assert len(bridge) and not bridge[["new_series", "lost_series"]].any(axis=None)


def test_statements_follow_a_brand_that_has_a_new_name(tmp_path, caplog):
    overrides = saved(tmp_path, "brand,date,value\nAcme,2024-09,70")
    excluded = [{"start": "2022-02-01", "where": {"brand": "Acme"}}]
    settings = QUICK | {"attributes": "brand", "overrides": overrides, "exclude_periods": excluded}
    run_project(tmp_path, shop_rows(), **settings)
    agent = agent_for(tmp_path, shop_rows(31).replace("Acme", "Apex"), **settings)
    combocast.update_forecast(agent)
    issued = combocast.get_agent_forecast(agent).query("brand == 'Apex' and horizon == 2")
    assert issued.forecast.sum() == pytest.approx(70)
    assert "{'brand': 'Acme'} has left the input" in caplog.text


@pytest.mark.spark
@pytest.mark.slow
def test_spark_agrees(spark, described, tmp_path):
    agent = stated_project(tmp_path, attributes=["brand"], engine="spark")
    ours, theirs = (
        table_of(x, "reconciled_forecasts").query("agent_version == 1").set_index(["combo", "date"])
        for x in (agent, described)
    )
    pd.testing.assert_frame_equal(ours.sort_index(), theirs.sort_index(), rtol=1e-6)


def test_attributes_come_and_go_between_versions(tmp_path, caplog):
    overrides = saved(tmp_path, "store,sku,date,value\nNorth,Tea,2024-07,5")
    run_project(tmp_path, shop_rows(), overrides=overrides, **QUICK)
    rows = shop_rows(31, BRANDS | {"Mate": None})
    agent = agent_for(tmp_path, rows, attributes=["brand", "city"], **QUICK)
    combocast.update_forecast(agent)
    assert "With no brand, these series are under (blank): North--Mate, South--Mate" in caplog.text
    combocast.reconcile_forecast(agent, overrides=sheet("city,date,value\nRome,2024-09,70"))
    issued = combocast.get_agent_forecast(agent)
    assert issued.query("city == 'Rome' and horizon == 2").forecast.sum() == pytest.approx(70)

    report = report_of(agent)
    acme = report.nodes["(all)--(all)--Acme"]
    assert acme["forecast"] == pytest.approx(issued.query("brand == 'Acme'").forecast.sum())
    assert report.nodes["North--Mate"]["keys"] == ["North", "Mate", "(blank)", "Oslo"]
    assert len(combocast.compare_forecast(agent, against=1).table)

    bare = agent_for(tmp_path, shop_rows(33), **QUICK)
    combocast.update_forecast(bare)
    assert "brand" not in combocast.get_agent_forecast(bare)
    assert "brand" in combocast.get_agent_forecast(bare, agent_version=2)
    assert len(combocast.explain_forecast(bare, "Acme", agent_version=2).table) == 3


def test_commands_find_the_file_beside_the_settings(tmp_path, capsys):
    saved(tmp_path, brand_table(), "brands.csv")
    settings = QUICK | {"attributes": "brands.csv", "hierarchy": ["brand > sku"]}
    file = str(settings_file(tmp_path, shop_rows().drop(columns="brand"), **settings))
    assert main(["check", file]) == main(["iterate", file]) == 0
    assert "Total (1), brand (2), sku (4), store / sku (8)" in capsys.readouterr().out
    assert main(["sql", file, "SELECT max(sku) FROM current_forecast WHERE brand = 'Acme'"]) == 0
    assert "Soda" in capsys.readouterr().out


def test_a_hierarchy_is_cut_along_an_attribute(tmp_path, monkeypatch):
    monkeypatch.setattr(in_parts, "_MOST_VALUES", 2500)
    overrides = saved(tmp_path, "brand,date,value\nAcme,2024-07,500")
    settings = QUICK | {"hierarchy": ["brand"], "attributes": ["brand"], "overrides": overrides}
    nodes = table_of(run_project(tmp_path, shop_rows(), **settings), "reconciled_forecasts")
    first = nodes.query("horizon == 1").set_index("combo").forecast
    assert first["(all)--(all)--Acme"] == pytest.approx(500)
    assert first["(all)--(all)"] == pytest.approx(500 + first["(all)--(all)--Brew"])


def test_measures_share_their_attributes(tmp_path):
    rows = shop_rows().query("store == 'North'").assign(store="units")
    rows = pd.concat([rows, rows.assign(store="sales", value=rows.value * 2, brand=None)])
    measures = {"measure_variable": "store", "measures": {"price": {"formula": "sales / units"}}}
    settings = QUICK | measures | {"attributes": ["brand"], "allow_hierarchical_forecast": True}
    totals = table_of(run_project(tmp_path, rows, **settings), "forecast_totals")
    assert totals.total[totals.combo == "price--(all)--Acme"].tolist() == pytest.approx([2] * 4)
