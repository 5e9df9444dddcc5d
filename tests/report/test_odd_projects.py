"""Calendars and histories that are not the usual monthly ones."""

import numpy as np
import pandas as pd
import pytest

from combocast.report.wording import amount
from support.projects import long_table, run_project, seasonal, table_of
from support.reports import CHEAP, report_of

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
    assert [row[-1] for row in report.table("#fiscal")] == ["0.0%", "–", "–"]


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


def test_overrides_are_owned_up_to(tmp_path):
    file = tmp_path / "overrides.csv"
    file.write_text("id,Date,value,reason\na,2025-01-01,5000,A large order\n")
    agent = run_project(tmp_path, long_table({"a": seasonal()}), overrides=str(file), **NAIVE)
    report = report_of(agent)
    assert "includes 1 manual override" in report.text("#overrides")
    assert report.text("#total .figure") == amount(table_of(agent, "forecasts")["forecast"].sum())


def test_drivers_are_the_features_that_a_model_used_most(tmp_path):
    agent = run_project(tmp_path, long_table({"a": seasonal(60)}), **CHEAP | LEARNED)
    facts = table_of(agent, "model_summaries").query("section == 'importance'")
    name, share = report_of(agent).nodes["a"]["drivers"][0]
    assert name == facts.nlargest(1, "value")["name"].item()
    assert share == pytest.approx(facts["value"].max() / facts["value"].sum(), abs=0.001)
