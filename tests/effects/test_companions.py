"""Series are explained together for speed. That changes no figure, not even by rounding."""

import gc
from dataclasses import replace

import numpy as np
import pytest

from combocast.core.calendar import Calendar, periods_of
from combocast.core.event import Event
from combocast.core.series import Regressor, Series
from combocast.core.task import Task
from combocast.effects import blocks
from combocast.effects.explaining import contribute_all, explain, explain_all
from combocast.effects.pooling import added, prior_of
from combocast.effects.studies import Measurement

STEPS = 6
LENGTHS = {"hour": 400, "day": 150, "week": 110, "month": 60, "quarter": 30, "year": 20}


def odd_series(random, date_type, longest):
    """Lengths and regressors are of few kinds, so that series do share their blocks."""
    calendar, length = Calendar(date_type), random.choice([4, longest - 1, longest, longest])
    start = int(periods_of("2024-04-10", date_type)) - length + 1
    time = np.arange(length)
    values = 100 + 20 * np.sin(2 * np.pi * time / calendar.season) + random.normal(0, 4, length)
    values += random.choice([0, 3]) * random.normal(size=length).cumsum()
    regressors, events = {}, ()
    if random.random() < 0.6:
        offers = (random.random(length + STEPS) < random.choice([0.02, 0.15])) * 1.0
        values *= 1 + 0.5 * offers[:length] + random.choice([0, 0.4]) * np.roll(offers, 4)[:length]
        regressors = {"offer": Regressor(offers, known=True)}
    oddities = {
        "spike": lambda: values * np.where(time == random.integers(length), 4, 1),
        "jump": lambda: values * np.where(time >= length - 1, 2, 1),
        "rhythm": lambda: values * np.where(time % 5, 1, 3),
        "shut": lambda: values * (time % max(calendar.season, 2) > 0),
        "zeros": lambda: values * (random.random(length) < 0.8),
        "gaps": lambda: np.where(random.random(length) < 0.1, np.nan, values),
        "both signs": lambda: values - 100,
        "refunds": lambda: -values,
    }
    for oddity in oddities.values():
        values = oddity() if random.random() < 0.2 else values
    if random.random() < 0.1:
        events = (Event("one_off", "fair", start + 2, start + 3, percent=30),)
    return Series(calendar, start, values, regressors, events=events)


def figures(explanation):
    effects = [(e.name, e.source, e.factor, e.amount) for e in explanation.effects]
    return effects, explanation.left_out, explanation.doubt, explanation.sizes


@pytest.fixture(params=LENGTHS)
def panel(request):
    random = np.random.default_rng(0)
    return [odd_series(random, request.param, LENGTHS[request.param]) for _ in range(24)]


def test_an_explanation_does_not_depend_on_its_companions(panel):
    task, end = Task(STEPS, holiday_country="DE"), panel[0].end
    task = replace(task, priors={end: prior_of(contribute_all(panel, task))})
    histories = [series.until(origin) for series in panel for origin in (end, end - 1, end - 5)]
    together = explain_all(histories, task)
    for history, explanation in zip(histories, together, strict=True):
        np.testing.assert_equal(figures(explanation), figures(explain(history, task)))
    assert any(not len(history.values) for history in histories)
    assert {"driver", "shock"} <= {effect.source for how in together for effect in how.effects}


def test_a_panels_sums_are_the_same_however_it_is_divided(panel, monkeypatch):
    task = Task(STEPS, holiday_country="DE")
    whole = contribute_all(panel, task)
    assert len(whole) > 1
    assert whole == added(contribute_all([series], task) for series in panel)
    monkeypatch.setattr(blocks, "_MOST_CELLS", 5000)
    assert whole == contribute_all(panel[::-1], task)


def test_no_histories_give_nothing():
    assert explain_all([], Task(STEPS)) == []
    assert contribute_all([], Task(STEPS)) == {}


def test_a_shortened_explanation_gives_the_same_forecasts(panel):
    forecast = np.arange(100.0, 100 + STEPS)
    for whole in explain_all(panel, Task(STEPS, holiday_country="DE")):
        short = whole.shortened()
        for one, other in ((whole, short), (whole.as_stated, short.as_stated)):
            np.testing.assert_equal(one.baseline.values, other.baseline.values)
            np.testing.assert_equal(one.put_back(forecast), other.put_back(forecast))
        assert all(np.size(effect.factor) <= STEPS for effect in short.effects)


def test_a_blocks_arrays_are_freed_without_the_collector(panel):
    """It seldom runs in a task, so a cycle of references would hold gigabytes."""
    gc.disable()
    try:
        explain_all(panel, Task(STEPS, holiday_country="DE"))
        assert not [held for held in gc.get_objects(0) if type(held) is Measurement]
    finally:
        gc.enable()
