"""Hierarchies, overrides and totals through the real jobs."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml

import combocast
from combocast.cli import main
from combocast.core.errors import UserError
from combocast.evaluation.backtest import Backtester
from support.hierarchies import assert_adds_up, keyed_table
from support.projects import agent_for, files_of, run_project, seasonal, table_of

KEYS = ["Region", "City"]
BOUNDS = ["lo_95", "lo_80", "forecast", "hi_80", "hi_95"]
SPAN = ["period", "fiscal_year", "last_date"]
QUICK = {
    "combo_variables": KEYS,
    "effort": "fast",
    "run_global_models": False,
    "models_to_run": ["theta"],
    "forecast_horizon": 6,
    "fiscal_year_start": 7,
}


def ended(values, periods):
    return np.append(values[:-periods], np.full(periods, np.nan))


USUAL = {("N", "a"): seasonal(seed=1), ("N", "b"): seasonal(seed=2), ("S", "c"): seasonal(seed=3)}
AWKWARD = {
    **USUAL,
    ("S", "Other"): seasonal(seed=4),
    ("W", "Other"): seasonal(seed=5),
    ("W", "zero"): np.zeros(48),
    ("W", "constant"): np.full(48, 7.0),
    ("E", "late"): seasonal(3, seed=6),
    ("E", "silent"): ended(seasonal(seed=7), 2),
    ("E", "skipped"): ended(seasonal(seed=8), 14),
    ("E", "closed"): seasonal(seed=9),
}


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    return run_project(
        tmp_path_factory.mktemp("awkward"),
        keyed_table(AWKWARD),
        **QUICK,
        allow_hierarchical_forecast=True,
        reconciliation_method="mint_variance",
        discontinued=[{"City": "closed"}],
    )


@pytest.fixture(scope="module")
def flat(tmp_path_factory):
    excluded = [{"start": "2024-02-01"}]
    folder = tmp_path_factory.mktemp("flat")
    return run_project(folder, keyed_table(USUAL), **QUICK, exclude_periods=excluded)


def copy_of(agent, folder):
    shutil.copytree(agent.settings.path, folder, dirs_exist_ok=True)
    return replace(agent, settings=agent.settings.model_copy(update={"path": str(folder)}))


def rows_of(agent, table, version=1):
    rows = table_of(agent, table).query("agent_version == @version").drop(columns="agent_version")
    order = [column for column in ("combo", "date", *SPAN) if column in rows]
    return rows.sort_values(order).reset_index(drop=True)


def plan(*rows):
    return pd.DataFrame(rows, columns=["node", "date", "value", "percent"]).assign(reason="deal")


def test_every_level_adds_up_and_has_ordered_bounds_above_zero(awkward):
    nodes = rows_of(awkward, "reconciled_forecasts")
    counts = nodes.groupby("level")["combo"].nunique().to_dict()
    assert counts == {"Total": 1, "Region": 4, "Region / City": 10}
    assert_adds_up(nodes, KEYS)
    assert (np.diff(nodes[BOUNDS], prepend=0) >= 0).all()
    assert not np.allclose(nodes["forecast"], nodes["base_forecast"])


def test_the_current_forecast_is_the_reconciled_bottom_level(awkward):
    current = rows_of(awkward, "current_forecast")
    leaves = rows_of(awkward, "reconciled_forecasts").query("is_leaf").reset_index()
    pd.testing.assert_frame_equal(current, leaves[current.columns])


def test_zero_constant_and_discontinued_leaves_are_left_alone(awkward):
    forecasts = rows_of(awkward, "current_forecast").set_index("City")["forecast"]
    for city, level in {"zero": 0, "constant": 7, "closed": 0}.items():
        np.testing.assert_allclose(forecasts[city], level)


def test_the_siblings_of_ended_leaves_keep_their_own_forecasts(awkward):
    east = rows_of(awkward, "reconciled_forecasts").query("Region == 'E' and is_leaf")
    np.testing.assert_allclose(east["forecast"], east["base_forecast"])


@pytest.mark.parametrize("table", ["reconciled_forecasts", "forecast_totals"])
def test_totals_name_the_leaves_that_they_leave_out(awkward, table):
    named = rows_of(awkward, table).query("leaves_left_out == 1")
    assert set(named["combo"]) == {"(all)--(all)", "E--(all)"}
    assert set(named["left_out"]) == {"E--skipped"}


def test_a_totals_interval_is_narrower_than_its_leaves_bounds_summed(awkward):
    north = rows_of(awkward, "reconciled_forecasts").query("Region == 'N'")
    widths = (north["hi_80"] - north["lo_80"]).groupby(north["is_leaf"]).sum()
    assert 0 < widths[False] < 0.95 * widths[True]


def test_totals_have_their_own_stored_choices_and_accuracy_per_level(awkward):
    assert (len(rows_of(awkward, "best_runs")), len(rows_of(awkward, "node_runs"))) == (11, 5)
    assert "N--(all)" in set(rows_of(awkward, "backtests")["combo"])
    accuracy = rows_of(awkward, "reconciliation_accuracy").query("is_chosen").set_index("level")
    assert accuracy["nodes"].to_dict() == {"Total": 1, "Region": 4, "Region / City": 11}
    assert accuracy.loc["Region", ["base_holdout_wmape", "holdout_wmape"]].between(0, 0.2).all()


@pytest.mark.parametrize("amount", ["actual", "forecast", "total", "last_year"])
def test_fiscal_totals_add_up_across_levels_and_quarters(awkward, amount):
    totals = rows_of(awkward, "forecast_totals")
    assert_adds_up(totals, KEYS, amount, by=SPAN)
    by_period = totals.groupby(["combo", "period"])[amount].sum().unstack()
    np.testing.assert_allclose(by_period["quarter"], by_period["year"])


def test_a_fiscal_total_counts_the_actuals_that_it_lacks(awkward):
    years = rows_of(awkward, "forecast_totals").query("period == 'year'").set_index("combo")
    assert years.loc[["N--a", "E--silent"], "missing_actuals"].tolist() == [0, 2]
    assert np.isnan(years.loc["E--skipped", "forecast"])


def test_a_fiscal_year_is_actuals_to_date_plus_forecast_against_all_of_last_year(flat):
    history, ahead = USUAL["N", "a"], rows_of(flat, "forecasts").query("City == 'a'")
    year = rows_of(flat, "forecast_totals").query("City == 'a' and period == 'year'").iloc[0]
    total, last_year = history[-6:].sum() + ahead["forecast"].sum(), history[-18:-6].sum()
    assert (year["fiscal_year"], year["is_complete"]) == (2025, True)
    expected = [total, last_year, total / last_year - 1]
    assert year[["total", "last_year", "change"]].tolist() == pytest.approx(expected)
    summed_bounds = (ahead["hi_80"] - ahead["forecast"]).sum()
    assert summed_bounds / 6 < year["hi_80"] - total < 0.95 * summed_bounds


def test_overrides_make_a_new_version_with_no_refit_and_leave_the_old_one(
    awkward, tmp_path, monkeypatch
):
    monkeypatch.delattr(Backtester, "__init__")
    agent = copy_of(awkward, tmp_path)
    overrides = plan(("N", "2025-02-01", 500, None), ("Total", "2025-02-01", None, 50))
    assert "2 applied" in combocast.reconcile_forecast(agent, overrides=overrides).text
    before, after = (rows_of(agent, "reconciled_forecasts", version) for version in (1, 2))
    pd.testing.assert_frame_equal(before, rows_of(awkward, "reconciled_forecasts"))
    np.testing.assert_allclose(after["model_forecast"], before["forecast"])
    assert_adds_up(after, KEYS)
    february = after.query("horizon == 2").set_index("combo")
    assert february.loc["N--(all)", "forecast"] == pytest.approx(500)
    total = february.loc["(all)--(all)"]
    rest = total["model_forecast"] - february.loc["N--(all)", "model_forecast"]
    assert total["forecast"] == pytest.approx(1.5 * rest + 500)
    assert total["lo_80"] < total["forecast"] < total["hi_80"]
    assert set(rows_of(agent, "overrides", 2)["reason"]) == {"deal"}
    assert set(table_of(agent, "current_forecast")["agent_version"]) == {2}
    assert len(combocast.get_best_agent_run(agent)) == len(AWKWARD)
    assert combocast.reconcile_forecast(agent, overrides=overrides[::-1]).agent_version == 2


def test_a_changed_method_makes_a_new_version_that_other_jobs_accept(awkward, tmp_path):
    agent = copy_of(awkward, tmp_path)
    agent = replace(agent, settings=agent.settings_for(reconciliation_method="bottom_up"))
    combocast.reconcile_forecast(agent)
    leaves = rows_of(agent, "reconciled_forecasts", 2).query("is_leaf")
    np.testing.assert_array_equal(leaves["forecast"], leaves["base_forecast"])
    assert rows_of(agent, "runs", 2)[["kind", "based_on"]].values.tolist() == [["reconcile", 1]]
    assert combocast.iterate_forecast(agent).agent_version == 2
    assert combocast.update_forecast(agent).agent_version == 2


def test_with_nothing_new_no_file_changes(awkward, tmp_path):
    agent, files = copy_of(awkward, tmp_path), files_of(tmp_path)
    assert "Nothing has changed" in combocast.reconcile_forecast(agent).text
    assert files_of(tmp_path) == files


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (
            pd.DataFrame({"node": ["a"], "date": "2025-01-01", "amount": -999}),
            r"(?s)cannot all hold.*'N--a' on 2025-01-01 -999 on ",
        ),
        (plan(("skipped", "2025-01-01", None, 5)), "(?s)were skipped.*'E--skipped'"),
    ],
    ids=["conflict", "skipped"],
)
def test_overrides_that_cannot_hold_are_named_and_no_file_changes(
    awkward, tmp_path, overrides, message
):
    agent, files = copy_of(awkward, tmp_path), files_of(tmp_path)
    with pytest.raises(UserError, match=message):
        combocast.reconcile_forecast(agent, overrides=overrides)
    assert files_of(tmp_path) == files


def test_without_a_hierarchy_an_override_moves_one_row_and_can_be_withdrawn(flat, tmp_path):
    agent = copy_of(flat, tmp_path)
    combocast.reconcile_forecast(agent, overrides=plan(("a", "2025-01-01", 500, None)))
    before, after = rows_of(agent, "forecasts"), rows_of(agent, "forecasts", 2)
    pd.testing.assert_frame_equal(after[1:], before[1:])
    shift = 500 - before.loc[0, "forecast"]
    np.testing.assert_allclose(after[BOUNDS][:1], before[BOUNDS][:1] + shift)
    assert after.loc[0, "model_forecast"] == before.loc[0, "forecast"]
    totals = [rows_of(agent, "forecast_totals", one).query("period == 'year'") for one in (1, 2)]
    assert totals[1]["total"].sum() - totals[0]["total"].sum() == pytest.approx(shift)
    combocast.reconcile_forecast(agent, overrides=plan())
    pd.testing.assert_frame_equal(rows_of(agent, "forecasts", 3), before)


def test_the_command_keeps_the_settings_that_the_forecasts_were_made_with(flat, tmp_path, capsys):
    agent = copy_of(flat, tmp_path)
    plan(("Total", "2025-06-01", 90, None)).to_csv(tmp_path / "plan.csv", index=False)
    settings = agent.settings.model_dump(mode="json", exclude_defaults=True)
    file = tmp_path / "settings.yaml"
    file.write_text(yaml.safe_dump({**settings, "overrides": "plan.csv", "forecast_horizon": 2}))
    assert main(["reconcile", str(file), "--set", "allow_hierarchical_forecast=true"]) == 2
    assert "combocast iterate" in capsys.readouterr().err
    assert main(["reconcile", str(file)]) == 0
    june = rows_of(agent, "current_forecast", 2).query("horizon == 6")
    assert june["forecast"].sum() == pytest.approx(90)


def test_reconciling_before_any_forecast_points_to_iterate(tmp_path):
    with pytest.raises(UserError, match="combocast iterate"):
        combocast.reconcile_forecast(agent_for(tmp_path, keyed_table(USUAL), **QUICK))


def test_weekly_negative_data_with_a_one_valued_key_and_an_overruled_change(tmp_path):
    keys = ["Firm", *KEYS]
    series = {("F", *leaf): values - 150 for leaf, values in USUAL.items()}
    rows = keyed_table(series, keys, end="2024-12-27", freq="W-FRI")
    rows.loc[rows["City"] == "c", "Date"] -= pd.Timedelta(days=2)
    overrides = plan(("a", "2025-01-03", 5, None), ("a", "2025-01-03", None, 10))
    overrides.to_csv(tmp_path / "plan.csv", index=False)
    agent = run_project(
        tmp_path,
        rows,
        **QUICK | {"combo_variables": keys},
        date_type="week",
        negative_forecast=True,
        allow_hierarchical_forecast=True,
        overrides=tmp_path / "plan.csv",
    )
    nodes = rows_of(agent, "reconciled_forecasts")
    assert set(nodes["level"]) == {"Total", "Firm / Region", "Firm / Region / City"}
    assert (nodes["model_forecast"] < 0).all()
    assert_adds_up(nodes, keys, by=["horizon"])
    assert set(rows_of(agent, "overrides")["status"]) == {"applied", "overruled"}
