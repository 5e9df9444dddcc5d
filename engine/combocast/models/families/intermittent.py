"""Models for demand that is often zero. Each forecasts one rate for every step."""

from combocast.core.candidate import Forecast
from combocast.models.families.library import run
from combocast.models.problem import Problem, parameters


def croston(problem: Problem) -> Forecast:
    return _rate("CrostonClassic", problem)


def sba(problem: Problem) -> Forecast:
    return _rate("CrostonSBA", problem)


def tsb(problem: Problem) -> Forecast:
    return _rate("TSB", problem, alpha_d=0.2, alpha_p=0.2)


def adida(problem: Problem) -> Forecast:
    return _rate("ADIDA", problem)


def imapa(problem: Problem) -> Forecast:
    return _rate("IMAPA", problem)


def _rate(class_name: str, problem: Problem, **options: float) -> Forecast:
    """Returns count as no demand, as these models are defined for sales alone."""
    values, _ = run(class_name, problem.y.clip(min=0), problem.steps, **options)
    facts = parameters(class_name, rate=values[0] * problem.unit, **options)
    return Forecast(values, summary=facts)
