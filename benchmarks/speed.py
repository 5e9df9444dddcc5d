"""Time whole commands with default settings, from start to exit.

python -m benchmarks.speed [--series N] [--engine spark] [--beside PATH] [--repeats N] [--jobs ...]

PATH is another checkout, or a folder into which a release was installed. The two take turns, each
time in a new project, and the medians are given. Both use this environment's libraries.
"""

import compileall
import os
import subprocess
import sys
import time
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks import competitions

HORIZON = 12
JOBS = ("iterate", "update", "reconcile", "replay")
SETTINGS = f"""\
project_name: speed
path: results
input_data: history.csv
combo_variables: [id]
target_variable: value
date_type: month
forecast_horizon: {HORIZON}
total_rows: keep
"""
PEER = f"""
import pandas as pd
from lightgbm import LGBMRegressor
from mlforecast import MLForecast
from mlforecast.target_transforms import LocalStandardScaler

table = pd.read_csv("history.csv", parse_dates=["Date"])
names = dict(id_col="id", time_col="Date", target_col="value")
peer = MLForecast(
    LGBMRegressor(verbose=-1), "MS", range(1, 13), date_features=["month"],
    target_transforms=[LocalStandardScaler()],
)
peer.cross_validation(table, n_windows=4, h={HORIZON}, step_size={HORIZON // 2}, **names)
peer.fit(table, **names).predict({HORIZON})
"""


def history(count: int) -> pd.DataFrame:
    """M3's and Tourism's monthly series in a random order, over and over, with 1% of noise."""
    rng = np.random.default_rng(0)
    real = [*competitions.load("m3_monthly").train, *competitions.load("tourism_monthly").train]
    picked = (real[at] for at in np.resize(rng.permutation(len(real)), count))
    series = [(one * rng.lognormal(0, 0.01, len(one))).round(2) for one in picked]
    return competitions.table_of(pd.Series([f"s{at}" for at in range(count)]), series, "month")


def package_folder(path: Path) -> Path:
    """Compiled, as an installation would leave it."""
    for folder in (path / "engine", path):
        if (folder / "combocast").is_dir():
            compileall.compile_dir(folder / "combocast", quiet=1)
            return folder.resolve()
    sys.exit(f"{path} holds no combocast.")


def seconds_of(arguments: Sequence[str], folder: Path, **environment: str) -> float:
    began, command = time.perf_counter(), [sys.executable, *arguments]
    job = subprocess.run(
        command, cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )
    if job.returncode or "not logged" in job.stderr:  # a job that logged nothing would look quick
        sys.exit(job.stderr)
    return time.perf_counter() - began


def timed_jobs(
    package: Path, table: pd.DataFrame, engine: str, jobs: Sequence[str]
) -> Iterator[tuple[str, float]]:
    """A search that lacks the last month, an update with it, one override, and twelve origins."""
    last = table["Date"].max()
    with TemporaryDirectory() as name:
        folder, settings = Path(name), f"{SETTINGS}engine: {engine}\n"
        for job in jobs:
            given = table[table["Date"] < last] if job == "iterate" else table
            given.to_csv(folder / "history.csv", index=False)
            if job == "reconcile":
                month = last + pd.DateOffset(months=2)
                (folder / "overrides.csv").write_text(f"id,date,percent\ns0,{month:%Y-%m-%d},10\n")
                settings += "overrides: overrides.csv\n"
            (folder / "settings.yaml").write_text(settings)
            options = ["--origins=12"] if job == "replay" else []
            command = ["-m", "combocast", job, "settings.yaml", *options]
            yield job, seconds_of(command, folder, PYTHONPATH=str(package))


def peer_seconds(table: pd.DataFrame) -> float:
    """mlforecast's four backtests and a forecast, by one model, with nothing stored."""
    with TemporaryDirectory() as name:
        table.to_csv(Path(name, "history.csv"), index=False)
        return seconds_of(["-c", PEER], Path(name))


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=3068)
    parser.add_argument("--engine", choices=("local", "spark"), default="local")
    parser.add_argument("--beside", type=Path, metavar="PATH")
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=len(JOBS), help=f"the first so many of {JOBS}")
    given = parser.parse_args()
    table = history(given.series)
    packages = {"This checkout": package_folder(Path(__file__).resolve().parents[1])}
    if given.beside:
        packages["The other"] = package_folder(given.beside)
    jobs = JOBS[: given.jobs]
    if given.beside:  # the last release has no replay
        jobs = tuple(job for job in jobs if job != "replay")
    runs = [
        {"Code": name, **dict(timed_jobs(package, table, given.engine, jobs))}
        for _ in range(given.repeats)
        for name, package in packages.items()
    ]
    medians = pd.DataFrame(runs).groupby("Code", sort=False).median().T
    if given.beside:
        medians["Ratio"] = medians["This checkout"] / medians["The other"]
    print(f"| Seconds | {' | '.join(medians.columns)} |\n|---|{'--:|' * len(medians.columns)}")
    for name, figures in medians.iterrows():
        print(f"| `{name}` | {' | '.join(f'{round(one, 2):g}' for one in figures)} |")
    print(f"\nmlforecast: {np.median([peer_seconds(table) for _ in range(given.repeats)]):.1f} s")


if __name__ == "__main__":
    main()
