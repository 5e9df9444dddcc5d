"""The update job: its cost and accuracy beside a fresh search, and a year of a real ledger.

python -m benchmarks.update cost [--sample N]
python -m benchmarks.update replay phl_city_revenue.csv [--first 2018-06]
"""

import time
from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import combocast
from benchmarks import competitions
from benchmarks.contest import Contest
from benchmarks.product import cpu_time
from benchmarks.scores import mase

LEDGER = {
    "combo_variables": ["Category", "Account", "Kind"],
    "target_variable": "Amount",
    "date_type": "month",
    "fiscal_year_start": 7,
    "forecast_horizon": 12,
    "negative_forecast": True,
    "allow_iterate_forecast": True,
}
LAST_REPLAYED = "2020-06"


def cost(contest: Contest, behind: int, folder: Path) -> None:
    """The first search is not timed, and pays for the imports of both jobs that are."""
    dates = np.sort(contest.table["Date"].unique())
    earlier = contest.table[contest.table["Date"] <= dates[-1 - behind]]
    combocast.iterate_forecast(_agent(contest, folder / "updated", earlier))
    updated = _measure(combocast.update_forecast, contest, folder / "updated")
    fresh = _measure(combocast.iterate_forecast, contest, folder / "fresh")
    print(f"{len(contest):,} series; the stored search is {behind} months old\n")
    print("| | Fresh `iterate` | `update` | Ratio |\n|---|--:|--:|--:|")
    for name, digits in (("Seconds", 0), ("CPU seconds", 0), ("MASE", 3)):
        search, update = fresh[name], updated[name]
        print(f"| {name} | {search:.{digits}f} | {update:.{digits}f} | {update / search:.3f} |")


def replay(csv: Path, folder: Path, first: str = "2019-06", **settings: Any) -> dict[str, str]:
    """Each month's summary. A job gets only the rows up to its month. A hold is accepted."""
    ledger = pd.read_csv(csv, parse_dates=["Date"])
    project = combocast.set_project_info("ledger", folder, **LEDGER | {"effort": "fast"} | settings)
    summaries = {}
    for month in pd.date_range(first, LAST_REPLAYED, freq="MS"):
        agent = combocast.set_agent_info(project, input_data=ledger[ledger["Date"] <= month])
        job = combocast.iterate_forecast if not summaries else combocast.update_forecast
        try:
            summary = str(job(agent))
        except combocast.HeldError as held:
            summary = f"{held}\n{combocast.publish_forecast(agent)}"
        summaries[f"{month:%Y-%m}"] = summary
    return summaries


def _agent(contest: Contest, folder: Path, table: pd.DataFrame) -> Any:
    project = combocast.set_project_info("m3", folder, "id", "value", contest.date_type)
    return combocast.set_agent_info(project, input_data=table, forecast_horizon=contest.horizon)


def _measure(job: Callable[[Any], object], contest: Contest, folder: Path) -> dict[str, float]:
    agent = _agent(contest, folder, contest.table)
    started, cpu_started = time.perf_counter(), cpu_time()
    job(agent)
    times = {"Seconds": time.perf_counter() - started, "CPU seconds": cpu_time() - cpu_started}
    rows = combocast.get_agent_forecast(agent)
    forecast = rows.pivot(index="id", columns="horizon", values="forecast").loc[contest.keys["id"]]
    return times | {"MASE": float(mase(contest, forecast.to_numpy()).mean())}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    m3 = commands.add_parser("cost")
    m3.add_argument("--sample", type=int, help="so many of M3's monthly series, not all")
    m3.add_argument("--behind", type=int, default=6, help="months that the first search lacks")
    ledger = commands.add_parser("replay")
    ledger.add_argument("csv", type=Path)
    ledger.add_argument("--first", default="2019-06", help="the month of the search")
    arguments = parser.parse_args()
    with TemporaryDirectory(prefix="combocast-benchmark-") as folder:
        if arguments.command == "cost":
            contest = competitions.load("m3_monthly").sample(arguments.sample)
            cost(contest, arguments.behind, Path(folder))
        else:
            for month, summary in replay(arguments.csv, Path(folder), arguments.first).items():
                print(f"{month}\n{summary}\n")


if __name__ == "__main__":
    main()
