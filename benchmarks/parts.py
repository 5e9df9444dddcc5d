"""The parts of the benchmark. Each measures one set and returns its figures by name."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import (
    business,
    competitions,
    foundation,
    global_model,
    panels,
    peers,
    reference,
    scores,
)
from benchmarks.contest import Contest
from benchmarks.product import Entry, enter

Figures = dict[str, float]
_LLM_SERIES = 30


@dataclass
class Trial:
    """One run of the benchmark: its options, and the jobs that its parts share."""

    data: Path = Path()
    sample: int | None = None
    llm: dict[str, Any] | None = None
    _entries: dict[str, Entry] = field(default_factory=dict)

    def contests(self, name: str) -> list[Contest]:
        is_business = name in business.SOURCES
        whole = business.load(name, self.data) if is_business else [competitions.load(name)]
        return [contest.sample(self.sample) for contest in whole]

    def entry(self, contest: Contest) -> Entry:
        """With default settings."""
        if contest.name not in self._entries:
            self._entries[contest.name] = enter(contest)
        return self._entries[contest.name]


def accuracy(trial: Trial, name: str) -> Figures:
    (contest,) = trial.contests(name)
    entry, actual = trial.entry(contest), contest.test
    median, ets = reference.reference_and_ets(contest)
    methods = {
        "combocast": entry.forecast,
        "Reference": median,
        "AutoETS": ets,
        "Best backtest average": peers.best_backtest_average(contest),
        "Seasonal naive": peers.seasonal_naive(contest),
    }
    figures = {"series": len(contest), "points": actual.size}
    for method, forecast in methods.items():
        figures[f"mase {method}"] = scores.mase(contest, forecast).mean()
        figures[f"smape {method}"] = scores.smape(actual, forecast)
        figures[f"mape {method}"] = scores.mape(actual, forecast)
    for half, among in (("tuning", contest.is_tuning_half), ("other", ~contest.is_tuning_half)):
        ours, theirs = (scores.mase(contest, one)[among] for one in (entry.forecast, median))
        figures[f"relative {half}"] = ours.mean() / theirs.mean()
    return figures


def business_files(trial: Trial, name: str) -> Figures:
    contests = trial.contests(name)
    methods: dict[str, Callable[[Contest], np.ndarray]] = {
        "combocast": lambda contest: trial.entry(contest).forecast,
        "AutoETS": peers.auto_ets,
        "Seasonal naive": peers.seasonal_naive,
    }
    if business.SOURCES[name].known:
        methods["plain"] = lambda contest: enter(contest, external_regressors=[]).forecast
    figures = {
        f"wmape {method}": np.mean([scores.wmape(one.test, forecast(one)) for one in contests])
        for method, forecast in methods.items()
    }
    bias = np.mean([scores.bias(one.test, trial.entry(one).forecast) for one in contests])
    return {"series": len(contests[0]), "bias": bias, **figures}


def business_panels(trial: Trial, name: str) -> Figures:
    return panels.measure(panels.load(name, trial.data))


def sparse(trial: Trial, name: str) -> Figures:
    (contest,) = trial.contests(name)
    methods = {"combocast": trial.entry(contest).forecast, **peers.intermittent(contest)}
    methods["Always zero"] = np.zeros_like(contest.test)
    figures: Figures = {"series": len(contest)}
    for method, forecast in methods.items():
        figures[f"rmsse {method}"] = scores.rmsse(contest, forecast)
        figures[f"bias {method}"] = scores.bias(contest.test, forecast)
    return figures


def global_alone(trial: Trial, name: str) -> Figures:
    (contest,) = trial.contests(name)
    median = scores.mase(contest, reference.reference_and_ets(contest)[0]).mean()
    methods = {"combocast": global_model.windowed, "mlforecast": global_model.mlforecast_pipeline}
    figures = {}
    for method, forecast in methods.items():
        started = time.process_time()
        with threadpool_limits(1):
            figures[f"relative {method}"] = scores.mase(contest, forecast(contest)).mean() / median
        figures[f"seconds {method}"] = time.process_time() - started
    return figures


def llm_against_rules(trial: Trial, name: str) -> Figures:
    whole = Trial(trial.data).contests(name)[0]
    contest = whole.sample(trial.sample or _LLM_SERIES)
    rules, llm = enter(contest), enter(contest, llm=trial.llm)
    runs = llm.best_runs
    return {
        "series": len(contest),
        "wmape rules": float(scores.wmape(contest.test, rules.forecast)),
        "wmape llm": float(scores.wmape(contest.test, llm.forecast)),
        "committed": (runs["planner"].eq("llm") & runs["committed"].eq(True)).mean(),
        "tokens": runs["tokens"].mean(),
    }


def with_chronos(trial: Trial, name: str) -> Figures:
    latest = Trial(trial.data).contests(name)[0]
    return foundation.compare(latest.sample(trial.sample or foundation.SERIES))


@dataclass(frozen=True)
class Part:
    measure: Callable[[Trial, str], Figures]
    sets: list[str]
    needs_torch: bool = False


PARTS = {
    "accuracy": Part(accuracy, competitions.NAMES),
    "business": Part(business_files, business.WMAPE_SETS),
    "panels": Part(business_panels, panels.NAMES, True),
    "sparse": Part(sparse, [business.SPARSE_SET]),
    "global": Part(global_alone, competitions.MASE_SETS),
    "foundation": Part(with_chronos, [*competitions.MASE_SETS, *business.WMAPE_SETS], True),
    "llm": Part(llm_against_rules, [*competitions.MASE_SETS, *business.WMAPE_SETS]),
}
