"""Effects through whole jobs: the panel, hierarchies and updates."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import combocast
from support.causes import dates_until, feast
from support.projects import IN_PROCESS, agent_for, long_table, run_project, table_of
from support.updates import copy_of, rows_of, run_update

CASES = sorted(
    path.parent.name
    for path in Path(os.environ.get("COMBOCAST_DATA", "")).glob("cases/*/expected.csv")
)
WEEKS = dates_until("2025-06-02", 110, "W-MON")
PROMOTED = WEEKS[-2]
SETTINGS = {
    "date_type": "week",
    "forecast_horizon": 4,
    "external_regressors": ["promotion", "idle"],
    "hierarchy": ["id"],
    "effort": "fast",
    **IN_PROCESS,
}


def shops(end):
    """A promotion lifts sales by 90%. Three of the five shops have one coming."""
    rng, frames = np.random.default_rng(0), []
    for number in range(5):
        flag = np.where(
            WEEKS[-6] <= WEEKS, (WEEKS == PROMOTED) & (number < 3), rng.random(110) < 0.1
        )
        value = 100 * (1 + 0.9 * flag) * rng.normal(1, 0.02, 110)
        columns = {"Date": WEEKS, "value": np.where(end < WEEKS, np.nan, value)}
        frames.append(
            pd.DataFrame({"id": f"s{number}", **columns, "promotion": 1 * flag, "idle": 7})
        )
    return pd.concat(frames, ignore_index=True)


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    return run_project(tmp_path_factory.mktemp("shops"), shops(WEEKS[-6]), **SETTINGS)


def assert_explained(agent, version):
    forecasts = rows_of(agent, "forecasts", version).set_index("date", append=True)["forecast"]
    parts = rows_of(agent, "forecast_components", version)
    added = parts.groupby(["combo", "date"])["amount"].sum()
    pd.testing.assert_series_equal(added, forecasts, check_names=False, rtol=1e-9)
    lifted = forecasts.xs(PROMOTED.date(), level="date")
    np.testing.assert_allclose(lifted, [190, 190, 190, 100, 100], rtol=0.04)
    return parts


def test_a_promotion_keeps_its_size_in_a_hierarchy_and_the_components_add_up(searched):
    parts = assert_explained(searched, 1)
    assert parts.query("component == 'promotion'").loc[["s0"], "amount"].max() == pytest.approx(
        90, abs=6
    )
    best = combocast.get_best_agent_run(searched).iloc[0]
    assert json.loads(best["regressors_kept"]) == ["promotion"]
    assert json.loads(best["regressors_dropped"]) == {"idle": "constant"}


def test_an_update_and_an_override_are_explained_too(searched, tmp_path):
    agent, _ = run_update(copy_of(searched, tmp_path), shops(WEEKS[-5]), **SETTINGS)
    assert_explained(agent, 2)
    override = pd.DataFrame([{"id": "s4", "date": WEEKS[-1], "value": 150}])
    combocast.reconcile_forecast(agent, overrides=override)
    (amount,) = assert_explained(agent, 3).query("component == 'overrides'")["amount"]
    assert amount == pytest.approx(50, abs=4)


def test_no_effect_is_estimated_from_data_after_its_folds_origin(searched, tmp_path):
    """After the first origin, every series gets other promotions' sizes, shocks and closures."""
    before = rows_of(searched, "backtests", 1)
    origin, data = before["origin"].min(), shops(WEEKS[-6])
    later = data["Date"].dt.date > origin
    data.loc[later, "value"] *= np.resize([0, 9, 0.5], later.sum()) + 5 * data["promotion"][later]
    after = rows_of(run_project(tmp_path, data, **SETTINGS), "backtests", 1)
    # The blend's weights rightly rest on all the search folds.
    fits = (rows[~rows["is_best"] & (rows["candidate"] != "blend")] for rows in (before, after))
    was, now = (rows[rows["origin"] == origin] for rows in fits)
    assert {"global_lightgbm", "theta"} <= set(was["candidate"])
    assert was["forecast"].max() > 150
    assert now["forecast"].tolist() == was["forecast"].tolist()


def test_no_occasion_is_found_in_data_after_its_folds_origin(tmp_path):
    """Last year's sale would become an occasion, if a fold could see that it came again."""
    days, folds = dates_until("2025-06-30", 760, "D"), []
    is_sale = (days.month == 6) & days.day.isin([20, 21, 22])
    noise = np.random.default_rng(0).normal(1, 0.05, (3, len(days)))
    daily = {"date_type": "day", "forecast_horizon": 14, "effort": "fast", **IN_PROCESS}
    for years in ([2024], [2024, 2025]):
        values = 100 * noise * (1 + 2 * (is_sale & days.year.isin(years)))
        data = long_table(dict(zip("abc", values, strict=True)), days[-1], "D")
        rows = table_of(run_project(tmp_path / str(years[-1]), data, **daily), "backtests")
        rows = rows[(rows["candidate"] == "combonet") & ~rows["is_best"]]
        assert pd.to_datetime(rows["date"]).isin(days[is_sale]).any()
        folds.append(rows.sort_values(["combo", "origin", "date"])["forecast"].tolist())
    assert folds[0] == folds[1]


def test_each_series_keeps_the_holidays_of_the_country_in_its_key(tmp_path):
    days = dates_until("2025-07-20", 600, "D")
    shut = {"France": feast(days, "FR"), "us-ca": feast(days, "US-CA")}
    data = pd.concat(
        pd.DataFrame({"id": name, "Date": days, "value": 50.0 * ~marks})[:-21]
        for name, marks in shut.items()
    )
    daily = {"date_type": "day", "forecast_horizon": 21, "holiday_country": "id", **IN_PROCESS}
    rows = table_of(run_project(tmp_path, data, **daily, effort="fast"), "forecasts")
    closed = rows.query("forecast == 0 and hi_95 == 0")
    assert sorted(zip(closed["id"], map(str, closed["date"]), strict=True)) == [
        ("France", "2025-07-14"),
        ("us-ca", "2025-07-04"),
    ]
    with pytest.raises(combocast.UserError, match="no holidays are known for 'Atlantis'"):
        run_project(tmp_path / "other", data.replace("France", "Atlantis"), **daily)


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("effort", ["fast", "balanced"])
def test_a_reported_case_passes(shared_data, tmp_path, name, effort):
    folder = shared_data / "cases" / name
    settings = yaml.safe_load((folder / "settings.yaml").read_text()) | IN_PROCESS
    del settings["path"]
    history = pd.read_csv(folder / settings.pop("input_data"))
    agent = agent_for(tmp_path, history, **settings | {"effort": effort})
    combocast.iterate_forecast(agent)
    expected = pd.read_csv(folder / "expected.csv", parse_dates=["Date"])
    found = combocast.get_agent_forecast(agent).rename(columns={"date": "Date"}).merge(expected)
    assert len(found) == len(expected)
    for rows in (found, found[found["focus"]]):
        size = rows["expected"].abs().mean() or history["value"].abs().mean()
        assert (rows["forecast"] - rows["expected"]).abs().mean() < 0.1 * size
