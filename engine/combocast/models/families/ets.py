"""Exponential smoothing."""

from combocast.core.candidate import Forecast
from combocast.models.families.library import run
from combocast.models.problem import Problem, parameters


def ets(problem: Problem) -> Forecast:
    season = problem.repeated_season
    options = {}
    if problem.form and ("M" not in str(problem.form["type"]) or problem.y.min() > 0):
        options = {"model": problem.form["type"], "damped": problem.form["damped"]}
    values, fit = run("AutoETS", problem.y, problem.steps, season_length=season, **options)
    form = {"type": fit["components"][:3], "damped": fit["components"][3] == "D"}
    smoothing = dict(zip(("alpha", "beta", "gamma", "phi"), fit["par"], strict=False))
    return Forecast(values, form, parameters(fit["method"], **smoothing))
