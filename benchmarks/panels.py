"""Business panels with drivers and calendars, scored as their peers were."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import scores, zero_shot
from benchmarks.business import Source, contests_from
from benchmarks.contest import Contest
from benchmarks.product import enter_alone

# WMAPE on the same windows, measured once outside this harness (docs/benchmarks.md).
PEERS = {
    "orange_juice": {"LightGBM": 0.520, "Chronos-2": 0.478},
    "m5": {"LightGBM": 0.409, "Chronos-2": 0.406},
    "aus_retail": {"LightGBM": 0.0290, "Chronos-2": 0.0286},
    "hk_crossings": {"LightGBM": 0.160, "Chronos-2": 0.156},
    "pedestrians": {"LightGBM": 0.160, "Chronos-2": 0.171},
}
WITH_CHRONOS = {"effort": "fast", "foundation_models": ["chronos2"]}
REPORTED_WINDOWS = 2  # the last ones. Tune on those before them.
_RECENT = 5  # periods, in which a series must have a value to be scored


def load(name: str, folder: Path, windows: int = REPORTED_WINDOWS) -> list[Contest]:
    """A contest per window, the latest first."""
    listed = json.loads((folder / "panels/panels.json").read_text())
    (about,) = (one for one in listed if one["name"] == name)
    keys, known = tuple(about["keys"]), tuple(about["known"])
    source = Source(
        keys, about["target"], about["date_type"], about["horizon"], windows, known=known
    )
    rows = pd.read_parquet(folder / f"panels/{name}.parquet")
    return [
        replace(one, settings=one.settings | {"holiday_country": about["country"]})
        for one in contests_from(name, rows, source, _RECENT)
    ]


def measure(contests: list[Contest], **settings: Any) -> dict[str, float]:
    """Pooled over the windows."""
    entries = [enter_alone(one, **settings) for one in contests]
    actual = np.vstack([one.test for one in contests])
    forecast = np.vstack([one.forecast for one in entries])
    return {
        "wmape": float(scores.wmape(actual, forecast)),
        "seconds": sum(one.cpu_seconds for one in entries),
    }


def measure_chronos(contests: list[Contest]) -> dict[str, float]:
    forecasts, seconds = zip(*map(zero_shot.timed_forecast, contests), strict=True)
    actual = np.vstack([one.test for one in contests])
    return {"wmape": float(scores.wmape(actual, np.vstack(forecasts))), "seconds": sum(seconds)}
