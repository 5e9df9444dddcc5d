"""Nothing after a fold's origin may reach its forecast."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest

from combocast.core import tuning
from combocast.core.candidate import GUIDANCE, Candidate, Recipe
from combocast.core.series import Regressor
from combocast.core.task import Task
from combocast.evaluation.backtest import Backtester
from combocast.models.registry import LOCAL_MODELS
from support.combos import series_of

LENGTH, SEEN = 130, 100
TASK = Task(7, holiday_country="US", negative_forecast=True)
OPTIONS = [
    ("seasonal_periods", (5, 7)),
    ("missing", "zero"),
    ("missing", "carry"),
    ("clean_outliers", True),
    ("level_shift", True),
    ("box_cox", "log"),
    ("box_cox", "auto"),
    ("difference", True),
    ("regressors", ("known",)),
    ("regressors", ("unknown",)),
    ("regressors", ("category",)),
    ("holidays", True),
    ("lags", (1, 9)),
    ("rolling_windows", (3, 10)),
    ("multistep", "direct"),
    ("multistep", "stacked"),
    ("feature_selection", True),
    ("tune", True),
]
# One that steps prepare everything for, and the two kinds that take features themselves.
MODELS = ["ets", "regression", "elastic_net"]


@pytest.fixture(autouse=True)
def few_shocks(monkeypatch):
    """So that the spikes are left for a recipe."""
    monkeypatch.setattr(tuning, "SHOCK_SHARE", 0)


def history():
    """With a trait for each option to act on, and gaps that reach across the origin."""
    rng, time = np.random.default_rng(0), np.arange(LENGTH)
    known, unknown = rng.normal(size=(2, LENGTH))
    category = rng.integers(0, 3, LENGTH).astype(float)
    effects = 4 * known + 4 * np.roll(unknown, 2) + 6 * (np.roll(category, 1) == 2)
    seasons = 8 * np.sin(2 * np.pi * time / 7) + 5 * np.sin(2 * np.pi * time / 5)
    values = 100 + 80 * (time > 50) + seasons + effects + rng.normal(size=LENGTH)
    values[[12, 30, 41, 66, 75, 88]] += 150
    values[[20, 93, SEEN - 1]] = unknown[SEEN - 2 : SEEN] = np.nan
    return series_of(
        values,
        "day",
        known=Regressor(known, known=True),
        unknown=Regressor(unknown, known=False),
        category=Regressor(category, known=False, labels=("a", "b", "c")),
    )


def with_another_future(series):
    def altered(values, scale):
        return np.append(values[:SEEN], scale * np.random.default_rng(1).integers(0, 3, 30))

    regressors = {
        name: one if one.known else replace(one, values=altered(one.values, 1))
        for name, one in series.regressors.items()
    }
    return replace(series, values=altered(series.values, 900), regressors=regressors)


def folds(series, model, **options):
    """The forecast from the origin, and a later one."""
    origins = [series.start + SEEN - 1, series.end - TASK.horizon]
    backtest = Backtester(series, TASK).backtest(Candidate(model, Recipe(**options)), origins)
    return [backtest[origin].tolist() for origin in origins]


def test_every_option_and_choice_is_covered():
    for name in Recipe.model_fields.keys() - GUIDANCE:  # which has its own tests
        field = Recipe.model_fields[name]
        covered = {value for option, value in OPTIONS if option == name}
        choices = {one for one in get_args(field.annotation) if isinstance(one, str)}
        assert covered and choices - {field.default} <= covered, name
        assert any(name in LOCAL_MODELS[model].options for model in MODELS), name


@pytest.mark.parametrize(
    ("model", "option", "value"),
    [(model, *one) for model in MODELS for one in OPTIONS if one[0] in LOCAL_MODELS[model].options],
    ids=str,
)
def test_values_after_the_origin_leave_that_fold_unchanged(model, option, value):
    true = folds(history(), model, **{option: value})
    false = folds(with_another_future(history()), model, **{option: value})
    assert true[0] == false[0]
    assert true[1] != false[1], "the change was never seen"
    assert true != folds(history(), model), "the option had nothing to act on"
