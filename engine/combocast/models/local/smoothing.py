"""Exponential smoothing and its relatives, each of which chooses its own form."""

from dataclasses import replace
from typing import Any

from combocast.core.candidate import Form
from combocast.models.local.library import run
from combocast.models.protocols import Prediction, Problem, parameters


def ets(problem: Problem) -> Prediction:
    values, fit = run("AutoETS", problem.y, problem.steps, **_search_space(problem))
    form: Form = {"type": fit["components"][:3], "damped": fit["components"][3] == "D"}
    smoothing = dict(zip(("alpha", "beta", "gamma", "phi"), fit["par"], strict=False))
    return Prediction(values, form, parameters(fit["method"], **smoothing))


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


def ces(problem: Problem) -> Prediction:
    values, fit = run("AutoCES", problem.y, problem.steps, season_length=problem.season)
    return Prediction(values, summary=parameters(f"CES({fit['seasontype']})", **fit["par"]))


def mstl(problem: Problem) -> Prediction:
    return _after_stl(problem, "ETS", model="AZN")


def stl_arima(problem: Problem) -> Prediction:
    return _after_stl(problem, "ARIMA", approximation=True)


def _after_stl(problem: Problem, kind: str, **options: object) -> Prediction:
    """STL takes the periods that the history holds twice; any other is adjusted for."""
    from statsforecast import models

    periods = _repeated(problem)
    if not periods:
        values, _ = run(f"Auto{kind}", problem.y, problem.steps, **options)
        return Prediction(values, summary=parameters(kind))
    rest = getattr(models, f"Auto{kind}")(**options)
    values, _ = run("MSTL", problem.y, problem.steps, season_length=periods, trend_forecaster=rest)
    return Prediction(values, summary=parameters(f"MSTL{periods} + {kind}"))


def tbats(problem: Problem) -> Prediction:
    """Box-Cox and ARMA errors multiply the cost, so the recipe and `thorough` decide them."""
    periods = _repeated(problem) or [1]
    form = problem.form or {}
    values, fit = run(
        "AutoTBATS",
        problem.y,
        problem.steps,
        season_length=periods,
        use_boxcox=False,
        use_trend=form.get("trend"),
        use_damped_trend=form.get("damped"),
        use_arma_errors=problem.task.effort == "thorough",
    )
    chosen = fit["description"]
    forecast = Prediction(values, summary=parameters(f"TBATS{periods}", aic=fit["aic"]))
    return replace(
        forecast,
        form={"trend": bool(chosen["use_trend"]), "damped": bool(chosen["use_damped_trend"])},
    )


def _repeated(problem: Problem) -> list[int]:
    return sorted(round(period) for period in problem.periods if len(problem.y) > 2 * period)
