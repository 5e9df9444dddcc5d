"""Many histories fitted at once."""

import subprocess
import sys

import numpy as np
import pytest
from scipy.signal import lfilter
from statsforecast import models

from combocast.core.candidate import Candidate, Recipe
from combocast.core.errors import ModelError
from combocast.core.rows import decayed_sums
from combocast.core.task import Task
from combocast.models.batch import Batched
from combocast.models.fitting import fit_all
from combocast.models.patterns.exact import continued, continued_all
from combocast.models.registry import LOCAL_MODELS, USUAL_MODELS
from support.cohorts import mixed_histories
from support.combos import series_of
from support.projects import seasonal

TASK = Task(6)
BATCHED = [name for name in USUAL_MODELS if isinstance(LOCAL_MODELS[name].forecaster, Batched)]
RECIPES = [
    Recipe(box_cox="auto", missing="carry"),
    Recipe(clean_outliers=True, level_shift=True),
    Recipe(difference=True, seasonal_periods=(5, 12)),
    Recipe(regressors=("price",)),
]


def assert_as_if_alone(candidate, histories):
    together = fit_all(candidate, histories, TASK, summarise=True)
    for history, found in zip(histories, together, strict=True):
        (alone,) = fit_all(candidate, [history], TASK, summarise=True)
        if isinstance(alone, ModelError):
            assert str(found) == str(alone)
            continue
        assert found.forecast == pytest.approx(alone.forecast, rel=1e-7)
        for fact, expected in zip(found.summary, alone.summary, strict=True):
            assert vars(fact) == pytest.approx(vars(expected))
    assert any(not isinstance(found, ModelError) for found in together)


@pytest.mark.parametrize(("seed", "date_type"), enumerate(["month", "quarter", "year", "day"]))
@pytest.mark.parametrize(
    "candidate",
    [*map(Candidate, [*BATCHED, "regression"]), *(Candidate("theta", one) for one in RECIPES)],
    ids=lambda candidate: candidate.name,
)
def test_a_fit_does_not_depend_on_its_companions(candidate, seed, date_type):
    assert_as_if_alone(candidate, mixed_histories(seed, date_type))


@pytest.mark.parametrize("model", ["ensemble", "ces"])
def test_nor_does_that_of_a_slower_model(model):
    peak = 900 * (np.arange(40) % 12 == 3)
    shapes = [seasonal(40, 1), seasonal(40, 2) + peak, np.arange(40)]
    assert_as_if_alone(Candidate(model), [series_of(values) for values in shapes])


def test_each_error_stays_with_its_own_history():
    shapes = [[1, 5, 2], [7, 7, 7], [], [np.nan] * 3, seasonal(30)]
    short, flat, empty, unseen, plain = fit_all(
        Candidate("theta"), [series_of(values) for values in shapes], TASK
    )
    assert "needs 4 periods" in str(short)
    assert str(empty) == str(unseen) == "the history has no observed value"
    assert flat.forecast.tolist() == [7] * 6
    assert (len(plain.forecast), plain.summary) == (6, ())


def test_more_histories_than_one_stack_holds_keep_their_order():
    histories = [series_of(np.full(200 + level % 2, level)) for level in range(400)]
    fits = fit_all(Candidate("naive"), histories, TASK)
    assert [found.forecast[0] for found in fits] == list(range(400))


@pytest.mark.parametrize(
    ("model", "reference", "tolerance"),
    [
        ("naive", models.Naive(), 1e-9),
        ("snaive", models.SeasonalNaive(12), 1e-9),
        ("drift", models.RandomWalkWithDrift(), 1e-9),
        ("mean", models.WindowAverage(12), 1e-9),
        ("croston", models.CrostonClassic(), 1e-9),
        ("sba", models.CrostonSBA(), 1e-9),
        ("tsb", models.TSB(0.2, 0.2), 1e-9),
        # It searches between the smoothing rates of which we try every hundredth.
        ("adida", models.ADIDA(), 0.03),
        ("imapa", models.IMAPA(), 0.03),
    ],
)
def test_the_baselines_agree_with_statsforecast(model, reference, tolerance):
    demand = 1.0 * np.random.default_rng(0).poisson(np.linspace(0.32, 3, 20)[:, None], (20, 50))
    demand[:, 0] = 1  # or the zeros before it might pass for the time before a launch
    fits = fit_all(Candidate(model), [series_of(values) for values in demand], TASK)
    for values, found in zip(demand, fits, strict=True):
        assert found.forecast == pytest.approx(reference.forecast(values, 6)["mean"], rel=tolerance)


@pytest.mark.parametrize("length", [1, 24, 25, 600, 1500])
def test_decayed_sums_agree_with_scipy(length):
    values, decays = np.random.default_rng(0).normal(size=(3, length)), (0.0, 0.01, 0.6, 0.99)
    expected = np.array([lfilter([1], [1, -decay], values) for decay in decays])
    assert decayed_sums(values, decays) == pytest.approx(expected, abs=1e-10)


def test_screening_for_exact_patterns_misses_none():
    cycle = np.resize([3.0, 9, 4, 1], 30)
    gapped = np.where(np.isin(range(30), [5, 28, 29]), np.nan, cycle)
    histories = [cycle, gapped, *(one.values for one in mixed_histories(0, "quarter"))]
    histories = [values for values in histories if np.isfinite(values).any()]
    found = [one and one.values.tolist() for one in continued_all(histories, 4, 3)]
    alone = [continued(values, 4, 3) for values in histories]
    assert found == [one and one.values.tolist() for one in alone]
    assert found[0] == found[1] == [4, 1, 3]


def test_the_usual_models_and_exploring_need_no_slow_import():
    code = """
import sys
import numpy as np
from combocast.core.calendar import Calendar
from combocast.core.candidate import Candidate
from combocast.core.series import Series
from combocast.core.task import Task
from combocast.diagnostics import explore
from combocast.models.fitting import fit

series = Series(Calendar("month"), 0, np.random.default_rng(0).random(40))
for model in ("theta", "snaive", "imapa", "sba", "mean", "regression", "seasonal_profile"):
    fit(Candidate(model), series, Task(6), 6)
assert explore(series, Task(6)).stationarity
slow = {"scipy.signal", "scipy.stats", "scipy.ndimage", "statsforecast", "statsmodels"}
print(slow & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
