"""Whatever a history holds, no cleaning takes a value far outside its range."""

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from combocast.core.calendar import Calendar, periods_of
from combocast.core.frequency import FREQUENCIES
from combocast.core.series import Regressor, Series
from combocast.core.task import Task
from combocast.effects.explaining import explain
from combocast.models.patterns.anomalies import decompose
from combocast.models.patterns.gaps import interpolate

STEPS = 4
SIZES = st.sampled_from([-300.0, 0.0, 0.01, 1.0, 500.0, 1400.0, 1e6])


def history_from(date_type, length, pattern, growth, noise, odd, gaps, seed):
    """A repeated pattern with a trend, odd stretches, gaps and a flag that marks some of them."""
    random = np.random.default_rng(seed)
    values = np.resize(pattern, length) * growth ** np.linspace(0, 1, length)
    values *= 1 + noise * random.normal(size=length)
    flag = 1.0 * (random.random(length + STEPS) < 0.05)
    for size, periods in odd:
        start = random.integers(length)
        values[start : start + periods], flag[start : start + periods] = size, 1
    values[1:][random.random(length - 1) < gaps] = np.nan
    start = int(periods_of(np.datetime64("2015-01-05"), date_type))
    return Series(Calendar(date_type), start, values, {"flag": Regressor(flag, True)})


HISTORIES = st.builds(
    history_from,
    st.sampled_from(list(FREQUENCIES)),
    st.integers(2, 60) | st.integers(60, 400),
    st.lists(SIZES, min_size=1, max_size=13),
    st.sampled_from([0.01, 1.0, 1.2, 50.0]),
    st.sampled_from([0.0, 0.04, 0.3]),
    st.lists(st.tuples(SIZES, st.integers(1, 20)), max_size=4),
    st.sampled_from([0.0, 0.1, 0.6]),
    st.integers(0, 99),
)


def assert_near(cleaned, history):
    low, high = history.observed.min(), history.observed.max()
    room = high - low + 1e-9 * max(-low, high)
    assert low - room <= np.nanmin(cleaned) <= np.nanmax(cleaned) <= high + room


@settings(max_examples=4 * settings().max_examples)
@given(HISTORIES)
@example(history_from("week", 152, [1400.0, 500.0], 1.0, 0.04, [], 0.0, 0))
def test_taking_out_effects_and_shocks_leaves_values_near_the_range(history):
    assert_near(explain(history, Task(STEPS)).baseline.values, history)


@settings(max_examples=4 * settings().max_examples)
@given(HISTORIES)
def test_filling_gaps_and_replacing_outliers_leave_values_near_the_range(history):
    filled = interpolate(history.values, history.frequency.season)
    assert_near(filled, history)
    assert_near(decompose(filled, history.frequency.season).cleaned, history)
