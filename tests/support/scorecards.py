"""Rows in the shape of `replay_forecasts`, and the scorecard of them."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.project.latest_replay import save_replay
from combocast.project.request import Request, new_run
from combocast.project.version import Version
from combocast.runtime import open_runtime
from combocast.scorecard.card import scorecards
from combocast.scorecard.records import replayed
from combocast.settings import validate_settings
from combocast.tables.layout import Column, Layout
from combocast.tables.replay import NO_VERSION, REPLAY_FORECASTS

KEYS = ["Region", "Product"]
SERIES = [(region, product) for region in ("North", "South") for product in ("Tea", "Oats", "Rye")]
MONTHS = pd.date_range("2021-01-01", periods=60, freq="MS").date


def replay_rows(noises, origins=12, horizon=3, series=SERIES, seed=0):
    """Each source misses by its own noise, which may be a dict by product."""
    rng = np.random.default_rng(seed)
    actuals = rng.uniform(80, 120, (len(series), len(MONTHS)))
    rows = pd.DataFrame(
        {
            "combo": "--".join(keys),
            **dict(zip(KEYS, keys, strict=True)),
            "source": source,
            "origin": MONTHS[origin],
            "date": MONTHS[origin + lag],
            "horizon": lag,
            "actual": actuals[at, origin + lag],
            "forecast": actuals[at, origin + lag]
            + rng.normal(0, noise[keys[1]] if isinstance(noise, dict) else noise),
        }
        for source, noise in noises.items()
        for at, keys in enumerate(series)
        for origin in range(origins)
        for lag in range(1, horizon + 1)
    )
    return rows.assign(agent_version=0, level="Region / Product", is_leaf=True)


def store_replay(settings, rows):
    layout = Layout("month", date(2025, 12, 1), tuple(Column(key, key) for key in KEYS))
    layout = replace(layout, measures=settings.read_measures())
    run = new_run(Request("replay", settings, layout, "", "", "", len(SERIES)), NO_VERSION)
    schema = REPLAY_FORECASTS.schema(layout)
    table = pa.Table.from_pandas(rows.reindex(columns=schema.names), schema, preserve_index=False)
    with open_runtime(settings) as runtime:
        save_replay(Version(runtime, run), runtime.frame(table))


def settings_in(folder, **changes):
    usual = {
        "project_name": "test",
        "path": str(folder),
        "combo_variables": KEYS,
        "target_variable": "value",
        "date_type": "month",
        "forecast_horizon": 3,
    }
    return validate_settings(usual | changes)


def card_of(folder, rows, **changes):
    store_replay(settings := settings_in(folder, **changes), rows)
    with open_runtime(settings) as runtime:
        (card,) = scorecards(replayed(runtime))
    return card


def scores_by(comparison, name):
    (cut,) = (cut for cut in comparison.cuts if cut.name == name)
    return {score.label: score for score in cut.scores}


def wmape(rows):
    return (rows["forecast"] - rows["actual"]).abs().sum() / rows["actual"].abs().sum()
