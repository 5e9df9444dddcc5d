"""The rows of the tables that have a figure for each future date. `where` picks the nodes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from combocast.core.arrays import Flags
from combocast.hierarchy.levels import level_of
from combocast.hierarchy.reconciliation import NAMES_KEPT
from combocast.inputs.wording import some
from combocast.pipeline.batches import Block
from combocast.pipeline.results.issuing import Issued
from combocast.tables.intervals import BOUNDS, bound_columns


def forecasts(issued: Issued, where: Flags) -> Iterator[Block]:
    yield issued.results.rows(where[:, None], _columns(issued))


def reconciled(issued: Issued, where: Flags) -> Iterator[Block]:
    results, name_of = issued.results, issued.results.layout.level_name
    made = [result.reconciled for result in results.each]
    counts = [outcome.leaves_left_out if outcome else 0 for outcome in made]
    names = [outcome.left_out if outcome else () for outcome in made]
    by_node = {
        "level": [name_of(level_of(result.combo.labels)) for result in results.each],
        "is_leaf": results.is_leaf,
        "leaves_left_out": counts,
        "left_out": [some(*left, NAMES_KEPT) or None for left in zip(names, counts, strict=True)],
    }
    columns = {name: np.array(cells, dtype=object)[:, None] for name, cells in by_node.items()}
    columns["base_forecast"] = results.reconciled("base_forecast", issued.forecast.point)
    yield results.rows(where[:, None], _columns(issued) | columns)


def quantiles(issued: Issued, where: Flags, levels: tuple[float, ...]) -> Iterator[Block]:
    columns = {
        "date": issued.forecast.dates,
        "quantile": np.array(levels)[:, None],
        "value": issued.forecast.distribution.quantiles(levels).swapaxes(0, 1),
        "is_leaf": issued.results.is_leaf[:, None, None],
    }
    yield issued.results.rows(where[:, None, None], columns)


def daily(issued: Issued, where: Flags) -> Iterator[Block]:
    weeks, days = _columns(issued), np.where(issued.results.kinds == "flow", 7, 1)[:, None]
    amounts = ["forecast", *BOUNDS, "model_forecast", "expected_value"]
    shares = weeks | {name: weeks[name] / days for name in amounts}
    for day in np.arange(7) - issued.results.calendar.days_before:
        yield issued.results.rows(where[:, None], shares | {"date_day": weeks["date"] + day})


def _columns(issued: Issued) -> dict[str, Any]:
    forecast = issued.forecast
    return {
        "date": forecast.dates,
        "horizon": np.arange(1, len(forecast.dates) + 1),
        "forecast": forecast.point,
        "model_forecast": issued.results.reconciled("model_forecast", forecast.point),
        "expected_value": issued.expected,
        **bound_columns(forecast.distribution, forecast.point),
    }
