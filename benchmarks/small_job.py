"""Time `combocast iterate` on six monthly series, from start to exit, with default settings.

python benchmarks/small_job.py [--beside PATH] [--engine spark] [--repeats N]

PATH is another checkout, or a folder into which a release was installed. The two take turns, each
time in a new project, and the medians are given. Both use this environment's libraries.
"""

import compileall
import os
import subprocess
import sys
import time
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

SETTINGS = """\
project_name: small
path: results
input_data: sales.csv
combo_variables: [Product]
target_variable: Amount
date_type: month
forecast_horizon: 12
"""
SERIES, MONTHS = 6, 60
EVENT_LOG = {"enabled": "true", "compress": "false", "rolling.enabled": "false", "dir": "events"}


def sales() -> pd.DataFrame:
    product, month = np.divmod(np.arange(SERIES * MONTHS), MONTHS)
    trend, season = 1 + month / 200, 1 + np.sin(month * np.pi / 6 + product) / 5
    noise = np.random.default_rng(0).lognormal(0, 0.05, len(month))
    amounts = 1000 * (product + 1) * trend * season * noise
    dates = np.datetime64("2020-01") + month
    return pd.DataFrame({"Product": product, "Date": dates, "Amount": amounts.round(2)})


def package_folder(path: Path) -> Path:
    """Compiled, as an installation would leave it."""
    for folder in (path / "engine", path):
        if (folder / "combocast").is_dir():
            compileall.compile_dir(folder / "combocast", quiet=1)
            return folder.resolve()
    sys.exit(f"{path} holds no combocast.")


def measure(package: Path, engine: str) -> dict[str, float]:
    with TemporaryDirectory() as name:
        (events := Path(name, "events")).mkdir()
        sales().to_csv(Path(name, "sales.csv"), index=False)
        Path(name, "settings.yaml").write_text(f"{SETTINGS}engine: {engine}\n")
        java = [f"-Dspark.eventLog.{option}={value}" for option, value in EVENT_LOG.items()]
        environment = os.environ | {
            "PYTHONPATH": str(package),
            "JAVA_TOOL_OPTIONS": " ".join([os.environ.get("JAVA_TOOL_OPTIONS", ""), *java]),
        }
        command = [sys.executable, "-m", "combocast", "iterate", "settings.yaml"]
        began = time.perf_counter()
        job = subprocess.run(command, cwd=name, env=environment, capture_output=True, text=True)
        figures = {"Seconds": time.perf_counter() - began}
        if job.returncode or "Warning:" in job.stderr:  # a job that logged nothing would look quick
            sys.exit(job.stderr)
        if engine == "spark":
            logs = [file.read_bytes() for file in events.iterdir()]
            figures["Spark jobs"] = sum(log.count(b'"SparkListenerJobStart"') for log in logs)
        return figures


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--beside", type=Path, metavar="PATH")
    parser.add_argument("--engine", choices=("local", "spark"), default="local")
    parser.add_argument("--repeats", type=int, help="default: 5, or 1 on Spark")
    given = parser.parse_args()
    packages = {"This checkout": package_folder(Path(__file__).resolve().parents[1])}
    if given.beside:
        packages["The other"] = package_folder(given.beside)
    runs = [
        {"Code": name, **measure(package, given.engine)}
        for _ in range(given.repeats or (1 if given.engine == "spark" else 5))
        for name, package in packages.items()
    ]
    medians = pd.DataFrame(runs).groupby("Code", sort=False).median().T
    if given.beside:
        medians["Ratio"] = medians["This checkout"] / medians["The other"]
    print(f"| | {' | '.join(medians.columns)} |\n|---|{'--:|' * len(medians.columns)}")
    for name, figures in medians.iterrows():
        print(f"| {name} | {' | '.join(f'{round(one, 2):g}' for one in figures)} |")


if __name__ == "__main__":
    main()
