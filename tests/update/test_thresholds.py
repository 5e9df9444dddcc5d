"""Each threshold from both sides. The naive model makes every error plain to see."""

import pandas as pd
import pytest

import combocast
from combocast.agent import refit
from support.projects import IN_PROCESS, agent_for, files_of, long_table, run_project, table_of
from support.scripted_llm import ScriptedLlm, call
from support.updates import NAIVE, copy_of, current_version, rows_of, run_update

pytestmark = pytest.mark.slow

# Four folds of one period, each with an error of 20, give a WMAPE of 80 / 400. A new value x
# makes that (170 - x) / (310 + x), which is 20% worse at:
ON_THE_LINE = 95.6 / 1.24
STEADY, WORSE = 90.0, 76.0
SETTINGS = {**NAIVE, "forecast_horizon": 1, "back_test_scenarios": 3, "gate": "off"}
HISTORY = [90.0, 110.0] * 12


def names(count, prefix="s"):
    return [f"{prefix}{number:02}" for number in range(count)]


def next_month(values, new=0):
    series = dict(zip(names(len(values)), ([*HISTORY, one] for one in values), strict=True))
    return long_table(series | {name: [5.0] for name in names(new, "new")}, "2025-01-01")


def searched(folders, count):
    data = long_table(dict.fromkeys(names(count), HISTORY))
    return run_project(folders.mktemp("searched"), data, **SETTINGS)


@pytest.fixture(scope="module")
def ten(tmp_path_factory):
    return searched(tmp_path_factory, 10)


@pytest.fixture(scope="module")
def sixty(tmp_path_factory):
    return searched(tmp_path_factory, 60)


@pytest.mark.parametrize(
    ("settings", "degraded"),
    [
        ({}, [False, False, False, True]),
        ({"degradation_threshold": 0.1}, [False, True, True, True]),
    ],
)
def test_a_series_is_degraded_only_past_the_threshold(ten, tmp_path, settings, degraded):
    data = next_month([STEADY, ON_THE_LINE + 0.01, ON_THE_LINE, ON_THE_LINE - 0.01])
    agent, _ = run_update(copy_of(ten, tmp_path), data, **SETTINGS, **settings)
    assert rows_of(agent, "update_checks", 2)["is_degraded"].tolist()[:4] == degraded


@pytest.mark.parametrize(
    ("worse", "settings", "warns", "searches"),
    [
        (5, {}, True, False),
        (4, {"allow_iterate_forecast": True}, False, False),
        (5, {"allow_iterate_forecast": True}, False, True),
        (5, {"allow_iterate_forecast": True, "max_degraded_share": 0.5}, False, False),
    ],
)
def test_over_forty_percent_degraded_searches_if_allowed_and_otherwise_warns(
    ten, tmp_path, caplog, worse, settings, warns, searches
):
    data = next_month([WORSE] * worse + [STEADY] * (10 - worse))
    agent, summary = run_update(copy_of(ten, tmp_path), data, **SETTINGS, **settings)
    assert summary["Degraded"].startswith(f"{worse} of 10 combos")
    assert ("Accuracy has degraded" in caplog.text) == warns
    assert ("searched again" in summary["Degraded"]) == searches
    assert rows_of(agent, "update_checks", 2)["searched_again"].tolist() == [searches] * 10


def test_only_a_new_search_calls_the_llm_even_when_allowed_after_the_warning(ten, tmp_path):
    data, folder = next_month([WORSE] * 10), copy_of(ten, tmp_path)
    with ScriptedLlm(lambda _: call("commit", names=["naive"], rationale="Still.")) as server:
        settings = SETTINGS | {"llm": server.settings(max_retries=0), "max_iter": 1}
        settings["llm_revisions"] = False
        agent, _ = run_update(folder, data, **settings)
        assert not server.requests
        assert not server.checks
        combocast.update_forecast(agent, allow_iterate_forecast=True)
        assert len(server.requests) == 10
    assert rows_of(agent, "best_runs", 3)["rationale"].eq("Still.").all()
    run_update(folder, data.assign(value=data["value"] + 1), **settings)
    tokens = table_of(agent, "runs").sort_values("agent_version")["tokens"]
    assert tokens.tolist() == [0, 0, 1100, 0]


@pytest.mark.parametrize(("project", "existing", "most"), [("ten", 10, 10), ("sixty", 60, 12)])
def test_new_series_are_limited_to_ten_or_a_fifth(request, tmp_path, project, existing, most):
    folder = copy_of(request.getfixturevalue(project), tmp_path)
    untouched = files_of(folder)
    with pytest.raises(combocast.UserError, match=rf"{most + 1} series are new.*combocast iterate"):
        run_update(folder, next_month([STEADY] * existing, most + 1), **SETTINGS)
    assert files_of(folder) == untouched
    agent, _ = run_update(folder, next_month([STEADY] * existing, most), **SETTINGS)
    assert rows_of(agent, "update_checks", 2)["action"].eq("new").sum() == most
    assert rows_of(agent, "forecasts", 2).loc[names(most, "new"), "forecast"].eq(5).all()


@pytest.mark.parametrize(
    ("limits", "most"),
    [
        ({}, 12),
        ({"max_default_share": 0.1, "max_default_series": 8}, 8),
    ],
)
def test_failed_series_are_limited_likewise(sixty, tmp_path, monkeypatch, limits, most):
    def failing(count):
        data = next_month([666.0] * count + [STEADY] * (60 - count))
        return agent_for(tmp_path, data, **SETTINGS, **limits, **IN_PROCESS)

    def refitted(backtester, stored, real=refit._refitted):
        if backtester.series.values[-1] == 666:
            raise refit.ModelError("it diverged")
        return real(backtester, stored)

    monkeypatch.setattr(refit, "_refitted", refitted)
    copy_of(sixty, tmp_path)
    agent = failing(most + 1)
    message = rf"{most + 1} series could not be refitted.*s00.*it diverged.*combocast iterate"
    with pytest.raises(combocast.UserError, match=message):
        combocast.update_forecast(agent)
    assert current_version(agent) == 1
    combocast.update_forecast(failing(most))
    assert combocast.get_best_agent_run(agent)["status"].eq("fallback").sum() == most


@pytest.mark.parametrize(("outside", "warns"), [(4, False), (5, True)])
def test_actuals_outside_the_interval_are_flagged_and_many_are_a_shock(
    ten, tmp_path, caplog, outside, warns
):
    limits = rows_of(ten, "forecasts", 1)["hi_95"]
    values = limits + pd.Series([0.01] * outside + [-0.01] * (10 - outside), limits.index)
    agent, summary = run_update(copy_of(ten, tmp_path), next_month(values), **SETTINGS)
    flags = rows_of(agent, "forecast_accuracy", 1)["within_95"]
    assert flags.tolist() == [False] * outside + [True] * (10 - outside)
    assert summary["Outside 95%"].startswith(f"{outside} of 10 new actuals")
    assert ("too many for chance" in caplog.text) == warns
