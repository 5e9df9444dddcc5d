"""Calendars and histories that are not the usual monthly ones."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

import combocast
from combocast.inputs.combos import combo_name, keys_named
from combocast.report.reasons import theme_of
from combocast.report.wording import amount
from combocast.tables.layout import Column, Layout
from support.projects import agent_for, long_table, run_project, seasonal, table_of
from support.reports import CHEAP, SHOPS, report_of, shop_rows

pytestmark = pytest.mark.slow

NAIVE = CHEAP | {"models_to_run": ["naive"]}
LEARNED = {"models_to_run": ["lightgbm"]}


def report_on(folder, rows, **settings):
    return report_of(run_project(folder, rows, **NAIVE | settings))


@pytest.mark.parametrize(
    ("date_type", "freq", "year", "span"),
    [
        ("day", "D", 364, "1 Jan 2025 to 3 Jan 2025"),
        ("week", "W-TUE", 52, "7 Jan 2025 to 21 Jan 2025"),
        ("quarter", pd.offsets.QuarterEnd(), 4, "Q1 2025 to Q3 2025"),
    ],
)
def test_last_year_is_a_year_of_periods_back(tmp_path, date_type, freq, year, span):
    values = np.arange(1.0, 2 * year + 9)
    rows = long_table({"a": values}, end="2024-12-31", freq=freq)
    report = report_on(tmp_path, rows, date_type=date_type, forecast_horizon=3)
    assert report.total["lines"]["year_ago"] == [1, values[-year:][:3].tolist()]
    assert span in report.text("#total")
    assert report.total["lines"]["hi_95"] == report.nodes["a"]["lines"]["hi_95"]


def test_headline_stops_after_a_year(tmp_path):
    rows = long_table({"a": np.arange(10.0, 101, 10)}, end="2024-01-01", freq="YS")
    report = report_on(tmp_path, rows, date_type="year", forecast_horizon=3)
    assert report.text("h1") == "value: 100 forecast for the next year, level with last year"
    assert "The forecast runs to 2027" in report.text("#caveats")
    assert [year.get("lastYear") for year in report.total["fiscal"]] == [100, None, None]


def test_combos_dated_on_different_weekdays_share_a_total(tmp_path):
    wednesdays = long_table({"a": np.full(30, 1.0)}, end="2024-12-25", freq="W-WED")
    fridays = long_table({"b": np.full(30, 2.0)}, end="2024-12-27", freq="W-FRI")
    report = report_on(tmp_path, pd.concat([wednesdays, fridays]), date_type="week")
    assert report.total["lines"]["actual"] == [-29, [3.0] * 30]


@pytest.mark.parametrize(("absent_rows", "change"), [("unknown", 0.0), ("zero", 0.2)])
def test_absent_row_is_compared_only_if_it_means_zero(tmp_path, absent_rows, change):
    rows = long_table({"a": np.full(30, 10.0)}).drop(index=19)  # February 2024
    report = report_on(tmp_path, rows, absent_rows=absent_rows)
    assert report.total["change"] == pytest.approx(change)


def test_smaller_loss_is_a_rise(tmp_path):
    rows = long_table({"a": np.repeat([-100.0, -50.0], [24, 6])})
    assert "50.0% above last year" in report_on(tmp_path, rows, negative_forecast=True).text("h1")


def test_history_too_short_to_test_claims_no_accuracy(tmp_path):
    report = report_on(tmp_path, long_table({"a": seasonal(6)}), forecast_horizon=2)
    assert "its accuracy is unknown" in report.text("#trust")
    assert "last year" not in report.text("h1")
    assert report.table("#attention")[0][1].startswith("Untested")


def test_error_without_a_holdout_is_said_to_flatter(tmp_path):
    report = report_on(tmp_path, long_table({"a": seasonal(16)}), forecast_horizon=2)
    assert "they flatter the forecast" in report.text("#trust")
    assert report.nodes["a"]["searched"]


def test_all_zero_history_has_no_percentages(tmp_path):
    report = report_on(tmp_path, long_table({"a": np.zeros(30), "b": np.zeros(30)}))
    assert report.text("h1") == "value: 0 forecast for the next 6 months"
    assert report.text("#error .figure") == "–"


def test_versions_with_other_keys_are_not_compared(tmp_path):
    rows = long_table({"a": seasonal()}).assign(kind="x")
    run_project(tmp_path, rows, **NAIVE)
    report = report_on(tmp_path, rows, combo_variables=["kind", "id"], overwrite=True)
    assert "cannot be compared" in report.text("#changes")


def test_scores_of_another_target_are_no_part_of_the_track_record(tmp_path):
    rows = long_table({"a": seasonal()}).assign(cost=lambda table: table["value"] / 2)
    run_project(tmp_path, rows.iloc[:-3], **NAIVE)
    combocast.update_forecast(agent := agent_for(tmp_path, rows, **NAIVE))
    assert "Of 3 values" in report_of(agent).text("#coverage")
    report = report_on(tmp_path, rows, target_variable="cost", overwrite=True)
    assert "Not yet known" in report.text("#coverage")


def test_overrides_are_owned_up_to(tmp_path):
    file = tmp_path / "overrides.csv"
    file.write_text("id,Date,end_date,value,reason\na,2025-01-01,2025-03-01,5000,A large order\n")
    agent = run_project(tmp_path, long_table({"a": seasonal()}), overrides=str(file), **NAIVE)
    report = report_of(agent)
    assert "includes 3 manual overrides" in report.text("#overrides")
    [told] = report.context["statements"]
    assert (told["when"], told["reason"]) == ("Jan 2025 to Mar 2025", "A large order")
    assert told["what"].startswith("Overridden to 5,000: +")
    assert "on average per month" in told["what"]
    assert report.text("#total .figure") == amount(table_of(agent, "forecasts")["forecast"].sum())


def test_drivers_are_the_features_that_a_model_used_most(tmp_path):
    agent = run_project(tmp_path, long_table({"a": seasonal(60)}), **CHEAP | LEARNED)
    facts = table_of(agent, "model_summaries").query("section == 'importance'")
    earlier = facts["value"][facts["name"].str.match("lag|rolling_mean")]
    drivers = dict(report_of(agent).nodes["a"]["drivers"])
    assert len(earlier) > 1
    assert drivers["Its earlier values"] == pytest.approx(earlier.sum(), abs=0.001)
    assert sum(drivers.values()) == pytest.approx(1, abs=0.003)


@pytest.mark.parametrize(
    ("feature", "theme"),
    [
        ("sin_2_12", "Seasonal pattern"),
        ("recent_swing", "Seasonal pattern"),
        ("cos_1_month", "The calendar"),
        ("holiday: New Year's Day", "Holidays"),
        ("medium_slope", "Trend"),
        ("mean_reversion", "How much it varies"),
        ("mean_12", "Its earlier values"),
        ("holiday price_lag3", "holiday price"),
        ("holiday price=high effect", "holiday price"),
        ("unheard_of", "unheard_of"),
    ],
)
def test_features_are_gathered_under_plain_words_or_their_regressor(feature, theme):
    layout = Layout("month", date(2024, 12, 1), (), (Column("holiday price", "holiday_price"),))
    assert theme_of(feature, layout) == theme


def test_reconciling_is_not_blamed_for_months_that_an_update_added(tmp_path):
    rows = shop_rows().query("Product == 'Tea'")
    settings = SHOPS | NAIVE | {"combo_variables": ["Country", "City"]}
    run_project(tmp_path, rows.query("Date < '2024-12-01'"), **settings)
    agent = agent_for(tmp_path, rows, **settings)
    combocast.update_forecast(agent)
    report = report_of(agent)
    assert "forecast for Sep 2024 to Dec 2024" in report.text("#trust")
    assert "covers only part of the test" in report.text("#trust")
    assert "once reconciled" not in (report.text("#error") + report.text("#accuracy")).lower()


def test_short_steep_fall_is_told_as_it_happened(tmp_path):
    rows = long_table({"a": np.repeat([100.0, 10.0], 28)}, freq="D")
    [trend, *_] = report_on(tmp_path, rows, date_type="day").nodes["a"]["pattern"]
    assert trend == "Over the last 28 days, 90.0% below the 28 days before"


def test_each_measure_is_judged_and_named_by_itself(tmp_path, show):
    rows = long_table({"Sales": np.full(30, 1e6), "Staff": np.repeat([10.0, 20.0], [27, 3])})
    measures = {"Sales": "flow", "Staff": "balance"}
    settings = {"combo_variables": ["shop", "id"], "measure_variable": "id", "measures": measures}
    report = report_on(tmp_path, rows.assign(shop="a"), **settings)
    assert [row[0] for row in report.table("#attention")] == ["a · Staff"]
    page = show(report)
    page.locator("#attention a").click()
    assert "Closing balance20.0" in page.locator("dialog .tiles").text_content()


def test_shared_models_importances_are_not_passed_off_as_a_series_own(tmp_path, show):
    rows = long_table({name: seasonal(60, seed) for seed, name in enumerate("abcdefgh")})
    report = report_on(tmp_path, rows, models_to_run=["global_lightgbm"])
    assert report.nodes["a"]["sharedDrivers"] == report.nodes["b"]["sharedDrivers"]
    headings = show(report, "#combo=a").locator("dialog h3").all_inner_texts()
    assert [one for one in headings if "rel" in one] == ["What the shared model relies on"]


@pytest.mark.parametrize(
    "keys", [("a", None), ("", "x--y"), ('"q"', "(all)"), ("-", "a-"), ('a"--"b', "\n", None, "")]
)
def test_name_gives_back_its_keys(keys):
    assert keys_named(combo_name(keys)) == keys
