from collections import Counter

import numpy as np
import pytest

from combocast.evaluation.intervals import Calibration, tally_misses
from support.combos import series_of

SERIES = series_of(100 + np.arange(40))


def walk_errors(rng, folds):
    return rng.normal(size=(folds, 12)).cumsum(axis=1)


def coverage(calibration, rng, later=1.0):
    inside = Counter()
    for _ in range(600):
        bounds = calibration.bounds(np.zeros(12), SERIES, walk_errors(rng, 3), True)
        miss = np.abs(later * walk_errors(rng, 1)[0])
        inside.update({level: np.mean(miss <= bounds[f"hi_{level}"]) / 600 for level in (80, 95)})
    return inside[80], inside[95]


def test_the_panel_corrects_backtests_that_were_too_kind():
    rng, tally = np.random.default_rng(0), Counter()
    for _ in range(600):
        tally += tally_misses(SERIES, walk_errors(rng, 3), 2 * walk_errors(rng, 1)[0])
    assert coverage(Calibration(tally), rng, later=2) == pytest.approx((0.80, 0.95), abs=0.035)
    assert coverage(Calibration(), rng, later=2)[0] < 0.65


def test_the_prior_alone_covers_a_random_walk():
    assert coverage(Calibration(), np.random.default_rng(1)) == pytest.approx((0.8, 0.95), abs=0.05)


@pytest.mark.parametrize("folds", [0, 1, 4])
def test_intervals_are_ordered_widen_and_stop_at_zero(folds):
    errors = 30 * walk_errors(np.random.default_rng(2), folds)
    bounds = Calibration().bounds(np.full(12, 20.0), SERIES, errors, allow_negative=False)
    ladder = [bounds["lo_95"], bounds["lo_80"], np.full(12, 20), bounds["hi_80"], bounds["hi_95"]]
    assert (np.diff(ladder, axis=0) >= 0).all()
    assert (np.diff(bounds["hi_80"]) > 0).all()
    assert bounds["lo_95"].min() == 0
