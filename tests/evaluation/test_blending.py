import numpy as np
import pytest

from combocast.core.candidate import Candidate
from combocast.core.task import Task
from combocast.evaluation.backtest import Limits
from combocast.evaluation.blending import Evidence, anchor_of, blend, weigh
from support.combos import series_of

USUAL, OTHER = Candidate("usual"), Candidate("other")


def share_of_other(error, points=24, sides=(1.0, -1.0)):
    actual = np.full((1, points), 100.0)
    sides = np.resize(sides, points)
    evidence = Evidence(
        actual, {USUAL: 100 + 10 * sides[None], OTHER: 100 + error * sides[None]}, False
    )
    weights = weigh(anchor_of({USUAL: 1.0}, [OTHER], evidence), [OTHER], evidence)
    assert sum(weights.values()) == pytest.approx(1)
    return weights[OTHER]


def test_a_choice_gains_weight_with_its_lead_until_it_stands_alone():
    poor, equal, better, far_better = map(share_of_other, [50, 10, 8.5, 2])
    assert poor == pytest.approx(0.1)
    assert poor < equal < 0.5
    assert equal < better < far_better == 1


def test_the_same_lead_counts_for_less_on_fewer_points():
    assert share_of_other(8.5, points=2) < share_of_other(8.5, points=24)


def test_the_same_lead_counts_for_less_when_it_is_one_miss_repeated():
    assert share_of_other(7, sides=(1.0,)) < 0.5 < share_of_other(7)


def test_members_that_agree_blend_to_exactly_their_value():
    weights = {Candidate(str(n)): weight for n, weight in enumerate([0.1, 0.2, 0.7])}
    assert blend(weights, dict.fromkeys(weights, np.array([0.1, 1e15]))).tolist() == [0.1, 1e15]


def clamp(forecast, history, task):
    return Limits(history, task).clamp(forecast)


def test_a_runaway_is_reined_in_but_a_line_may_continue():
    history, task = series_of([10, 20, 30]), Task(24)
    line = 30 + 10 * np.arange(1.0, 25)
    assert clamp(line, history, task).tolist() == line.tolist()
    assert clamp(line**5, history, task).max() < 2 * line.max()


def test_what_rounding_leaves_of_a_zero_is_zero():
    dust, small = np.array([3.73e-15, 0.001]), series_of([3e-15, 0])
    assert clamp(dust, series_of([500, 0]), Task(2)).tolist() == [0, 0.001]
    assert clamp(dust[:1], small, Task(1)) == dust[0]


@pytest.mark.parametrize(("allowed", "expected"), [(False, 0), (True, -5)])
def test_negative_forecasts_need_permission(allowed, expected):
    task = Task(1, negative_forecast=allowed)
    assert clamp(np.array([-5.0]), series_of([10, 0]), task) == expected


@pytest.mark.parametrize("unit", [1e-6, 1, 1e12])
@pytest.mark.parametrize(
    ("metric", "best"), [("mape", "low"), ("mae", "median"), ("wmape", "median"), ("rmse", "mean")]
)
def test_each_metric_gives_most_weight_to_the_forecast_that_it_favours(metric, best, unit):
    levels = {"low": 1.0, "median": 10.0, "mean": 37.0}
    forecasts = {Candidate(name): np.full((1, 3), unit * levels[name]) for name in levels}
    evidence = Evidence(unit * np.array([[1.0, 10, 100]]), forecasts, False, metric)
    weights = weigh(dict.fromkeys(forecasts, 1.0), [], evidence)
    assert max(weights, key=weights.get) == Candidate(best)
