"""The yardsticks. Each is statsforecast's model of the same name, and keeps its definition."""

from combocast.core.candidate import Forecast
from combocast.models.problem import Problem, parameters


def naive(problem: Problem) -> Forecast:
    return _plain("Naive", problem)


def seasonal_naive(problem: Problem) -> Forecast:
    if len(problem.y) < problem.season:
        return naive(problem)
    return _plain("SeasonalNaive", problem, season_length=problem.season)


def drift(problem: Problem) -> Forecast:
    return _plain("RandomWalkWithDrift", problem) if len(problem.y) > 1 else naive(problem)


def mean(problem: Problem) -> Forecast:
    """Of the last cycle, as in finnts, and of at least four periods."""
    window = min(max(problem.season, 4), len(problem.y))
    return _plain("WindowAverage", problem, window_size=window)


def _plain(class_name: str, problem: Problem, **options: int) -> Forecast:
    from statsforecast import models

    forecast = getattr(models, class_name)(**options).forecast(problem.y, problem.steps)
    return Forecast(forecast["mean"], summary=parameters(class_name, **options))
