"""A step wraps a forecaster: it changes the problem going in and the forecast coming out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from combocast.core.arrays import Floats
from combocast.core.candidate import Fact, Forecast
from combocast.models.problem import Forecaster, Problem

Step = Callable[[Problem, Forecaster], Forecast]


def run(steps: Sequence[Step], forecaster: Forecaster, problem: Problem) -> Forecast:
    if not steps:
        return forecaster(problem)
    return steps[0](problem, lambda prepared: run(steps[1:], forecaster, prepared))


def revised(forecast: Forecast, values: Floats, facts: Iterable[Fact] = ()) -> Forecast:
    return replace(forecast, values=values, summary=(*forecast.summary, *facts))
