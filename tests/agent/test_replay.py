"""A search that pauses for each reply ends as one that holds its own chat."""

from collections import Counter

import numpy as np

from combocast.agent.combo import Agent, Case
from combocast.agent.replay import Checkpoint, PausedError
from combocast.core.codec import decode, encode
from combocast.core.series import Combo
from combocast.core.task import Task
from combocast.evaluation import backtest
from combocast.llm.chat import connect
from combocast.models.fitting import fit
from support.causes import dates_until, feast, history_of
from support.scripted_llm import ScriptedLlm, call, calls

DATES = dates_until("2025-01-10", 800, "D")
SERIES = history_of(DATES, np.where(feast(DATES, "US"), 30, 100), 14)
TASK = Task(
    14,
    holiday_country="US",
    weighted_mape_goal=0,
    models_to_run=("theta", "mean", "elastic_net"),
    back_test_scenarios=2,
)
CLEANED, TOO_LONG = (
    {"model": "theta", "clean_outliers": True},
    {"model": "elastic_net", "lags": [999]},
)
REPLIES = [
    call("fit_candidate", candidates=[CLEANED, TOO_LONG]),
    calls(("fit_candidate", "{not json"), ("fit_candidate", {"candidates": [CLEANED]})),
    call("commit", names=["theta(clean_outliers)"]),
]


def in_rounds(combo, endpoint):
    agent, checkpoint = Agent(TASK, ["id"]), Checkpoint()
    while True:
        try:
            return agent(Case(combo, checkpoint=checkpoint))
        except PausedError as paused:
            carried = decode(Checkpoint, encode(paused.checkpoint))
            checkpoint = decode(Checkpoint, encode(carried.answered(endpoint)))


def test_it_sends_the_same_requests_makes_the_same_fits_and_has_the_same_outcome(monkeypatch):
    fits = []

    def counted(candidate, history, *rest):
        fits.append((candidate.name, history.end))
        return fit(candidate, history, *rest)

    monkeypatch.setattr(backtest, "fit", counted)
    combo = Combo("a", ("a",), SERIES)
    with ScriptedLlm(lambda request: REPLIES[request.turn]) as server:
        endpoint = connect(server.llm())
        direct = Agent(TASK, ["id"], endpoint)(Case(combo))
        replayed = in_rounds(combo, endpoint)
    assert encode(replayed) == encode(direct)
    assert set(direct.folds.search) <= direct.factors.keys()
    assert set(Counter(fits).values()) == {2}  # once in each search
    bodies = [request.body for request in server.requests]
    assert bodies[:3] == bodies[3:]
    assert "use shorter ones" in server.requests[1].last
