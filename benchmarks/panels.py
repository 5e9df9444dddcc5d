"""Business panels with drivers and calendars, beside two peers on the same windows."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import direct_trees, scores, zero_shot
from benchmarks.business import Source, contests_from
from benchmarks.contest import Contest
from benchmarks.fitting import Timed, remembered
from benchmarks.product import enter_alone

NAMES = ["orange_juice", "m5", "aus_retail", "hk_crossings", "pedestrians"]
WINDOWS, UNTUNED_WINDOWS = 6, 2  # the last ones. Tune on those before the untuned.
_RECENT = 5  # periods, in which a series must have a value to be scored


def load(name: str, folder: Path, windows: int = WINDOWS) -> list[Contest]:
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


def measure(contests: list[Contest]) -> dict[str, float]:
    """Pooled over the windows. A method gives its 10%, point and 90% forecasts, and its seconds."""
    methods: dict[str, Timed] = {
        "combocast": _combocast,
        "LightGBM": remembered("lightgbm", direct_trees.timed_quantiles),
        "Chronos-2": remembered("chronos2", zero_shot.timed_quantiles),
    }
    actual = np.vstack([contest.test for contest in contests])
    untuned = slice(sum(map(len, contests[:UNTUNED_WINDOWS])))
    figures = {}
    for name, method in methods.items():
        forecasts, seconds = zip(*map(method, contests), strict=True)
        low, point, high = np.vstack(forecasts).swapaxes(0, 1)
        figures[f"seconds {name}"] = np.mean(seconds)
        for family, rows in (("", slice(None)), ("untuned ", untuned)):
            figures[f"{family}wmape {name}"] = scores.wmape(actual[rows], point[rows])
            figures[f"{family}tails {name}"] = scores.tail_loss(actual[rows], low[rows], high[rows])
    return figures


def _combocast(contest: Contest) -> tuple[np.ndarray, float]:
    entry = enter_alone(contest)
    columns = [entry.columns[name] for name in ("lo_80", "forecast", "hi_80")]
    return np.stack(columns, axis=1), entry.cpu_seconds
