"""A move takes from what is forecast, which need not be the usual value, and keeps the total."""

from dataclasses import replace

import numpy as np
import pytest

from combocast.agent.combo import assemble
from combocast.agent.proposal import Proposal
from combocast.core.event import Event
from combocast.core.outcome import Folds
from combocast.core.series import Combo
from combocast.core.task import Task
from combocast.evaluation.backtest import Backtester
from combocast.planning.scenarios import WhatIf
from support.combos import END, series_of

TASK = Task(6)


def move(first, last, to, **size):
    steps = END + 1 + np.array([first, last, to])
    return Event("moved", f"{steps} {size}", *steps[:2].tolist(), to=int(steps[2]), **size)


def job(series, *events, shares=(("theta", 0.6), ("naive", 0.4))):
    backtester = Backtester(replace(series, events=events), TASK)
    weights = {Proposal.model_validate(name).candidate: share for name, share in shares}
    finals = {candidate: backtester.final(candidate) for candidate in weights}
    return assemble(backtester, Folds(), finals, weights, weights)


def scenario(series, outcome, stated, *events):
    supposed = Combo("a", ("a",), replace(series, events=(*stated, *events)))
    return WhatIf(replace(series, events=stated), outcome, TASK).outcome(supposed)[0].reviewed


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("amount", [20, 60, 90, 140, 170, 900])
@pytest.mark.parametrize("last", [40, 180])
def test_an_amount_moves_whole_or_as_much_as_is_forecast(last, amount, sign):
    series, naive = series_of(sign * np.append(np.full(47, 100.0), last)), [("naive", 1.0)]
    plain, event = job(series, shares=naive), move(1, 1, 3, amount=sign * amount)
    expected = sign * (last + min(amount, last) * np.array([0, -1, 0, 1, 0, 0]))
    assert job(series, event, shares=naive).forecast == pytest.approx(expected)
    assert scenario(series, plain, (), event).forecast == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(60))
def test_moves_keep_the_total_in_jobs_and_in_scenarios(seed):
    random = np.random.default_rng(seed)
    sign, last = random.choice([1, -1]), random.choice([1, 20, 100, 300])
    values = np.append(np.full(36, 100.0), np.linspace(100, last, 12)) * random.uniform(1, 1.2, 48)
    series = series_of(sign * values)

    def any_move():
        first, length = random.integers(5), random.integers(2)
        to = random.choice([step for step in range(6) if not first <= step <= first + length])
        amount = {"amount": sign * last * random.uniform(-1, 3)}
        size = [amount, amount, {"percent": 40}, {}][random.integers(4)]
        return move(first, first + length, to, **size)

    loss = Event("one_off", "Loss", *[END + 1 + int(random.integers(6))] * 2, amount=sign * -50)
    others, first, second = (loss,) * random.integers(2), any_move(), any_move()
    total, stated = job(series, *others).forecast.sum(), (*others, first)
    outcome, with_both = job(series, *stated), job(series, *stated, second).forecast
    assert [outcome.forecast.sum(), with_both.sum()] == pytest.approx([total, total])
    assert scenario(series, outcome, stated, second).forecast == pytest.approx(with_both)

    is_open = outcome.factors.get(END, np.ones(6)) != 0
    review = is_open * (outcome.forecast * random.uniform(-1, 1, 6) + sign * random.random(6))
    revised = replace(outcome, review=review)
    issued = revised.reviewed.forecast
    assert scenario(series, revised, stated).forecast == pytest.approx(issued)
    assert scenario(series, revised, stated, second).forecast.sum() == pytest.approx(issued.sum())


@pytest.mark.parametrize(
    ("review", "amount", "left"), [(30, 120, 10), (30, 900, 0), (-30, 90, 0), (-30, 60, 10)]
)
def test_a_scenario_moves_an_amount_of_the_revised_forecast(review, amount, left):
    series = series_of(np.full(48, 100.0))
    revised = replace(job(series), review=np.array([review, 0, 0, 0, 0, 0.0]))
    found = scenario(series, revised, (), move(0, 0, 1, amount=amount)).forecast
    assert found[:2] == pytest.approx([left, 200 + review - left])
