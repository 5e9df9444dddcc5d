"""Chronos-2 by itself, as the panels' peer: one forecast, with no backtest and no tables."""

import time
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.contest import Contest
from combocast.core.calendar import periods_of

_CONTEXT = 1024
_SERIES_PER_PASS = 64  # drivers count; its cost grows with the square of this


def timed_quantiles(contest: Contest) -> tuple[np.ndarray, float]:
    """At 10%, 50% and 90%, by series, level and step; and the model's CPU seconds on one thread."""
    model, inputs = _model(), _inputs(contest)
    started = time.process_time()
    quantiles = model.predict(inputs, contest.horizon, batch_size=_SERIES_PER_PASS)
    seconds = time.process_time() - started
    levels = [model.quantiles.index(level) for level in (0.1, 0.5, 0.9)]
    return np.array([series[0, levels].numpy() for series in quantiles]), seconds


@cache
def _model() -> Any:
    import torch
    from chronos import BaseChronosPipeline

    torch.set_num_threads(1)
    model = BaseChronosPipeline.from_pretrained("amazon/chronos-2", device_map="cpu")
    model.predict([np.arange(32.0)], 1)  # the weights are read on first use
    return model


def _inputs(contest: Contest) -> list[dict[str, Any]]:
    if not contest.settings["external_regressors"]:
        return [{"target": train[-_CONTEXT:]} for train in contest.train]
    table = contest.table.set_index(periods_of(contest.table["Date"], contest.date_type))
    (end,) = periods_of([contest.settings["hist_end_date"]], contest.date_type)
    by_series = dict(iter(table.groupby(list(contest.keys))))
    inputs = []
    for keys, train in zip(contest.keys.itertuples(index=False), contest.train, strict=True):
        length = min(len(train), _CONTEXT)
        rows = by_series[keys].reindex(end + np.arange(1 - length, contest.horizon + 1))
        drivers = {name: _covariate(rows[name]) for name in contest.settings["external_regressors"]}
        inputs.append(
            {
                "target": train[-length:],
                "past_covariates": {name: one[:length] for name, one in drivers.items()},
                "future_covariates": {name: one[length:] for name, one in drivers.items()},
            }
        )
    return inputs


def _covariate(column: pd.Series) -> np.ndarray:
    return column.to_numpy(float if pd.api.types.is_numeric_dtype(column) else str)
