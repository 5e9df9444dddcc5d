"""The time that `combocast check` foretells for each business panel, beside the job's own.

python -m benchmarks.estimates --data FOLDER [--efforts fast] [--sets m5] [--set engine=spark]
"""

import os
import re
import subprocess
import sys
import time
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from benchmarks import panels
from benchmarks.contest import Contest

_SECONDS_IN = {"second": 1, "minute": 60, "hour": 3600}


def foretold_and_taken(contest: Contest, effort: str, changes: list[str]) -> tuple[float, float]:
    """In seconds. The job is the whole command, from starting Python to its exit."""
    settings = {
        "project_name": "estimate",
        "path": "out",
        "input_data": "history.parquet",
        "combo_variables": list(contest.keys),
        "target_variable": "value",
        "date_type": contest.date_type,
        "forecast_horizon": contest.horizon,
        "effort": effort,
    }
    with TemporaryDirectory(prefix="combocast-benchmark-") as folder:

        def run(command: str) -> str:
            options = [f"--set={change}" for change in changes]
            words = [sys.executable, "-m", "combocast", command, "settings.yaml", *options]
            ended = subprocess.run(words, cwd=folder, capture_output=True, text=True)
            if ended.returncode:
                raise SystemExit(ended.stderr)
            return ended.stdout

        contest.table.to_parquet(Path(folder, "history.parquet"), coerce_timestamps="us")
        Path(folder, "settings.yaml").write_text(yaml.safe_dump(settings | contest.settings))
        foretold = seconds_in(run("check"))
        started = time.perf_counter()
        run("iterate")
        return foretold, time.perf_counter() - started


def seconds_in(findings: str) -> float:
    ((count, unit),) = re.findall(r"roughly ([\d,]+) (second|minute|hour)", findings)
    return float(count.replace(",", "")) * _SECONDS_IN[unit]


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.estimates", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, default=os.environ.get("COMBOCAST_DATA", "data"))
    add("--sets", nargs="+", choices=panels.NAMES, default=list(panels.NAMES))
    add("--efforts", nargs="+", default=["balanced"])
    add("--set", action="append", default=[], metavar="key=value", help="a setting of the jobs")
    options = parser.parse_args()
    print("| Panel | `effort` | Foretold, seconds | Taken | Ratio |\n|---|---|--:|--:|--:|")
    for name in options.sets:
        (contest,) = panels.load(name, options.data, windows=1)
        for effort in options.efforts:
            foretold, taken = foretold_and_taken(contest, effort, options.set)
            cells = f"{foretold:,.0f} | {taken:,.0f} | {foretold / taken:.2f}"
            print(f"| {name} | {effort} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
