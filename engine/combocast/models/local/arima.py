"""ARIMA: the airline model, and one with its orders searched.

The airline model is ARIMA(0,1,1)(0,1,1), or ARIMA(0,1,1) with drift where there is no season.
Once differenced it is a short moving average, whose exact likelihood is one banded Cholesky
factorisation. That takes a twentieth of the time of statsforecast's Kalman filter.
"""

from typing import Any

import numpy as np
from scipy.linalg.lapack import dpbtrf, dpbtrs, dtbtrs
from scipy.optimize import leastsq
from scipy.signal import lfilter

from combocast.core.arrays import Floats
from combocast.core.candidate import Fact, Form
from combocast.models.local.learners import boosted
from combocast.models.local.library import SCALE, run
from combocast.models.protocols import Prediction, Problem, parameters

_AMOUNTS = ("drift", "intercept")  # coefficients in the target's units


def airline(problem: Problem) -> Prediction:
    season = problem.season
    differencing = _polynomial(np.array([-1.0, -1.0]), season)
    changes = np.convolve(problem.y, differencing, "valid")
    start = [-0.3, -0.5 if season > 1 else changes.mean()]
    estimates = leastsq(_innovations, start, (changes, season), ftol=1e-6, full_output=True)[0]
    ahead = _expected_changes(estimates, changes, season, problem.steps)
    every_change = np.append(np.convolve(problem.y, differencing)[: len(problem.y)], ahead)
    values = lfilter([1], differencing, every_change)[len(problem.y) :]
    return Prediction(values, summary=_summary(estimates, season, problem.unit))


def _polynomial(terms: Floats, season: int) -> Floats:
    """(1 + aB)(1 + bB^season), the second factor only if there is a season."""
    if season == 1:
        return np.array([1, terms[0]])
    return np.convolve([1, terms[0]], np.concatenate([[1], np.zeros(season - 1), terms[1:]]))


def _covariances(estimates: Floats, season: int) -> Floats:
    weights = _polynomial(estimates, season)
    return np.correlate(weights, weights, "full")[len(weights) - 1 :]


def _factor(covariances: Floats, length: int) -> Floats:
    factor: Floats = dpbtrf(np.repeat(covariances[:, None], length, axis=1), lower=1)[0]
    return factor


def _drift(estimates: Floats, season: int) -> float:
    return float(estimates[1]) if season == 1 else 0.0


def _innovations(estimates: Floats, changes: Floats, season: int) -> Floats:
    """Scaled so that least squares on them is maximum likelihood."""
    factor = _factor(_covariances(estimates, season), len(changes))
    errors = dtbtrs(factor, changes - _drift(estimates, season), uplo="L")[0]
    scaled: Floats = errors * np.exp(np.log(factor[0]).mean())
    return scaled


def _expected_changes(estimates: Floats, changes: Floats, season: int, steps: int) -> Floats:
    covariances, drift = _covariances(estimates, season), _drift(estimates, season)
    weights = dpbtrs(_factor(covariances, len(changes)), changes - drift, lower=1)[0]
    remembered = np.convolve(weights, covariances)[len(changes) :]
    return np.append(remembered, np.zeros(steps))[:steps] + drift


def _summary(estimates: Floats, season: int, unit: float) -> tuple[Fact, ...]:
    # A term and its reciprocal are the same model; the convention is the one within ±1.
    ma, seasonal_ma = (float(term if abs(term) <= 1 else 1 / term) for term in estimates)
    if season == 1:
        name, other = "ARIMA(0,1,1)", Fact("coefficient", "drift", float(estimates[1]) * unit)
    else:
        name, other = f"ARIMA(0,1,1)(0,1,1)[{season}]", Fact("coefficient", "sma1", seasonal_ma)
    return (*parameters(name), Fact("coefficient", "ma1", ma), other)


def auto_arima(problem: Problem) -> Prediction:
    return _described(problem, *_searched(problem))


def arima_boost(problem: Problem) -> Prediction:
    values, fit = _searched(problem)
    return boosted(problem, _described(problem, values, fit), fit["residuals"] / SCALE)


def _searched(problem: Problem) -> tuple[Floats, Any]:
    season, form = problem.season, problem.form
    if form and form.get("season") == season and isinstance(orders := form.get("orders"), list):
        try:
            return _given(problem, [int(order) for order in orders], bool(form["constant"]))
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


def _described(problem: Problem, values: Floats, fit: Any) -> Prediction:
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
    return Prediction(values, form, (*parameters(name), *coefficients))
