"""Exponential smoothing."""

from typing import Any

from combocast.core.candidate import Forecast, Form
from combocast.models.families.library import run
from combocast.models.problem import Problem, parameters


def ets(problem: Problem) -> Forecast:
    values, fit = run("AutoETS", problem.y, problem.steps, **_search_space(problem))
    form: Form = {"type": fit["components"][:3], "damped": fit["components"][3] == "D"}
    smoothing = dict(zip(("alpha", "beta", "gamma", "phi"), fit["par"], strict=False))
    return Forecast(values, form, parameters(fit["method"], **smoothing))


def _search_space(problem: Problem) -> dict[str, Any]:
    """Error, trend and season, each additive, multiplicative, none or (Z) to be chosen."""
    form = problem.form or {}
    if "type" in form and _suits(str(form["type"]), problem):
        return {"season_length": problem.season, "model": form["type"], "damped": form["damped"]}
    additive_only = problem.task.effort == "fast" and problem.season == 1
    return {"season_length": problem.season, "model": "AZN" if additive_only else "ZZZ"}


def _suits(kind: str, problem: Problem) -> bool:
    signs_allow = "M" not in kind or problem.y.min() > 0
    season_allows = kind.endswith("N") or problem.season > 1
    return bool(signs_allow and season_allows and len(problem.y) >= problem.season + 10)
