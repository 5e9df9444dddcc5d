"""What holds for any model of a panel, in whole jobs."""

import json

import numpy as np
import pandas as pd
import pytest

from combocast.models.protocols import BuiltInModel, Prediction, parameters
from combocast.models.registry import PANEL_MODELS
from support.projects import IN_PROCESS, long_table, run_project, seasonal
from support.updates import before, copy_of, rows_of, run_update

DATA = long_table({f"s{n}": seasonal(seed=n, level=100 + 10 * n) for n in range(6)})
FOUR = DATA[~DATA["id"].isin(["s4", "s5"])]
UNGATED = {"gate": "off", **IN_PROCESS}  # series come and go here on purpose
BLEND = {"models_to_run": ["global_lightgbm", "snaive", "drift"], "effort": "fast", **UNGATED}


def panel_mean(combos, task, recipe):
    lasts = pd.Series([combo.series.values[-1] for combo in combos])
    means = lasts.groupby([combo.series.end for combo in combos]).transform("mean")
    return [Prediction(np.full(task.horizon, mean), summary=parameters("Mean")) for mean in means]


def weights_of(agent, version):
    members = rows_of(agent, "best_runs", version)["members"].map(json.loads)
    return members.map(lambda blend: {one["model"]: one["weight"] for one in blend})


def test_a_new_panel_model_needs_a_function_and_a_line_in_the_registry(tmp_path, monkeypatch):
    model = BuiltInModel("panel_mean", panel_mean, is_trained=True)
    monkeypatch.setitem(PANEL_MODELS, "panel_mean", model)
    settings = {"models_to_run": ["panel_mean"], **UNGATED}
    means = DATA.groupby(DATA["Date"].dt.date)["value"].mean()
    first_five = before(DATA, 1).query("id != 's5'")

    agent = run_project(tmp_path, first_five, **settings)
    last = first_five.groupby("Date")["value"].mean().iloc[-1]
    assert rows_of(agent, "forecasts", 1)["forecast"].tolist() == pytest.approx([last] * 30)
    assert "Mean" in set(rows_of(agent, "model_summaries", 1)["text"])

    agent, _ = run_update(tmp_path, DATA, **settings)
    assert set(rows_of(agent, "best_runs", 2)["status"]) == {"ok"}
    forecasts = rows_of(agent, "forecasts", 2)["forecast"]
    assert forecasts.tolist() == pytest.approx([means.iloc[-1]] * 36)
    newcomer = rows_of(agent, "backtests", 2).query("candidate == 'panel_mean'").loc["s5"]
    assert newcomer["origin"].nunique() > 2
    expected = means[newcomer["origin"]].tolist()  # but for any effects that a fold takes out
    assert newcomer["forecast"].tolist() == pytest.approx(expected, rel=0.015)


@pytest.fixture(scope="module")
def six(tmp_path_factory):
    return run_project(tmp_path_factory.mktemp("six"), before(DATA, 1), **BLEND)


def test_a_blend_goes_on_without_a_member_for_which_the_panel_has_become_too_small(six, tmp_path):
    agent, _ = run_update(copy_of(six, tmp_path), FOUR, **BLEND)
    runs = rows_of(agent, "best_runs", 2)
    assert runs["status"].tolist() == ["ok"] * 4
    assert runs["reason"].str.contains("too small for global_lightgbm").all()
    for combo, now in weights_of(agent, 2).items():
        was = weights_of(agent, 1)[combo]
        rest = 1 - was.pop("global_lightgbm")
        assert now == pytest.approx({model: weight / rest for model, weight in was.items()})


def test_turning_a_panel_member_off_is_still_a_fallback(six, tmp_path):
    agent, _ = run_update(copy_of(six, tmp_path), DATA, **BLEND, run_global_models=False)
    runs = rows_of(agent, "best_runs", 2)
    assert set(runs["status"]) == {"fallback"}
    assert runs["reason"].str.contains("global_lightgbm is turned off").all()
