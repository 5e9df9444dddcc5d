"""A run of zeros is a closure only if something foretells it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import combocast
from combocast.core.series import Regressor
from combocast.core.task import Task
from combocast.effects.explaining import explain
from combocast.evaluation.calibration import Calibration
from support.causes import dates_until, history_of, outcome_among
from support.combos import outcome_of, series_of
from support.projects import IN_PROCESS, run_project, table_of

DAYS, STEPS = dates_until("2025-06-30", 414, "D"), 14
SINCE = np.arange(414) >= 390  # the last ten days of the history, and the steps
DRIVERS = {
    "a new price": np.where(SINCE, 4.5, 4.0),
    "a constant price": np.full(414, 4.0),
    "a price that changed long ago": np.where(np.arange(414) >= 200, 4.5, 4.0),
    "a promotion that ended long ago": 1.0 * (np.arange(414) < 100),
}


def seller(rate, driver, lull=SINCE):
    sales = np.random.default_rng(0).poisson(rate, 414) * ~lull
    return history_of(DAYS, sales, STEPS, noise=0, driver=driver)


@pytest.mark.parametrize("rate", [0.1, 1.2, 20])
@pytest.mark.parametrize("driver", DRIVERS)
def test_a_series_in_a_lull_may_sell_again(rate, driver):
    history = seller(rate, DRIVERS[driver])
    outcome = outcome_among([history], STEPS)
    issued = Calibration().forecast_of(outcome, history, False)
    assert outcome.forecast.mean() < 1.1 * rate
    assert issued.distribution.quantile(0.975).min() >= rate / 2


@pytest.mark.parametrize("rate", [0.6, 20])
@pytest.mark.parametrize("days", [10, 30, 90])
def test_a_lull_is_not_blamed_on_a_new_price_and_keeps_a_safety_stock(rate, days):
    lull = np.arange(414) >= 400 - days
    history = seller(rate, np.where(lull, 5.0, 4.0), lull)
    outcome = outcome_among([history], STEPS)
    distribution = Calibration().forecast_of(outcome, history, False).distribution
    week = distribution.sums(1.0 * (np.arange(STEPS) < 7)[None])
    assert "driver" not in outcome.components
    assert outcome.forecast.mean() < rate / 2
    assert week.quantile(0.95)[0] - week.mean[0] > rate


@pytest.mark.parametrize("is_text", [False, True])
def test_a_flag_shuts_a_busy_series_the_first_time_and_a_slow_one_the_third(is_text):
    def shut_steps(rate, lull):
        flag = Regressor(1.0 * lull, True, ("open", "shut") if is_text else ())
        history = replace(seller(rate, lull, lull), regressors={"driver": flag})
        return explain(history, Task(STEPS)).factors(STEPS) == 0

    once = SINCE & (np.arange(414) < 405)
    thrice = once | np.isin(np.arange(414) // 10, [12, 27])
    assert shut_steps(20, once).tolist() == once[-STEPS:].tolist()
    assert not shut_steps(0.6, once).any()
    assert shut_steps(0.6, thrice).tolist() == once[-STEPS:].tolist()


def test_items_of_m5_in_a_lull_keep_an_interval_and_a_safety_stock(shared_data, tmp_path):
    rows = pd.read_parquet(shared_data / "panels/m5.parquet")
    rows = rows.query("item_id == 'HOUSEHOLD_1_272' and store_id in ['CA_1', 'TX_1']")
    origin = rows["Date"].max() - pd.Timedelta(days=84)
    rows = rows.assign(value=rows["value"].where(rows["Date"] <= origin))
    agent = run_project(
        tmp_path,
        rows[rows["Date"] <= origin + pd.Timedelta(days=STEPS)],
        combo_variables=["store_id"],
        date_type="day",
        forecast_horizon=STEPS,
        external_regressors=["sell_price", "snap"],
        lead_time=7,
        effort="fast",
        **IN_PROCESS,
    )
    forecasts = combocast.get_agent_forecast(agent)
    assert forecasts["forecast"].mean() < 0.5 * rows["value"].mean()
    assert (forecasts["hi_95"] > 0).all()
    assert (table_of(agent, "lead_time_demand")["safety_stock"] > 0).all()
    parts = table_of(agent, "forecast_components").groupby("component")["amount"].sum()
    assert abs(parts.get("sell_price", 0)) < 0.5 * parts["baseline"]


@pytest.mark.parametrize(("date_type", "horizon", "before"), [("week", 13, 110), ("month", 6, 40)])
@pytest.mark.parametrize(("lull", "back"), [(2, 0.75), (2, 1.25), (3, 1.25)])
def test_a_return_from_a_lull_has_an_interval_of_its_own_size(
    date_type, horizon, before, lull, back
):
    random = np.random.default_rng(2 if date_type == "week" else 1)
    earlier, later = random.poisson(15, before), random.poisson(15, int(back * horizon))
    series = series_of(np.r_[earlier, np.zeros(lull * horizon), later], date_type)
    forecast = Calibration().forecast_of(outcome_of(series, horizon, effort="fast"), series, None)
    assert 15 < forecast.distribution.quantile(0.9).max() < 36
