"""One project, searched once and then updated for seven months, with the global model."""

import json

import numpy as np
import pandas as pd
import pytest

import combocast
from combocast.core.calendar import periods_of
from combocast.evaluation import backtest, groundwork
from combocast.models.panel.trees import model as trees
from support.projects import IN_PROCESS, long_table, run_project, seasonal, table_of
from support.updates import before, copy_of, rows_of, run_update

pytestmark = pytest.mark.slow

SETTINGS = {"models_to_run": ["theta", "ets", "global_lightgbm"], "effort": "fast"}
ALL = long_table({name: seasonal(61, seed) for seed, name in enumerate("abcdef")}, "2025-01-01")
DATA = before(ALL, 1)
NEWEST = 8


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    folder = tmp_path_factory.mktemp("monthly")
    agent = run_project(folder, before(DATA, 7), **SETTINGS)
    for months in range(6, -1, -1):
        run_update(folder, before(DATA, months), **SETTINGS)
    return agent


@pytest.fixture
def fits(monkeypatch):
    """The model and origin of each fit, but for the benchmark's."""
    made, fit, fit_all, fit_panel = [], backtest.fit, groundwork.fit_all, trees.forecast_panel

    def local(candidate, history, *more):
        made.extend([(candidate.model, history.end)] * (candidate.model != "snaive"))
        return fit(candidate, history, *more)

    def together(candidate, histories, *more, **options):
        made.extend((candidate.model, one.end) for one in histories if candidate.model != "snaive")
        return fit_all(candidate, histories, *more, **options)

    def shared(combos, *more):
        made.extend(("global", origin) for origin in {combo.series.end for combo in combos})
        return fit_panel(combos, *more)

    monkeypatch.setattr(backtest, "fit", local)
    monkeypatch.setattr(groundwork, "fit_all", together)
    monkeypatch.setattr(trees, "forecast_panel", shared)
    return made


def blend_of(agent, version):
    return rows_of(agent, "backtests", version).query("is_best").reset_index()


def test_each_update_is_a_version_that_keeps_the_choice_and_moves_the_dates_on(agent):
    runs = table_of(agent, "runs").sort_values("agent_version")
    assert runs["kind"].tolist() == ["iterate"] + ["update"] * 7
    assert runs["based_on"].tolist()[1:] == list(range(1, NEWEST))
    members = table_of(agent, "best_runs").groupby("combo")["members"].unique()
    assert [len(json.loads(only)) for (only,) in members] == [3] * 6
    first_dates = [
        combocast.get_agent_forecast(agent, agent_version=version)["date"].min()
        for version in (1, 4, None)
    ]
    assert first_dates == list(pd.to_datetime(["2024-06-01", "2024-09-01", "2025-01-01"]))


def test_the_holdout_moves_on_to_a_forecast_that_was_really_issued(agent):
    unseen = blend_of(agent, NEWEST).query("is_holdout")
    holdout = unseen[unseen["origin"] == unseen["origin"].min()]
    issued = rows_of(agent, "forecasts", 1)
    assert holdout["date"].tolist() == issued["date"].tolist()
    np.testing.assert_allclose(holdout["forecast"], issued["forecast"])


def test_no_holdout_ever_holds_a_date_that_the_search_scored(agent):
    last_searched = blend_of(agent, 1).query("not is_holdout")["date"].max()
    assert table_of(agent, "backtests").query("is_holdout")["date"].min() > last_searched


def test_the_baseline_is_the_mean_backtest_wmape_of_the_last_three_versions(agent):
    def wmape(version):
        rows = blend_of(agent, version)
        errors = (rows["forecast"] - rows["actual"]).abs().groupby(rows["combo"]).sum()
        return errors / rows.groupby("combo")["actual"].sum()

    checks = rows_of(agent, "update_checks", NEWEST)
    np.testing.assert_allclose(checks["backtest_wmape"], wmape(NEWEST))
    np.testing.assert_allclose(checks["baseline_wmape"], (wmape(5) + wmape(6) + wmape(7)) / 3)


def test_every_issued_forecast_that_has_an_actual_is_scored_once(agent):
    actuals = DATA.rename(columns={"id": "combo"}).assign(date=DATA["Date"].dt.date)
    expected = table_of(agent, "forecasts").merge(actuals, on=["combo", "date"])
    year_before = actuals.assign(date=(actuals["Date"] + pd.DateOffset(years=1)).dt.date)
    expected = expected.merge(year_before, on=["combo", "date"], suffixes=("", "_naive"))
    order = ["agent_version", "combo", "horizon"]
    expected = expected.sort_values(order, ignore_index=True)
    scored = table_of(agent, "forecast_accuracy").sort_values(order, ignore_index=True)
    assert len(scored) == 6 * (6 + 6 + 5 + 4 + 3 + 2 + 1)
    error, naive_error = (expected[one] - expected["value"] for one in ("forecast", "value_naive"))
    np.testing.assert_allclose(scored["error"], error)
    np.testing.assert_allclose(scored["value_added"], naive_error.abs() - error.abs())
    for level in (80, 95):
        inside = expected["value"].between(expected[f"lo_{level}"], expected[f"hi_{level}"])
        assert scored[f"within_{level}"].tolist() == inside.tolist()


def test_counts_are_always_new_and_structure_is_explored_when_the_holdout_moves(agent):
    facts = table_of(agent, "eda").query("combo == 'a'").sort_values("agent_version")
    assert facts.query("name == 'observed'")["value"].tolist() == list(range(53, 61))
    growth = facts.query("name == 'growth_per_year'")["value"]
    assert growth.diff().ne(0).tolist() == [True] + [False] * 5 + [True, False]


def test_intervals_still_widen_and_hold_most_actuals(agent):
    forecast = rows_of(agent, "forecasts", NEWEST)
    shares = (forecast["hi_80"] - forecast["lo_80"]) / forecast["forecast"]
    widths = shares.to_numpy().reshape(6, 6)
    assert (widths[:, -1] > widths[:, 0]).all()
    assert 0.65 < table_of(agent, "forecast_accuracy")["within_80"].mean() < 0.95


def test_with_history_unchanged_each_member_is_fitted_once(agent, fits, tmp_path):
    run_update(copy_of(agent, tmp_path), ALL, **SETTINGS, **IN_PROCESS)
    assert sorted(model for model, _ in fits) == ["ets"] * 6 + ["global"] + ["theta"] * 6


def test_the_folds_prior_never_saw_a_fold(agent):
    sums = table_of(agent, "_pooled_effects").groupby("agent_version")["origin"]
    oldest = table_of(agent, "backtests").groupby("agent_version")["origin"].min()
    assert (sums.min() <= periods_of(list(oldest), "month")).all()


def test_a_restatement_refits_only_that_series_later_folds_and_rescores(agent, fits, tmp_path):
    restated = ALL.copy()
    restated.loc[(ALL["id"] == "a") & (ALL["Date"] == "2024-12-01"), "value"] = 200.0
    updated, summary = run_update(copy_of(agent, tmp_path), restated, **SETTINGS, **IN_PROCESS)
    end = max(origin for _, origin in fits)
    again = sorted(fit for fit in fits if fit[1] < end)
    assert again == [("ets", end - 1), ("global", end - 1), ("theta", end - 1)]
    assert summary["Restated"] == "a"
    dates = rows_of(updated, "update_checks", NEWEST + 1)["restated_from"].dropna()
    assert dates.astype(str).to_dict() == {"a": "2024-12-01"}
    scored = table_of(updated, "forecast_accuracy").astype({"date": str})
    assert scored.query("combo == 'a' and date == '2024-12-01'")["actual"].tolist() == [200] * 6


def test_a_longer_horizon_refits_every_fold_to_its_new_length(agent, tmp_path):
    updated, _ = run_update(copy_of(agent, tmp_path), ALL, forecast_horizon=9, **SETTINGS)
    assert rows_of(updated, "forecasts", NEWEST + 1)["horizon"].tolist() == [*range(1, 10)] * 6
    assert blend_of(updated, NEWEST + 1)["horizon"].max() > 6
    checks = rows_of(updated, "update_checks", NEWEST + 1)
    assert checks["action"].eq("refitted").all()
    assert checks["baseline_wmape"].isna().all()
