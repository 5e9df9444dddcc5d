"""The cheaper methods that combocast is compared with."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from statsforecast import models

from benchmarks.contest import Contest
from benchmarks.fitting import cached, filled, model_forecasts

_BACKTESTS = 3


def seasonal_naive(contest: Contest) -> np.ndarray:
    histories = [filled(one) for one in contest.train]
    cycles = [one[-contest.season if len(one) >= contest.season else -1 :] for one in histories]
    return np.array([np.resize(cycle, contest.horizon) for cycle in cycles])


def auto_ets(contest: Contest) -> np.ndarray:
    """Seasonal naive stands in where it fails."""
    forecasts = cached("auto-ets", _auto_ets, contest)
    return np.where(np.isfinite(forecasts), forecasts, seasonal_naive(contest))


def best_backtest_average(contest: Contest) -> np.ndarray:
    return cached("best-average", _best_average, contest)


def intermittent(contest: Contest) -> dict[str, np.ndarray]:
    forecasts = cached("intermittent", _intermittent, contest).swapaxes(0, 1)
    return dict(zip(("Croston", "TSB", "ADIDA", "IMAPA"), forecasts, strict=True))


def _auto_ets(history: np.ndarray, season: int, horizon: int) -> np.ndarray:
    return model_forecasts([models.AutoETS(season_length=season)], history, horizon)[0]


def _intermittent(history: np.ndarray, season: int, horizon: int) -> np.ndarray:
    pool = [models.CrostonClassic(), models.TSB(0.1, 0.1), models.ADIDA(), models.IMAPA()]
    return model_forecasts(pool, history, horizon)


def _best_average(history: np.ndarray, season: int, horizon: int) -> np.ndarray:
    """Of every average of up to three models, the one with the least backtest error."""
    pool = [
        models.AutoETS(season, "AAA" if season > 1 else "AAN", damped=True),
        models.AutoCES(season),
        models.DynamicOptimizedTheta(season),
        models.SeasonalNaive(season),
    ]
    spacing = (horizon + 1) // 2
    ends = [len(history) - fold * spacing for fold in range(1, _BACKTESTS + 1)]
    ends = [end for end in ends if end >= max(2 * season, 5)]
    misses = np.hstack([_misses(pool, history, end, horizon) for end in ends])
    final = model_forecasts(pool, history, horizon)
    working = np.flatnonzero(np.isfinite(np.hstack([misses, final])).all(axis=1))
    teams = [list(team) for size in (1, 2, 3) for team in combinations(working, size)]
    best = min(teams, key=lambda team: np.abs(misses[team].mean(axis=0)).sum())
    return final[best].mean(axis=0)


def _misses(pool: Sequence[Any], history: np.ndarray, end: int, horizon: int) -> np.ndarray:
    actual = history[end : end + horizon]
    return model_forecasts(pool, history[:end], len(actual)) - actual
