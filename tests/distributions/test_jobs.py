"""Quantiles, means and lead times, as the jobs write them."""

import numpy as np
import pandas as pd
import pytest

import combocast
from combocast import UserError
from combocast.settings import load_settings
from support.jobs import settings_file
from support.projects import IN_PROCESS, agent_for, long_table, run_project, table_of
from support.updates import before, copy_of, rows_of, run_update

RNG = np.random.default_rng(0)
SALES = {
    "N,bolt": RNG.poisson(0.6, 40),
    "N,nut": 100 * RNG.lognormal(0, 0.5, 40),
    "S,bolt": RNG.poisson(30, 40),
    "S,nut": 80 * RNG.lognormal(0, 0.5, 40),
}
DATA = long_table(SALES)
DATA[["Site", "Part"]] = DATA["id"].str.split(",", expand=True)
DATA["Lead Time"] = DATA["Site"].map({"N": 2, "S": 4}).where(DATA["Date"] > "2022-06", 6)
USUAL = {
    "combo_variables": ["Site", "Part"],
    "models_to_run": ["theta"],
    "max_iter": 0,
    "quantiles": [0.975, "10%", 0.5, 0.95],
    "lead_time": "Lead Time",
    **IN_PROCESS,
}


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    return run_project(tmp_path_factory.mktemp("flat"), before(DATA, 1), **USUAL)


def reconciled(searched, folder, overrides=None, **settings):
    agent = agent_for(copy_of(searched, folder), before(DATA, 1), **USUAL | settings)
    return agent, combocast.reconcile_forecast(agent, overrides=overrides).agent_version


def quantiles_of(agent, version):
    rows = rows_of(agent, "forecast_quantiles", version).reset_index()
    return rows.pivot(index=["combo", "date"], columns="quantile", values="value")


def test_the_quantiles_agree_with_the_intervals_and_counts_are_whole(searched):
    quantiles, forecasts = quantiles_of(searched, 1), rows_of(searched, "forecasts", 1)
    assert list(quantiles) == [0.1, 0.5, 0.95, 0.975]
    np.testing.assert_array_equal(quantiles[[0.1, 0.975]], forecasts[["lo_80", "hi_95"]])
    np.testing.assert_allclose(quantiles.loc["N--nut", 0.5], forecasts.loc["N--nut", "forecast"])
    counts = quantiles.loc[["N--bolt", "S--bolt"]]
    assert (counts == counts.round()).all(axis=None)
    assert counts.loc["N--bolt", 0.1].max() == 0 < counts.loc["N--bolt", 0.95].min()


def test_lead_time_demand_sums_each_combos_latest_lead_time(searched):
    demand, forecasts = rows_of(searched, "lead_time_demand", 1), rows_of(searched, "forecasts", 1)
    assert demand["lead_time"].tolist() == [2, 2, 4, 4]
    assert set(demand["service_level"]) == {0.95}
    steps, nut = forecasts.loc["S--nut"][:4], demand.loc["S--nut"]
    assert nut["mean"] == pytest.approx(steps["expected_value"].sum())
    assert (
        nut["mean"] < nut["value"] < 0.9 * quantiles_of(searched, 1).loc["S--nut", 0.95][:4].sum()
    )
    np.testing.assert_allclose(demand["safety_stock"], demand["value"] - demand["mean"])
    assert "Lead Time" not in "".join(rows_of(searched, "eda", 1)["name"])


def test_the_expected_error_is_that_of_the_noise(searched):
    best = rows_of(searched, "best_runs", 1)["expected_wmape"]
    assert best["S--bolt"] == pytest.approx(0.8 / 30**0.5, rel=0.3)
    assert best["S--nut"] == pytest.approx(0.39, rel=0.3)
    assert best["S--bolt"] < table_of(searched, "runs")["expected_wmape"].item() < best.max()


def test_other_readings_need_no_refit_and_one_period_is_its_own_quantile(searched, tmp_path):
    changes = {"lead_time": 1, "service_level": "97.5%", "point_forecast": "mean"}
    agent, version = reconciled(searched, tmp_path, **changes)
    was, now = rows_of(agent, "forecasts", 1), rows_of(agent, "forecasts", version)
    same = ["lo_95", "hi_80", "expected_value"]
    pd.testing.assert_frame_equal(now[same], was[same])
    np.testing.assert_array_equal(now["forecast"], was["expected_value"])
    assert (now.loc["N--nut", "forecast"] > 1.03 * was.loc["N--nut", "forecast"]).all()
    parts = rows_of(agent, "forecast_components", version).groupby(["combo", "date"])["amount"]
    np.testing.assert_allclose(parts.sum(), now["forecast"])
    demand = rows_of(agent, "lead_time_demand", version)
    np.testing.assert_allclose(demand["value"], now.query("horizon == 1")["hi_95"])
    assert combocast.reconcile_forecast(agent).agent_version == version


def test_an_override_is_met_whichever_figure_is_issued(searched, tmp_path):
    overrides = pd.DataFrame(
        {"node": ["N--nut", "S--nut"], "date": "2024-12-01", "value": [0, 500]}
    )
    agent, version = reconciled(searched, tmp_path, overrides, point_forecast="median")
    first = rows_of(agent, "forecasts", version).query("horizon == 1")
    assert first.loc["N--nut", ["forecast", "expected_value"]].tolist() == pytest.approx([0, 0])
    medians = quantiles_of(agent, version)[0.5].groupby("combo").first()
    np.testing.assert_allclose(first["forecast"], medians, atol=1e-6)
    assert first.loc["S--nut", "forecast"] == pytest.approx(500)


def test_in_a_hierarchy_the_means_add_up_and_totals_have_quantiles(tmp_path):
    agent = run_project(tmp_path, DATA, **USUAL, hierarchy=["Site"], point_forecast="mean")
    nodes = rows_of(agent, "reconciled_forecasts", 1)
    np.testing.assert_allclose(nodes["forecast"], nodes["expected_value"])
    leaves = nodes.query("is_leaf").groupby("date")[["expected_value", "hi_95"]].sum()
    np.testing.assert_allclose(
        nodes.loc["(all)--(all)", "expected_value"], leaves["expected_value"]
    )
    highest = quantiles_of(agent, 1).loc["(all)--(all)", 0.975].to_numpy()
    assert ((leaves["expected_value"] < highest) & (highest < leaves["hi_95"])).all()
    year = rows_of(agent, "forecast_totals", 1).query("period == 'year'").loc["(all)--(all)"]
    assert year["expected_value"] == pytest.approx(leaves["expected_value"].sum())
    assert len(rows_of(agent, "lead_time_demand", 1)) == 4


def test_an_update_widens_after_misses_and_reconciling_keeps_that(searched, tmp_path):
    shocked = DATA.assign(value=DATA["value"].where(DATA["Date"] < "2024-12", 400))
    settings = USUAL | {"gate": {"action": "off"}}
    agent, lines = run_update(copy_of(searched, tmp_path), shocked, **settings)
    assert lines["Intervals"].startswith("11% wider")
    assert len(quantiles_of(agent, 2)) == 24
    combocast.reconcile_forecast(agent_for(tmp_path, shocked, **settings | {"quantiles": 0.3}))
    pd.testing.assert_frame_equal(rows_of(agent, "forecasts", 3), rows_of(agent, "forecasts", 2))


def test_a_table_gives_the_closest_row_and_a_change_to_it_is_a_new_version(
    searched, tmp_path, caplog
):
    file = tmp_path / "leads.csv"
    text = "site;part;Lead time;Service level\n n ;;3;\nN;nut;{};99%\nS;nut;0;0,9\nW;;1;\n"
    file.write_text(text.format("1,5"))
    agent, version = reconciled(searched, tmp_path, lead_time=file)
    demand = rows_of(agent, "lead_time_demand", version)
    assert demand[["lead_time", "service_level"]].T.to_dict("list") == {
        "N--bolt": [3, 0.95],
        "N--nut": [1.5, 0.99],
        "S--nut": [0, 0.9],
    }
    means = rows_of(agent, "forecasts", version).loc["N--nut", "expected_value"]
    assert demand.loc["N--nut", "mean"] == pytest.approx(means[:2] @ [1, 0.5])
    assert demand.loc["S--nut", "value"] == 0
    assert "no lead time for 1 combo (S--bolt)" in caplog.text
    assert "serve no combo: 5" in caplog.text
    assert combocast.reconcile_forecast(agent).agent_version == version
    file.write_text(text.format(2))
    assert combocast.reconcile_forecast(agent).agent_version == version + 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Site,days\nN,3", "need the columns lead_time"),
        ("Site,lead_time\nN,30", "(?s)longer than forecast_horizon.*row 2"),
        ("Site,lead_time\nN,-1", "0 or more"),
        ("Site,lead_time,service_level\nN,1,95", "such as 0.95 or 95%"),
        ("Site,Part,lead_time\nN,,1\n,nut,2", "(?s)disagree.*row 2: .N--nut.*row 3"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(searched, tmp_path, text, message):
    (tmp_path / "leads.csv").write_text(text)
    with pytest.raises(UserError, match=message):
        reconciled(searched, tmp_path, lead_time=tmp_path / "leads.csv")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"quantiles": [0.5, 95]}, "write 0.95 or 95%"),
        ({"service_level": 1}, "above 0 and below 1"),
        ({"lead_time": -1}, "a number of periods from 0"),
        ({"lead_time": 7}, "forecast_horizon is 6"),
        ({"lead_time": "Lead"}, "no column 'Lead'.*`lead_time`"),
        ({"lead_time": "id"}, "'id' has text"),
        ({"forecast_horizon": 3}, "lead time of 'S--bolt' is 4"),
        ({"point_forecast": "median", "hierarchy": ["Site"]}, "medians do not add up"),
    ],
)
def test_a_faulty_setting_is_refused_before_anything_is_fitted(tmp_path, settings, message):
    with pytest.raises(UserError, match=message):
        run_project(tmp_path, DATA, **USUAL | settings)
    assert not (tmp_path / "test" / "runs").exists()


@pytest.mark.parametrize("name", ["3", "Lead.Time", "Lead (weeks/order)", "a.b.leads", "leads.csv"])
def test_only_a_files_name_is_taken_as_a_path(tmp_path, name):
    found = load_settings(settings_file(tmp_path, DATA, lead_time=name)).lead_time
    assert found == {"3": 3, "leads.csv": str(tmp_path / name)}.get(name, name)
