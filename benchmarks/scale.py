"""What an LLM adds in time and tokens.

python -m benchmarks.scale waits | tokens
"""

import json
import sys
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import yaml

from benchmarks.speed import seconds_of

# By its folder, since mlforecast installs a package named `tests`.
sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.scripted_llm import Request, Response, ScriptedLlm, call

_ROUNDS = [["naive", "drift", "mean"], ["seasonal_median", "regression"], ["sba", "croston"]]


def run_job(history: pd.DataFrame, **settings: Any) -> float:
    """The seconds of the whole command, from starting Python to its exit."""
    with TemporaryDirectory(prefix="combocast-benchmark-") as folder:
        history.to_parquet(Path(folder, "history.parquet"), coerce_timestamps="us")
        usual = {
            "project_name": "scale",
            "path": "out",
            "input_data": "history.parquet",
            "combo_variables": ["id"],
            "target_variable": "value",
            "date_type": "month",
            "forecast_horizon": 6,
            "num_cores": 2,
        }
        (file := Path(folder, "settings.yaml")).write_text(yaml.safe_dump(usual | settings))
        return seconds_of(["-m", "combocast", "iterate", str(file)], Path(folder))


def synthetic(count: int, length: int = 48, freq: str = "MS") -> pd.DataFrame:
    """Seasonal random walks."""
    random = np.random.default_rng(0)
    wave = np.sin(2 * np.pi * np.arange(length) / 12) * random.uniform(0, 0.3, (count, 1))
    walk = random.normal(0, 0.1 / length**0.5, (count, length)).cumsum(axis=1)
    values = np.exp(
        random.normal(6, 1, (count, 1)) + wave + walk + random.normal(0, 0.1, walk.shape)
    )
    dates = pd.date_range(end="2025-12-01", periods=length, freq=freq).date
    ids = np.repeat([f"s{number}" for number in range(count)], length)
    return pd.DataFrame({"id": ids, "Date": np.tile(dates, count), "value": values.ravel()})


def three_rounds(request: Request) -> Response:
    """The chat about the global model is not per combo, and ends at once."""
    if request.turn == len(_ROUNDS) or "series" not in json.loads(request.opening)["data"]:
        return call("commit", names=["default_blend"])
    return call("fit_candidate", candidates=[{"model": one} for one in _ROUNDS[request.turn]])


def waits() -> None:
    print("| Seconds a reply | Seconds | Requests | Most at once |\n|---|--:|--:|--:|")
    for delay in (0, 1):
        with ScriptedLlm(lambda request, by=delay: three_rounds(request).after(by)) as server:
            llm = server.settings(max_concurrency=32)
            seconds = run_job(synthetic(200), llm=llm, llm_revisions=False, weighted_mape_goal=0)
        print(f"| {delay} | {seconds:.0f} | {len(server.requests)} | {server.peak_concurrency} |")


def tokens() -> None:
    print("| Points | Requests | Input tokens |\n|---|--:|--:|")
    for points in (100, 10_000):
        with ScriptedLlm(three_rounds) as server:
            run_job(
                synthetic(1, points, "D"),
                date_type="day",
                llm=server.settings(),
                llm_revisions=False,
                weighted_mape_goal=0,
                run_global_models=False,
            )
        characters = sum(len(json.dumps(one.body, separators=",:")) for one in server.requests)
        print(f"| {points:,} | {len(server.requests)} | {characters // 4:,} |")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (waits, tokens)}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()
