import numpy as np
import pytest

from combocast.core.task import Task
from combocast.evaluation.folds import origin_grid, plan_folds
from support.combos import END, series_of


def offsets(length, **task):
    folds = plan_folds(series_of(np.ones(length)), Task(6, **task))
    return [END - origin for origin in folds.search], folds.holdout and END - folds.holdout


@pytest.mark.parametrize(
    ("length", "search", "holdout"),
    [
        (60, [15, 12, 9], 6),
        (26, [12, 9], 6),
        (25, [9, 6], 3),
        (22, [6, 3], None),
        (17, [3], None),
        (16, [], None),
    ],
)
def test_as_history_shrinks_the_holdout_is_shortened_then_dropped(length, search, holdout):
    assert offsets(length) == (search, holdout)


def test_the_user_sets_the_number_and_spacing_of_folds():
    assert offsets(60, back_test_scenarios=4, back_test_spacing=1) == ([10, 9, 8, 7], 6)


def test_a_long_horizon_needs_fewer_folds():
    series = series_of(np.ones(200))
    assert [len(plan_folds(series, Task(steps)).search) for steps in (3, 23, 24)] == [6, 3, 2]


def test_a_window_with_nothing_observed_is_no_fold():
    folds = plan_folds(series_of([*np.ones(50), *[np.nan] * 9]), Task(6))
    assert (folds.search, folds.holdout) == ((END - 15, END - 12), None)


@pytest.mark.parametrize("horizon", [1, 2, 5, 12])
def test_every_length_uses_origins_that_the_panel_shares(horizon):
    task = Task(horizon)
    used = {o for n in range(1, 80) for o in plan_folds(series_of(np.ones(n)), task).origins}
    assert used == set(origin_grid(END, task))


@pytest.mark.parametrize(
    ("holdout", "search", "unseen"),
    [
        (0, [9, 6, 3], []),
        (2, [11, 8, 5], [2]),
        (6, [15, 12, 9], [6]),
        (14, [23, 20, 17], [14, 8, 2]),
    ],
)
def test_a_holdout_of_any_length_is_spared_and_forecast_whole(holdout, search, unseen):
    folds = plan_folds(series_of(np.ones(60)), Task(6, holdout=holdout))
    assert [END - origin for origin in folds.search] == search
    assert [END - origin for origin in folds.origins] == search + unseen


def test_a_holdout_that_leaves_nothing_to_search_gives_way_to_the_usual_one():
    assert offsets(60, holdout=50) == offsets(60)
