"""Ask a foundation model directly, as a worker does."""

import numpy as np

from combocast.core.calendar import Calendar
from combocast.core.series import Series
from combocast.models.foundation import Order, fill_orders, find_sources, usual_candidate

END = 100


def series_of(values, date_type="month", **regressors):
    values = np.array(values, dtype=float)
    return Series(Calendar(date_type), END + 1 - len(values), values, regressors)


def forecasts_of(model, *series, horizon=3, origins=(END,), folder=None):
    """For each series, its forecasts by origin."""
    orders = [Order(one, usual_candidate(model, one), origins) for one in series]
    return [one.forecasts for one in fill_orders(orders, horizon, find_sources([model], folder))]
