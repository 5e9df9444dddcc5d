"""Spark beside the local pool, and what an LLM adds in time and tokens.

python -m benchmarks.scale engines | waits | tokens
"""

import json
import subprocess
import sys
import time
from argparse import ArgumentParser
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import psutil
import yaml

from benchmarks import competitions

# By its folder, since mlforecast installs a package named `tests`.
sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.scripted_llm import Request, Response, ScriptedLlm, call

_ROUNDS = [["naive", "drift", "mean"], ["seasonal_median", "regression"], ["sba", "croston"]]


@dataclass(frozen=True)
class Measured:
    seconds: float
    busy: float  # the share of all cores, in the series stage
    series_seconds: float


def run_job(history: pd.DataFrame, **settings: Any) -> Measured:
    """The whole command, from starting Python to its exit."""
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
        return _watch([sys.executable, "-m", "combocast", "iterate", str(file)])


def _watch(command: list[str]) -> Measured:
    started = time.perf_counter()
    job = psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    marks = {}
    for line in job.stdout:
        print(f"{time.perf_counter() - started:7.0f} s  {line}", end="", file=sys.stderr)
        marks.setdefault(
            line.split(" ")[0].strip(":.\n"), (time.perf_counter(), psutil.cpu_times())
        )
    if job.wait():
        raise SystemExit("The job failed.")
    (began, before), (finished, after) = marks["Forecasting"], marks["Writing"]
    idle = (after.idle - before.idle) / (finished - began) / psutil.cpu_count()
    return Measured(time.perf_counter() - started, 1 - idle, finished - began)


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


def engines() -> None:
    contest = competitions.load("m3_monthly")
    print("| Engine | Seconds | Of which the series stage | Cores busy in it |\n|---|--:|--:|--:|")
    for engine in ("local", "spark"):
        job = run_job(contest.table, engine=engine, forecast_horizon=contest.horizon)
        print(f"| {engine} | {job.seconds:.0f} | {job.series_seconds:.0f} | {job.busy:.0%} |")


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
            job = run_job(synthetic(200), llm=llm, weighted_mape_goal=0)
        print(
            f"| {delay} | {job.seconds:.0f} | {len(server.requests)} | {server.peak_concurrency} |"
        )


def tokens() -> None:
    print("| Points | Requests | Input tokens |\n|---|--:|--:|")
    for points in (100, 10_000):
        with ScriptedLlm(three_rounds) as server:
            run_job(
                synthetic(1, points, "D"),
                date_type="day",
                llm=server.settings(),
                weighted_mape_goal=0,
                run_global_models=False,
            )
        characters = sum(len(json.dumps(one.body, separators=",:")) for one in server.requests)
        print(f"| {points:,} | {len(server.requests)} | {characters // 4:,} |")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (engines, waits, tokens)}
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()
