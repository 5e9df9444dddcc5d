import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import combocast
from combocast.agent.refit_plan import plan_refit
from combocast.core.series import Combo
from combocast.core.task import Task
from combocast.models.needs import Needs
from combocast.models.registry import ALIASES, LOCAL_MODELS, allowed_models
from support.combos import member_names, outcome_of, series_of
from support.models import facts, fitted, require_model
from support.projects import agent_for, long_table, run_project, seasonal
from support.spark import REPOSITORY

# All of finnts 0.6 but its foundation models, which are tested with the others of their kind.
CLASSES = {
    "arima": r"ARIMA\([^+]*",
    "arimax": r"ARIMA\([^+]*",
    "arima-boost": r"ARIMA\(.* \+ LGBMRegressor",
    "ets": r"ETS\(.*",
    "theta": "DynamicOptimizedTheta",
    "croston": "CrostonClassic",
    "meanf": "WindowAverage",
    "snaive": "SeasonalNaive",
    "stlm-arima": r"MSTL.* \+ ARIMA",
    "stlm-ets": r"MSTL.* \+ ETS",
    "tbats": "TBATS.*",
    "nnetar": r"BaggingRegressor\(MLPRegressor\)",
    "nnetar-xregs": r"BaggingRegressor\(MLPRegressor\)",
    "prophet": "Prophet",
    "prophet-xregs": "Prophet",
    "prophet-boost": r"Prophet \+ LGBMRegressor",
    "xgboost": "XGBRegressor",
    "glmnet": "ElasticNet",
    "cubist": "LGBMRegressor",
    "svm-poly": "SVR",
    "svm-rbf": "SVR",
    "mars": r".*SplineTransformer \+ ElasticNet",
}


def test_every_name_runs_a_model_of_its_family_on_a_real_series(shared_data, tmp_path):
    for name in CLASSES:
        require_model(ALIASES.get(name, name))
    history = pd.read_csv(shared_data / "m4_quarterly.csv", nrows=24)
    quick = {"date_type": "quarter", "forecast_horizon": 2, "back_test_scenarios": 1, "max_iter": 0}
    agent = run_project(tmp_path, history, models_to_run=list(CLASSES), **quick)

    summaries = combocast.get_summarized_models(agent)
    classes = summaries[summaries.name == "class"].set_index("model").text
    for name, family in CLASSES.items():
        assert classes[[ALIASES.get(name, name)]].str.fullmatch(family).all(), name
    assert summaries.query("name == 'linear_tree'").model.tolist() == ["cubist"]
    assert summaries.query("name == 'degree'").model.tolist() == ["svm-poly"]


def test_finnts_names_can_leave_models_out(tmp_path):
    task = agent_for(tmp_path, None, models_not_to_run=["glmnet", "prophet"]).settings.task
    assert set(allowed_models(Task(6))) - set(allowed_models(task)) == {"elastic_net"}


def test_arima_searches_its_orders_and_so_follows_a_cycle():
    shocks = np.random.default_rng(0).normal(0, 1, 60)
    cycle = lfilter([1], [1, -1.2, 0.95], np.append(shocks, np.zeros(6)))
    result = fitted("arima", series_of(100 + cycle[:60], "year"))
    assert facts(result, "parameter")["class"].startswith("ARIMA(2,0,")
    assert np.abs(result.forecast - 100 - cycle[60:]).mean() < 0.5 * np.abs(cycle[60:]).mean()


def test_a_blend_without_the_network_has_the_airline_model_and_searches_no_orders():
    outcome = outcome_of(series_of(seasonal()), max_iter=0, models_not_to_run=("combonet",))
    assert member_names(outcome) == ["airline", "ces", "ets", "theta"]


def test_leaving_out_arima_leaves_out_any_orders():
    left = allowed_models(Task(6, models_not_to_run=("arima",)))
    assert set(allowed_models(Task(6))) - set(left) == {"airline", "auto_arima"}


@pytest.mark.parametrize(
    ("settings", "plan"),
    [
        ({"models_to_run": ("arima",)}, "reuse"),
        ({"models_to_run": ("arima",), "models_not_to_run": ("airline",)}, "default"),
        ({"models_not_to_run": ("arima",)}, "default"),
        ({"models_to_run": ("ets",)}, "default"),
    ],
)
def test_a_stored_airline_model_is_kept_where_arima_is_allowed(settings, plan):
    series = series_of(seasonal())
    stored = outcome_of(series, models_to_run=("airline",), max_iter=0)
    combo, origins = Combo("a", ("a",), series), list(stored.folds.origins)
    assert plan_refit(combo, series, stored, origins, Task(6, **settings)).plan == plan


def test_nothing_that_needs_an_extra_is_offered_unless_it_is_named():
    assert all(LOCAL_MODELS[name].needs == Needs() for name in allowed_models(Task(6)))
    assert "ensemble" not in allowed_models(Task(6))
    assert "prophet" in allowed_models(Task(6, extra_models=("prophet",)))


@pytest.mark.parametrize("setting", ["models_to_run", "extra_models"])
def test_naming_a_model_that_lacks_something_says_what_and_writes_nothing(
    tmp_path, monkeypatch, setting
):
    needs = Needs("prophet", ("absent_package",), ("ABSENT_KEY",))
    monkeypatch.setitem(LOCAL_MODELS, "prophet", replace(LOCAL_MODELS["prophet"], needs=needs))
    remedy = r'pip install "combocast\[prophet\]", and set ABSENT_KEY'
    with pytest.raises(combocast.UserError, match=remedy):
        run_project(tmp_path, long_table({"a": seasonal()}), **{setting: ["prophet-xregs"]})
    assert not list(tmp_path.rglob("_delta_log"))


def test_checking_the_settings_imports_no_extra():
    program = (
        "import sys; from combocast.models.registry import require_named;"
        "from combocast.models.registry import LOCAL_MODELS;"
        "[model.needs.unmet() for model in LOCAL_MODELS.values()];"
        "print({'prophet', 'xgboost', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_every_name_is_in_the_docs():
    docs = (REPOSITORY / "docs/models.md").read_text()
    assert [name for name in [*LOCAL_MODELS, *ALIASES] if f"`{name}`" not in docs] == []


def test_the_ensemble_weighs_its_members_by_their_forecasts():
    pattern = [50, 90, 20, 70] * 6 + [80, 10, 95, 30] * 4  # a new season, which repeats
    result = fitted("ensemble", series_of(pattern, "quarter"), 4)
    weights = facts(result, "coefficient")
    assert min(weights.values()) >= 0
    assert sum(weights.values()) == pytest.approx(1)
    assert weights["snaive"] + weights["airline"] > 0.9
    assert result.forecast == pytest.approx([80, 10, 95, 30], abs=3)
