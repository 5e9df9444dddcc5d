"""Fits of one model, with no search around them."""

import numpy as np

from combocast.core.candidate import Candidate, Recipe
from combocast.core.series import Regressor
from combocast.core.task import Task
from combocast.models.fitting import fit
from combocast.models.recipes.history import batches
from combocast.models.registry import LOCAL_MODELS
from support.combos import series_of
from support.projects import seasonal
from support.spark import require


def require_model(name):
    remedy = LOCAL_MODELS[name].needs.unmet()
    require(not remedy, f"{name}: {remedy}")


def fitted(model, series, steps=6, task=None, **recipe):
    require_model(model)
    candidate = Candidate(model, Recipe(**recipe))
    return fit(candidate, series, task or Task(steps), steps, summarise=True)


def problem_of(series, task, **recipe):
    (batch,) = batches([series], task, task.horizon, Recipe(**recipe), is_literal=True)
    return next(batch.problems())


def facts(forecast, section):
    return {
        fact.name: fact.text or fact.value for fact in forecast.summary if fact.section == section
    }


def priced(future_price, date_type="month", length=60):
    """Each unit of price costs 15 of sales."""
    price = np.append(np.random.default_rng(5).uniform(8, 12, length), np.full(6, future_price))
    sales = seasonal(length, level=200, noise=3, period=12 if date_type == "month" else 1) - 15 * (
        price[:length] - 10
    )
    return series_of(sales, date_type, price=Regressor(price, known=True))
