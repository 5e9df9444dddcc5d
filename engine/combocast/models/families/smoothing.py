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
    return _after_stl(problem, "ETS", model="AZN")


def stl_arima(problem: Problem) -> Forecast:
    return _after_stl(problem, "ARIMA", approximation=True)


def _after_stl(problem: Problem, kind: str, **options: object) -> Forecast:
    """STL takes the periods that the history holds twice; any other is adjusted for."""
    from statsforecast import models

    periods = _repeated(problem)
    if not periods:
        values, _ = run(f"Auto{kind}", problem.y, problem.steps, **options)
        return Forecast(values, summary=parameters(kind))
    rest = getattr(models, f"Auto{kind}")(**options)
    values, _ = run("MSTL", problem.y, problem.steps, season_length=periods, trend_forecaster=rest)
    return Forecast(values, summary=parameters(f"MSTL{periods} + {kind}"))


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
