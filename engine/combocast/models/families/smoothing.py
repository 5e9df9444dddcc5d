"""Relatives of exponential smoothing that choose their own form."""

from dataclasses import replace

from combocast.core.candidate import Forecast
from combocast.models.families.library import run
from combocast.models.problem import Problem, parameters


def theta(problem: Problem) -> Forecast:
    season = problem.season
    values, fit = run("DynamicOptimizedTheta", problem.y, problem.steps, season_length=season)
    alpha, weight = fit["par"]["alpha"], fit["par"]["theta"]
    return Forecast(values, summary=parameters("DynamicOptimizedTheta", alpha=alpha, theta=weight))


def ces(problem: Problem) -> Forecast:
    values, fit = run("AutoCES", problem.y, problem.steps, season_length=problem.season)
    return Forecast(values, summary=parameters(f"CES({fit['seasontype']})", **fit["par"]))


def mstl(problem: Problem) -> Forecast:
    """STL takes the periods that the history holds twice; any other is adjusted for."""
    from statsforecast.models import AutoETS

    periods = _repeated(problem)
    if not periods:
        values, _ = run("AutoETS", problem.y, problem.steps, model="AZN")
        return Forecast(values, summary=parameters("ETS"))
    values, _ = run(
        "MSTL",
        problem.y,
        problem.steps,
        season_length=periods,
        trend_forecaster=AutoETS(model="AZN"),
    )
    return Forecast(values, summary=parameters(f"MSTL{periods}"))


def tbats(problem: Problem) -> Forecast:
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
    forecast = Forecast(values, summary=parameters(f"TBATS{periods}", aic=fit["aic"]))
    return replace(
        forecast,
        form={"trend": bool(chosen["use_trend"]), "damped": bool(chosen["use_damped_trend"])},
    )


def _repeated(problem: Problem) -> list[int]:
    return sorted(round(period) for period in problem.periods if len(problem.y) > 2 * period)
