"""ARIMA with its orders searched."""

from typing import Any

from combocast.core.arrays import Floats
from combocast.core.candidate import Fact, Forecast, Form
from combocast.models.families.boosting import boosted
from combocast.models.families.library import SCALE, run
from combocast.models.problem import Problem, parameters

_AMOUNTS = ("drift", "intercept")  # coefficients in the target's units


def auto_arima(problem: Problem) -> Forecast:
    return _described(problem, *_fit(problem))


def arima_boost(problem: Problem) -> Forecast:
    values, fit = _fit(problem)
    return boosted(problem, _described(problem, values, fit), fit["residuals"] / SCALE)


def _fit(problem: Problem) -> tuple[Floats, Any]:
    season, form = problem.season, problem.form
    if form and form.get("season") == season and isinstance(orders := form.get("orders"), list):
        try:
            return _given(problem, [int(one) for one in orders], bool(form["constant"]))
        except (ValueError, RuntimeError):
            pass  # the orders no longer suit the data
    quick = problem.task.effort != "thorough"
    return run("AutoARIMA", problem.y, problem.steps, season_length=season, approximation=quick)


def _given(problem: Problem, orders: list[int], constant: bool) -> tuple[Floats, Any]:
    return run(
        "ARIMA",
        problem.y,
        problem.steps,
        order=tuple(orders[:3]),
        seasonal_order=tuple(orders[3:]),
        season_length=problem.season,
        include_constant=constant,
        method="CSS-ML",
    )


def _described(problem: Problem, values: Floats, fit: Any) -> Forecast:
    p, q, seasonal_p, seasonal_q, season, d, seasonal_d = map(int, fit["arma"])
    form: Form = {
        "orders": [p, d, q, seasonal_p, seasonal_d, seasonal_q],
        "season": problem.season,
        "constant": any(name in fit["coef"] for name in _AMOUNTS),
    }
    name = f"ARIMA({p},{d},{q})"
    if seasonal_p or seasonal_d or seasonal_q:
        name += f"({seasonal_p},{seasonal_d},{seasonal_q})[{season}]"
    coefficients = [
        Fact("coefficient", term, float(value) * (problem.unit / SCALE if term in _AMOUNTS else 1))
        for term, value in fit["coef"].items()
    ]
    return Forecast(values, form, (*parameters(name), *coefficients))
