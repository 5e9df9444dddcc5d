"""What can change between two versions, beyond a new period."""

import json

import numpy as np
import pandas as pd
import pytest
import yaml

import combocast
from combocast.agent.refit import Refit
from combocast.cli import main
from combocast.workflows import lifecycle
from support.projects import (
    IN_PROCESS,
    agent_for,
    files_of,
    long_table,
    run_project,
    seasonal,
    table_of,
)
from support.updates import before, copy_of, current_version, rows_of, run_update

pytestmark = pytest.mark.slow

QUICK = {"models_to_run": ["theta"], "gate": "warn", **IN_PROCESS}
DATA = long_table({name: seasonal(seed=seed) for seed, name in enumerate("abcd")})


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    return run_project(tmp_path_factory.mktemp("searched"), before(DATA, 2), **QUICK)


@pytest.fixture(scope="module")
def updated(searched, tmp_path_factory):
    folder = copy_of(searched, tmp_path_factory.mktemp("updated"))
    return run_update(folder, before(DATA, 1), **QUICK)[0]


def test_the_same_data_again_is_nothing_to_do(searched, updated, tmp_path):
    for agent, months, more in ((searched, 2, {"allow_iterate_forecast": True}), (updated, 1, {})):
        folder = copy_of(agent, tmp_path / str(months))
        files = files_of(folder)
        again = agent_for(folder, before(DATA, months)[::-1], **QUICK, **more)
        assert "nothing was run" in str(combocast.update_forecast(again))
        assert files_of(folder) == files


def test_without_a_search_the_error_points_to_iterate(tmp_path):
    with pytest.raises(combocast.UserError, match="combocast iterate"):
        run_update(tmp_path, DATA, **QUICK)


@pytest.mark.parametrize(
    ("data", "settings", "message"),
    [
        (DATA.assign(shop="x"), {"combo_variables": ["id", "shop"]}, r"was \['id'\] and is"),
        (DATA, {"date_type": "quarter"}, "date_type was month and is quarter"),
        (before(DATA, 3), {}, "ends on 2024-09-01, but .* up to 2024-10-01"),
    ],
    ids=["keys", "date type", "an older file"],
)
def test_input_that_the_choices_do_not_suit_is_refused(searched, tmp_path, data, settings, message):
    with pytest.raises(combocast.UserError, match=f"{message}.*Version 1 is still current"):
        run_update(copy_of(searched, tmp_path), data, **QUICK, **settings)


def test_a_file_with_only_the_recent_rows_is_warned_of(searched, tmp_path, caplog):
    run_update(copy_of(searched, tmp_path), DATA[DATA["Date"] >= "2024"], **QUICK)
    assert "48 values, where version 1 had 184" in caplog.text


def test_a_restatement_alone_is_a_new_version_with_nothing_to_score(searched, tmp_path):
    data = before(DATA, 2).assign(value=lambda rows: rows["value"] * 1000)
    agent, summary = run_update(copy_of(searched, tmp_path), data, **QUICK)
    assert summary["Restated"] == "a; b; c; d"
    assert "As issued" not in summary
    for table, column, scale in (("forecasts", "hi_80", 1000), ("best_runs", "holdout_wmape", 1)):
        was, now = (rows_of(agent, table, version)[column] for version in (1, 2))
        np.testing.assert_allclose(now, was * scale, rtol=0.01)


def test_vanished_ended_and_new_series_are_named_and_no_score_is_lost(updated, tmp_path):
    kept = DATA[(DATA["id"] != "a") & ((DATA["id"] != "b") | (DATA["Date"] < "2024-12"))]
    data = pd.concat([kept, long_table({"old": seasonal(seed=9), "young": [7.0]})])
    agent, summary = run_update(copy_of(updated, tmp_path), data, **QUICK)
    assert (summary["Vanished"], summary["Ended"], summary["New"]) == ("a", "b", "old; young")
    assert set(rows_of(agent, "forecasts", 3).index) == {"b", "c", "d", "old", "young"}
    assert rows_of(agent, "forecast_accuracy", 1).loc[["a"], "horizon"].tolist() == [1]
    origins = rows_of(agent, "backtests", 3).groupby("combo")["origin"].agg(frozenset)
    assert origins["old"] == origins["c"]


def test_a_young_series_takes_up_the_default_models_as_it_grows(updated, tmp_path):
    data = pd.concat([DATA, long_table({"young": [7.0, 9.0, 8.0, 9.0, 7.0, 8.0]}, "2025-03-01")])
    folder = copy_of(updated, tmp_path)
    run_update(folder, data, hist_end_date="2024-12-01", **QUICK)
    agent, _ = run_update(folder, data, **QUICK)
    models = table_of(agent, "best_runs").query("combo == 'young'").sort_values("agent_version")
    assert models["best_model"].tolist()[0] != "theta" == models["best_model"].tolist()[1]
    assert rows_of(agent, "update_checks", 4).loc["young", "action"] == "defaults"


def test_without_a_regressor_that_it_relied_on_a_series_is_backtested_again(tmp_path):
    price = np.random.default_rng(1).uniform(0, 10, 54)
    rows = long_table({"a": np.r_[seasonal(noise=1) + 20 * price[:48], [np.nan] * 6]}, "2025-06-01")
    rows["price"] = price
    earlier = {"hist_end_date": "2024-11-01", "external_regressors": ["price"]}
    first = combocast.get_best_agent_run(run_project(tmp_path, rows, **earlier))
    assert json.loads(first["regressors_kept"][0]) == ["price"]
    agent, _ = run_update(tmp_path, rows, gate="off")
    best = combocast.get_best_agent_run(agent).iloc[0]
    assert "The future of price is no longer given" in best["reason"]
    assert json.loads(best["regressors_kept"]) == []
    assert best["holdout_wmape"] > 3 * first["holdout_wmape"][0]
    assert best["weighted_mape"] > 10 * first["weighted_mape"][0]


def test_the_summary_names_the_forecast_that_moved_most(updated, tmp_path):
    data = DATA.copy()
    data.loc[(data["id"] == "c") & (data["Date"] >= "2024-01"), "value"] *= 2
    agent, summary = run_update(copy_of(updated, tmp_path), data, **QUICK)
    was, now = (rows_of(agent, "forecasts", version).loc["c", "forecast"] for version in (2, 3))
    assert summary["Moved most"].startswith(f"c {now.iloc[:-1].sum() - was.iloc[1:].sum():+,.0f} (")


def test_after_a_crash_a_rerun_repeats_only_the_unfinished_cohort_and_ends_the_same(
    searched, updated, tmp_path, monkeypatch
):
    fitted, refit = [], Refit.__call__

    def crash_at_the_third(self, case):
        fitted.append(case.combo.name)
        if len(fitted) == 3:
            raise KeyboardInterrupt
        return refit(self, case)

    def crash(*_):
        raise KeyboardInterrupt

    agent = agent_for(copy_of(searched, tmp_path), before(DATA, 1), **QUICK)
    monkeypatch.setattr(Refit, "__call__", crash_at_the_third)
    with monkeypatch.context() as unfinished:
        unfinished.setattr(lifecycle, "make_current", crash)
        for _ in ("while fitting", "while publishing"):
            with pytest.raises(KeyboardInterrupt):
                combocast.update_forecast(agent)
            assert current_version(agent) == 1
    assert combocast.update_forecast(agent).agent_version == 2
    assert len(fitted) == 3 + 4
    for table, version in (("forecasts", 2), ("update_checks", 2), ("forecast_accuracy", 1)):
        pd.testing.assert_frame_equal(*(rows_of(one, table, version) for one in (agent, updated)))


def test_totals_add_up_again_and_overrides_are_scored_beside_the_model(tmp_path):
    data = DATA.assign(region=DATA["id"].map({"a": "N", "b": "N", "c": "S", "d": "S"}))
    settings = {"combo_variables": ["region", "id"], "allow_hierarchical_forecast": True, **QUICK}
    agent = run_project(tmp_path, before(data, 1), **settings)
    planned = {"region": "N", "id": "a", "date": "2024-12-01", "value": 500, "reason": "A deal"}
    combocast.reconcile_forecast(agent, overrides=pd.DataFrame([planned]))
    agent, summary = run_update(tmp_path, data, **settings)
    by_level = rows_of(agent, "reconciled_forecasts", 3).groupby(["date", "level"])["forecast"]
    sums = by_level.sum().unstack().to_numpy()
    np.testing.assert_allclose(sums, sums[:, [0, 0, 0]])
    assert rows_of(agent, "forecast_accuracy", 1)["is_superseded"].all()
    scored = rows_of(agent, "forecast_accuracy", 2).loc["N--a"]
    assert scored["error"] == pytest.approx(500 - scored["actual"])
    assert abs(scored["model_error"]) < 20
    assert "without overrides" in summary["As issued"]
    assert "(4 forecasts scored)" in summary["As issued"]


def test_absent_rows_that_mean_zero_are_scored_and_end_no_series(tmp_path):
    run_project(tmp_path, before(DATA, 1), absent_rows="zero", **QUICK)
    agent, summary = run_update(tmp_path, DATA[:-1], absent_rows="zero", **QUICK)
    assert rows_of(agent, "forecast_accuracy", 1).loc["d", "actual"] == 0
    assert "Ended" not in summary


def test_the_command_updates_and_logs_the_issued_accuracy_to_mlflow(searched, tmp_path, capsys):
    from mlflow import MlflowClient

    DATA.to_csv(tmp_path / "history.csv", index=False)
    settings = searched.settings.model_dump(mode="json", exclude_defaults=True, exclude={"mlflow"})
    settings |= {"path": str(copy_of(searched, tmp_path / "out")), "input_data": "history.csv"}
    (tmp_path / "settings.yaml").write_text(yaml.safe_dump(settings))
    assert main(["update", str(tmp_path / "settings.yaml")]) == 0
    assert "Version 2 of test is complete" in capsys.readouterr().out
    agent = agent_for(tmp_path / "out", DATA)
    scored = table_of(agent, "forecast_accuracy")
    (run_id,) = table_of(agent, "runs")["mlflow_run_id"].dropna()
    metrics = MlflowClient(f"sqlite:///{tmp_path}/out/mlflow.db").get_run(run_id).data.metrics
    volume = scored["actual"].sum()
    assert metrics["issued_wmape"] == pytest.approx(scored["error"].abs().sum() / volume)
    assert metrics["issued_bias"] == pytest.approx(scored["error"].sum() / volume)
    assert metrics["issued_coverage_80"] == pytest.approx(scored["within_80"].mean())
