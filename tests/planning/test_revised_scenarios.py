"""Scenarios and components where a revision, a bound or zero acts on the forecast too."""

from dataclasses import replace

import numpy as np
import pytest

from combocast.agent.combo import assemble
from combocast.agent.proposal import Proposal
from combocast.core.event import Event
from combocast.core.outcome import Folds
from combocast.core.series import Combo, Regressor
from combocast.core.task import Task
from combocast.evaluation.backtest import Backtester
from combocast.planning.scenarios import DriverChange, WhatIf
from support.combos import END, series_of
from support.projects import seasonal

TASK = Task(6)
FLAT = series_of(np.full(48, 100.0))


def event(kind, step, **size):
    return Event(kind, f"{kind} {step} {size}", END + 1 + step, END + 1 + step, **size)


def move(step, to, **size):
    return event("moved", step, to=END + 1 + to, **size)


def forecast_of(series, review=None, bounds=""):
    backtester = Backtester(series, TASK)
    shares = {"theta": 0.6, "naive": 0.4}
    weights = {Proposal.model_validate(x + bounds).candidate: shares[x] for x in shares}
    finals = {candidate: backtester.final(candidate) for candidate in weights}
    outcome = assemble(backtester, Folds(), finals, weights, weights)
    return replace(outcome, review=None if review is None else np.array(review, float))


def under(series, outcome, *events, drivers=()):
    told = Combo("a", ("a",), replace(series, events=(*series.events, *events)))
    return WhatIf(series, outcome, TASK).outcome(told, drivers)[0].reviewed


@pytest.mark.parametrize("seed", range(25))
def test_a_revision_is_kept_moved_scaled_and_shut_with_the_rest(seed):
    random = np.random.default_rng(seed)
    sign, (a, b, c, d, *_) = random.choice([1, -1]), random.permutation(6).tolist()
    stated = [
        event("one_off", a, percent=40),
        event("level_change", b, amount=sign * 30),
        move(c, d, percent=random.choice([50, 100])),
        event("closed", b),
    ]
    events = tuple(one for one in stated if random.random() < 0.5)
    series = replace(series_of(sign * seasonal(seed=seed)), events=events)
    plain = forecast_of(series)
    outcome = replace(plain, review=plain.forecast * random.uniform(-1, 1, 6))
    issued, is_a = outcome.reviewed.forecast, np.arange(6) == a

    def supposing(*events):
        found = under(series, outcome, *events)
        baseline = found.forecast - found.review - sum(found.components.values())
        np.testing.assert_allclose(baseline, plain.forecast - sum(plain.components.values()))
        return found.forecast

    assert supposing() == pytest.approx(issued)
    for size in ({}, {"percent": 30}, {"amount": sign * 40}, {"amount": sign * 900}):
        moved = supposing(move(a, d, **size))
        assert moved.sum() == pytest.approx(issued.sum())
        assert abs(moved[a]) < abs(issued[a])
    assert supposing(event("closed", a)) == pytest.approx(issued * ~is_a)
    assert supposing(event("one_off", a, percent=10)) == pytest.approx(issued * (1 + is_a / 10))
    order = event("one_off", a, amount=sign * 25)
    assert supposing(order) == pytest.approx(issued + sign * 25 * is_a)


def test_a_driver_scales_a_revision():
    spend = 1.0 * (np.random.default_rng(0).random(54) < 0.3) * (np.arange(54) < 48)
    series = series_of(seasonal(noise=1) * 1.5 ** spend[:48], spend=Regressor(spend, True))
    outcome = forecast_of(series, [20] * 6)
    found = under(series, outcome, drivers=[DriverChange(("a",), "spend", range(1), value=1)])
    assert found.review == pytest.approx([20 * (0.6 * 1.5 + 0.4), *[20] * 5], rel=0.03)


@pytest.mark.parametrize(
    ("bounds", "review", "size", "expected"),
    [
        ("", 30, {"amount": -500}, 0),
        ("", 30, {"amount": -110}, 20),
        ("(cap=120)", -10, {"percent": 100}, 120),
        ("(cap=80)", -20, {"percent": 10}, 66),
        ("(cap=80)", 0, {"percent": -10}, 80),
        ("(floor=90)", 20, {"percent": -20}, 96),
    ],
)
def test_a_bound_acts_after_the_revision_and_the_scenario(bounds, review, size, expected):
    outcome = forecast_of(FLAT, [review, -5, 0, 0, 0, 0], bounds)
    found = under(FLAT, outcome, event("one_off", 0, **size))
    assert found.forecast == pytest.approx([expected, *outcome.reviewed.forecast[1:]])


@pytest.mark.parametrize(
    ("bounds", "stated", "baseline", "added"),
    [
        ("(cap=120)", event("one_off", 1, percent=100), 100, 20),
        ("(cap=80)", event("one_off", 1, percent=-10), 80, 0),
        ("(cap=80)", event("one_off", 1, percent=-50), 80, -30),
        ("(floor=90)", event("one_off", 1, amount=-40), 100, -10),
        ("(floor=130)", event("closed", 1), 130, -130),
        ("", event("one_off", 1, amount=-500), 100, -100),
    ],
)
def test_an_events_component_is_what_a_bound_or_zero_leaves_of_it(bounds, stated, baseline, added):
    in_a_job = forecast_of(replace(FLAT, events=(stated,)), bounds=bounds)
    for outcome in (in_a_job, under(FLAT, forecast_of(FLAT, bounds=bounds), stated)):
        assert outcome.components[stated.name] == pytest.approx([0, added, 0, 0, 0, 0])
        assert outcome.forecast - outcome.components[stated.name] == pytest.approx(baseline)
