"""Generated series whose true distribution is known, forecast by the best rule for each."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from combocast.core.outcome import Folds, Outcome
from combocast.evaluation.calibration import Calibration, tally_folds
from combocast.tables.intervals import BOUNDS, bound_columns
from support.combos import END, outcome_of, series_of

HORIZON, LENGTH, SERIES = 12, 72, 250
ORIGINS = (END - 36, END - 24, END - 12)
SIZE = SERIES, LENGTH + HORIZON


def last_value(past):
    return np.full(HORIZON, past[-1])


def always(values):
    return lambda past: np.resize(values, HORIZON).astype(float)


def case_of(values, rule, date_type="month", origins=ORIGINS):
    series = series_of(values, date_type)
    backtest = {origin: rule(series.until(origin).values) for origin in origins}
    return Outcome("ok", forecast=rule(values), folds=Folds(origins), backtest=backtest), series


def distributions_of(panel, rule, date_type="month", allow_negative=False):
    outcomes, series = zip(*(case_of(one[:LENGTH], rule, date_type) for one in panel), strict=True)
    calibration = Calibration(tally_folds(outcomes, series))
    forecasts = calibration.forecasts_of(outcomes, series, [int(not allow_negative)] * len(panel))
    return [forecasts[row].distribution for row in range(len(panel))]


def shares_below(distributions, actuals, levels):
    quantiles = np.array([one.quantiles(levels) for one in distributions])
    return (actuals[:, None] <= quantiles).mean(axis=(0, 2))


def alone(values, rule, **changes):
    outcome, series = case_of(values, rule, origins=changes.pop("origins", ORIGINS))
    return Calibration().forecast_of(replace(outcome, **changes), series, False).distribution


def noise(seed=0):
    return np.random.default_rng(seed).normal(size=SIZE)


PANELS = {
    "noise": (100 + 8 * noise(), always(100), "month"),
    "walk": (1000 + 10 * noise().cumsum(axis=1), last_value, "month"),
    "daily walk": (1000 + 10 * noise().cumsum(axis=1), last_value, "day"),
    "lognormal": (100 * np.exp(0.6 * noise()), always(100), "month"),
    "falls": (100 - 8 * (np.exp(0.9 * noise()) - 1).clip(max=12), always(100), "month"),
}


@pytest.mark.parametrize("name", ["noise", "walk", "daily walk", "lognormal"])
def test_intervals_hold_their_share_of_each_step_and_of_the_sum(name):
    panel, rule, date_type = PANELS[name]
    distributions, future = distributions_of(panel, rule, date_type), panel[:, LENGTH:]
    lowest, low, high, highest = shares_below(distributions, future, (0.025, 0.1, 0.9, 0.975))
    assert high - low == pytest.approx(0.8, abs=0.07)
    assert highest - lowest == pytest.approx(0.95, abs=0.04)
    totals = [one.sums(np.ones((1, HORIZON))) for one in distributions]
    low, high = shares_below(totals, future.sum(axis=1, keepdims=True), (0.1, 0.9))
    assert 0.72 < high - low < 0.97


@pytest.mark.parametrize(("name", "least", "most"), [("lognormal", 2, 5), ("falls", 0.2, 0.7)])
def test_the_shape_leans_the_way_that_the_errors_do(name, least, most):
    panel, rule, _ = PANELS[name]
    low, high = np.mean([one.quantiles((0.025, 0.975)) for one in distributions_of(panel, rule)], 0)
    assert least < np.mean((high - 100) / (100 - low)) < most


def test_the_means_of_skewed_series_make_up_most_of_what_their_medians_lack():
    panel, rule, _ = PANELS["lognormal"]
    means = [one.mean for one in distributions_of(panel, rule)]
    assert np.mean(means) - 100 == pytest.approx(panel.mean() - 100, rel=0.3)


def test_errors_that_last_widen_a_sum_and_those_that_pass_cancel():
    def kept(name):
        panel, rule, _ = PANELS[name]
        one = distributions_of(panel[:30], rule)[0]
        return one.sums(np.ones((1, HORIZON))).spread[0] / one.spread.sum()

    assert HORIZON**-0.5 < kept("noise") < 0.6 < 0.75 < kept("walk") <= 1


@pytest.mark.parametrize("rate", [0.3, 1.5])
def test_counts_get_whole_quantiles_close_to_the_true_ones(rate):
    panel = np.random.default_rng(1).poisson(rate, (40, SIZE[1]))
    distributions, levels = distributions_of(panel, always(rate)), (0.1, 0.5, 0.95)
    for steps in (1, 6):
        shares = (np.arange(HORIZON) < steps)[None] * 1.0
        found = np.array([one.sums(shares).quantiles(levels)[:, 0] for one in distributions])
        assert (found == found.round()).all()
        true = stats.poisson.ppf(levels, steps * rate)
        assert np.median(found, axis=0) == pytest.approx(true, rel=0.3, abs=1)
    assert distributions[0].mean == pytest.approx(rate)


def test_lumpy_demand_is_mostly_nothing_and_now_and_then_a_lot():
    rng = np.random.default_rng(2)
    values = (rng.random(LENGTH) < 0.25) * rng.normal(500, 50, LENGTH)
    middle, high = alone(values, always(125)).quantiles((0.5, 0.9))[:, 0]
    assert middle == 0
    assert 350 < high < 650


def test_a_part_that_has_stopped_selling_may_sell_again():
    values = np.append(np.resize([0, 2, 0, 1], 48), np.zeros(24))
    assert alone(values, always(0)).quantiles((0.5, 0.99))[:, 0].tolist() == [
        0,
        pytest.approx(3, abs=2),
    ]


def test_width_follows_the_season_and_a_lift_and_is_nothing_when_closed():
    season = np.resize([100, 400], HORIZON)
    values = np.resize(season, LENGTH) * (1 + 0.1 * noise()[0, :LENGTH])
    factors = np.array([1, 1, 3, 0, *[1] * 8])
    plain = alone(values, always(season))
    told = alone(values, always(season), forecast=season * factors * 1.0, factors={END: factors})
    assert plain.spread[1] > 3 * plain.spread[0]
    assert told.spread[2] > 3 * plain.spread[2]
    assert told.quantiles((0.001, 0.999))[:, 3].tolist() == [0, 0]


def test_noise_that_does_not_grow_with_the_level_is_as_wide_in_a_trough():
    season = np.resize([100, 400], HORIZON)
    spread = alone(np.resize(season, LENGTH) + 10 * noise()[0, :LENGTH], always(season)).spread
    assert spread[1] < 1.7 * spread[0]


def test_a_short_history_is_less_sure_than_a_long_one_that_is_as_rough():
    long, short = (alone(np.resize([90.5, 110], n), always(100), origins=()) for n in (14, 6))
    assert (short.spread > 1.1 * long.spread).all()


@pytest.mark.parametrize(
    "values", [[], [5.5], [0] * 30, [7] * 30, [np.nan, 3, np.nan], [-4, 2.5] * 20]
)
def test_any_history_gives_ordered_quantiles_that_stop_at_zero(values):
    distribution = alone(np.array(values, dtype=float), always(7), origins=())
    quantiles = distribution.quantiles((1e-6, 0.025, 0.3, 0.5, 0.9, 1 - 1e-6))
    assert np.isfinite([*quantiles, distribution.mean]).all()
    assert (np.diff(quantiles, axis=0, prepend=0) >= 0).all()


def test_amounts_that_may_be_negative_are_not_cut_off():
    (distribution,) = distributions_of(5 * noise()[:1], always(0), allow_negative=True)
    low, high = distribution.quantiles((0.1, 0.9))[:, 0]
    assert (low, high) == pytest.approx((-6.4, 6.4), rel=0.35)


def test_the_interval_columns_are_the_quantiles_that_they_name():
    distribution = alone(100 + 30 * noise()[0, :LENGTH], always(100))
    levels = {"lo_95": 0.025, "lo_80": 0.1, "hi_80": 0.9, "hi_95": 0.975}
    assert list(BOUNDS) == list(levels)
    for name, bound in bound_columns(distribution, distribution.quantile(0.5)).items():
        assert bound == pytest.approx(distribution.quantile(levels[name]))


def test_the_record_of_issued_forecasts_scales_the_spread():
    case = case_of(100 + 8 * noise()[0, :LENGTH], always(100))
    usual, wide = (Calibration({}, one).forecast_of(*case, False).distribution for one in (1, 1.5))
    assert wide.spread == pytest.approx(1.5 * usual.spread)


def test_a_pattern_that_was_exact_until_a_sale_out_of_season_gets_an_interval():
    series = series_of([*np.tile([0] * 11 + [1200], 4), 1200])
    forecast = Calibration().forecast_of(outcome_of(series), series, None)
    assert (forecast.distribution.quantile(0.9) > forecast.point + 10).all()


def test_a_series_has_the_same_distribution_and_votes_alone_as_among_unlike_ones():
    rng = np.random.default_rng(3)
    cases = [
        case_of(100 + 8 * noise()[0, :LENGTH], always(100)),
        case_of(-100 + 8 * noise()[1, :40], always(-100), origins=ORIGINS[1:]),
        case_of(5 * noise()[2, :14], always(0), origins=()),
        case_of(1.0 * rng.poisson(0.4, LENGTH), always(0.4)),
        case_of(-1.0 * rng.poisson(0.4, 30), always(-0.4), origins=ORIGINS[2:]),
        case_of(np.zeros(300), always(0)),
        case_of(np.array([]), always(7), origins=()),
    ]
    outcomes, series = zip(*cases, strict=True)
    tally = tally_folds(outcomes, series)
    votes = [tally_folds([outcome], [history]) for outcome, history in cases]
    assert tally == sum(votes[1:], votes[0])
    calibration, levels, shares = Calibration(tally), (0.05, 0.5, 0.9), np.tri(HORIZON)
    together = calibration.forecasts_of(outcomes, series, [one.side(None) for one in series])
    quantiles = together.distribution.sums(shares).quantiles(levels)
    for row, case in enumerate(cases):
        own = calibration.forecast_of(*case, None).distribution
        assert quantiles[:, row] == pytest.approx(own.sums(shares).quantiles(levels), rel=1e-9)
        assert together.distribution.mean[row] == pytest.approx(own.mean, rel=1e-9)


@pytest.mark.parametrize(("date_type", "length"), [("month", 60), ("day", 200)])
@pytest.mark.parametrize("periods_ago", [40, 10, 2, 1])
def test_one_freak_value_leaves_the_interval_of_the_size_of_the_series(
    date_type, length, periods_ago
):
    values = np.random.default_rng(0).normal(100, 5, length)
    values[-periods_ago] = 1e6
    series = series_of(values, date_type)
    outcome = outcome_of(series)
    forecast = Calibration(tally_folds([outcome], [series])).forecast_of(outcome, series, None)
    low, high = forecast.distribution.quantiles((0.1, 0.9))
    least, most = (30, 250) if periods_ago == 1 else (85, 115)  # the last one may be a new level
    assert least < low.min() < 100 < high.max() < most


def test_a_flat_series_with_occasional_extras_has_room_for_them():
    values = np.full(48, 100.0)
    values[[38, 44]] = 150
    series = series_of(values, "month")
    outcome = outcome_of(series)
    forecast = Calibration(tally_folds([outcome], [series])).forecast_of(outcome, series, None)
    assert 115 < forecast.distribution.quantiles((0.975,)).mean() < 200


def test_an_effect_that_the_history_does_not_show_is_less_sure_than_one_that_it_does():
    peaks, lifted = np.resize([1.0] * 11 + [2], LENGTH), np.array([1.0] * 11 + [2])
    given = {"forecast": 100 * lifted, "factors": {END: lifted}, "spreads": {END: np.full(12, 4.0)}}
    shown, unseen = (
        alone(pattern * (100 + 5 * noise()[0, :LENGTH]), always(100), origins=(), **given).spread
        for pattern in (peaks, 1)
    )
    assert unseen[-1] > 2 * shown[-1]
    assert unseen[:-1] == pytest.approx(shown[:-1], rel=0.25)
