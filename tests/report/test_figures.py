"""The page's figures equal ones worked out here from the input and the tables."""

import pandas as pd
import pytest

from combocast.report.wording import amount, percent, signed_amount, signed_percent
from support.projects import table_of
from support.reports import LEDGER, ledger_rows, report_of

KEYS = LEDGER["combo_variables"]


def rows_of(agent, table, version=2):
    rows = table_of(agent, table).query(f"agent_version == {version}")
    return rows.assign(date=pd.to_datetime(rows["date"])) if "date" in rows else rows


@pytest.fixture(scope="module")
def actuals():
    return ledger_rows().set_axis(["date", "actual", *KEYS], axis=1).dropna()


@pytest.fixture(scope="module")
def paired(ledger, actuals):
    """Forecasts beside the actuals of a year before."""
    year_ago = actuals.assign(date=actuals["date"] + pd.DateOffset(years=1))
    return rows_of(ledger, "forecasts").merge(year_ago, on=[*KEYS, "date"])


def test_headline_sums_every_forecast_and_compares_only_pairs(ledger, ledger_report, paired):
    total = rows_of(ledger, "forecasts")["forecast"].sum()
    now, before = paired["forecast"].sum(), paired["actual"].sum()
    assert now < total  # the new combo has no January to March of last year
    assert ledger_report.text("h1") == (
        f"<b>Net</b>: {amount(total)} forecast for the next 6 months, "
        f"{percent(now / before - 1)} above last year like for like"
    )
    assert f"{amount(total - now)} of the forecast has no actual" in ledger_report.text("#caveats")


def test_skipped_combo_is_named_and_kept_out_of_the_total(ledger_report, actuals):
    assert "leave out 1 combo with no forecast: West · Ended" in ledger_report.text("#left-out")
    counted = actuals[actuals["size"] != "Ended"].groupby("date")["actual"].sum()
    assert ledger_report.total["lines"]["actual"][1] == pytest.approx(counted.tolist(), abs=0.5)
    assert len(ledger_report.nodes["West--Ended"]["lines"]["actual"][1]) == 30


def test_without_a_hierarchy_a_sum_of_combos_has_no_interval(ledger_report):
    assert "hi_80" not in ledger_report.total["lines"]
    assert "hi_80" not in ledger_report.nodes["North--(all)"]["lines"]
    assert not any("high" in period for period in ledger_report.total["fiscal"])


def test_with_a_hierarchy_the_total_has_its_own_interval(shops, shops_report):
    total = rows_of(shops, "reconciled_forecasts", 1).query("level == 'Total'").sort_values("date")
    for line in ("forecast", "lo_95", "hi_80"):
        assert shops_report.total["lines"][line][1] == pytest.approx(total[line].tolist(), abs=0.5)
    quarter = rows_of(shops, "forecast_totals", 1).query("level == 'Total' and period == 'quarter'")
    assert shops_report.total["fiscal"][0]["high"] == pytest.approx(quarter["hi_80"].item())


def test_reconciliation_is_judged_at_each_level(shops, shops_report):
    levels = rows_of(shops, "reconciliation_accuracy", 1).query("is_chosen")
    shown = {row[0]: row[-1] for row in shops_report.table("#reconciliation")}
    assert shown == {row.level: percent(row.holdout_wmape) for row in levels.itertuples()}
    assert shops_report.text("#error .figure") == shown["Country / City / Product"]


def test_growth_is_traced_to_groups(ledger_report, paired):
    by_region = paired.eval("forecast - actual").groupby(paired["Région"]).sum()
    shown = {row[0]: row[-1] for row in ledger_report.table("#growth-movers")}
    assert shown == by_region.map(signed_amount).to_dict()


def test_fiscal_year_adds_actuals_to_the_forecast(ledger, ledger_report, actuals, paired):
    forecast = rows_of(ledger, "forecasts")["forecast"].sum()
    to_date = actuals.query("date >= '2024-07-01'")
    before = actuals.query("'2023-07-01' <= date < '2024-07-01'")["actual"].sum()
    actual = to_date["actual"].sum()
    assert ledger_report.context["spans"][-1]["label"] == "FY2025"
    assert ledger_report.total["fiscal"][-1] == {
        "actual": pytest.approx(actual),
        "forecast": pytest.approx(forecast),
        "total": pytest.approx(actual + forecast),
        "lastYear": pytest.approx(before),
    }


def test_accuracy_is_that_of_the_holdout(ledger, ledger_report):
    run = rows_of(ledger, "runs").iloc[0]
    accuracy = ledger_report.text("#accuracy")
    assert f"This forecast {percent(run.holdout_wmape)}" in accuracy
    assert f"Seasonal naive {percent(run.holdout_naive_wmape)}" in accuracy
    held = rows_of(ledger, "backtests").query("is_best and is_holdout")
    bias = (held["forecast"] - held["actual"]).sum() / held["actual"].abs().sum()
    assert ledger_report.text("#bias .figure") == signed_percent(bias)


def test_error_of_the_total_lets_the_combos_errors_cancel(shops, shops_report):
    leaves = set(rows_of(shops, "best_runs", 1)["combo"])
    held = rows_of(shops, "backtests", 1).query("is_best and is_holdout")
    summed = held[held["combo"].isin(leaves)].groupby("date")[["forecast", "actual"]].sum()
    error = summed.eval("forecast - actual").abs().sum() / summed["actual"].sum()
    assert shops_report.total["error"] == pytest.approx(error)


def test_coverage_is_of_forecasts_that_were_issued(ledger, ledger_report, actuals):
    met = rows_of(ledger, "forecasts", 1).merge(actuals, on=[*KEYS, "date"])
    inside = met["actual"].between(met["lo_80"], met["hi_80"]).mean()
    coverage = ledger_report.text("#coverage")
    assert f"Inside the 80% {percent(inside)}" in coverage
    assert f"Of {len(met)} values" in coverage


def test_first_version_knows_nothing_of_the_second(ledger):
    first = report_of(ledger, 1)
    assert first.text("#coverage .figure") == "Not yet known"
    assert "This is the first version" in first.text("#changes")
    assert "actuals to Oct 2024" in first.text(".masthead")


def test_revision_covers_only_what_both_versions_forecast(ledger, ledger_report, actuals):
    first = rows_of(ledger, "forecasts", 1)
    both = first.merge(rows_of(ledger, "forecasts"), on=["combo", "date"], suffixes=("", "_now"))
    revision = ledger_report.text("#revision")
    assert f"now {amount(both['forecast_now'].sum())}" in revision
    assert f"the earlier {amount(both['forecast'].sum())}" in revision
    assert ledger_report.table("#revision-movers")[0][0] == "Süd · Jumped"
    met = first.merge(actuals, on=[*KEYS, "date"])
    assert f"came to {amount(met['actual'].sum())}" in ledger_report.text("#arrived")


def test_attention_goes_to_the_troubled_combos(ledger_report):
    reasons = {row[0]: row[1] for row in ledger_report.table("#attention")}
    assert "Revised" in reasons["Süd · Jumped"]
    assert reasons["West · Ended"].startswith("No forecast Last observed on 2023-06-01")
    assert "North · Steady" not in reasons


def test_combo_has_its_bands_backtest_outlier_and_blend(ledger, ledger_report):
    spiked = ledger_report.nodes["North--Spiked"]
    issued = rows_of(ledger, "forecasts").query("combo == 'North--Spiked'").sort_values("date")
    assert spiked["lines"]["lo_80"] == [1, pytest.approx(issued["lo_80"].tolist(), abs=0.5)]
    assert spiked["lines"]["backtest"][0] == -7  # the search's holdout, and the two months since
    assert 20 - 47 in spiked["outliers"]
    assert sum(weight for _, weight in spiked["blend"]) == pytest.approx(1, abs=0.01)
    assert "Strong cycle of 12 months" in spiked["pattern"]
