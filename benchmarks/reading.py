"""Time reading and checking at 1 and 10 million rows, beside a bare `pandas.read_csv`.

python benchmarks/reading.py [MILLIONS...]. Formats other than plain CSV run at the least size,
where each figure is the median of three turns.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import pandas as pd

from combocast.inputs import read_input
from combocast.runtime import open_runtime
from combocast.settings import validate_settings

DAYS = 1000


def write_files(rows: int, folder: Path) -> None:
    table = duckdb.sql(
        f"""SELECT 'Region ' || (n // {DAYS} % 20) AS Region, 'SKU' || (n // {DAYS}) AS Product,
              DATE '2020-01-01' + CAST(n % {DAYS} AS INT) AS Date, hash(n) % 1000000 / 100 AS Amount
            FROM range({rows}) AS numbers(n)"""
    )
    table.write_parquet(str(folder / "clean.parquet"))
    table.write_csv(str(folder / "clean.csv"))
    table.select(
        "Region, Product, strftime(Date, '%d.%m.%Y') AS Date, "
        "translate(format('{:,.2f}', Amount), ',.', '.,') || ' €' AS Amount"
    ).write_csv(str(folder / "local.csv"), sep=";")


def read_and_check(file: Path) -> None:
    settings = validate_settings(
        {
            "project_name": "reading",
            "path": file.parent,
            "combo_variables": ["Region", "Product"],
            "target_variable": "Amount",
            "date_type": "day",
            "forecast_horizon": 28,
        }
    )
    with open_runtime(settings) as runtime:
        read_input(file, settings, runtime)


def timed(work: Callable[[], object]) -> tuple[float, float]:
    cpu, wall = time.process_time(), time.perf_counter()
    work()
    return time.process_time() - cpu, time.perf_counter() - wall


def main(sizes: list[float]) -> None:
    print("| Million rows | Input | CPU seconds | Times pandas's | Wall seconds |")
    print("|--:|---|--:|--:|--:|")
    for millions in sizes:
        with TemporaryDirectory() as name:
            write_files(int(millions * 1e6), folder := Path(name))
            cases = {
                "`pandas.read_csv` alone, unchecked": partial(pd.read_csv, folder / "clean.csv"),
                "CSV": partial(read_and_check, folder / "clean.csv"),
            }
            if millions == min(sizes):
                cases["Parquet"] = partial(read_and_check, folder / "clean.parquet")
                cases["CSV with `31.01.2024;1.200,50 €`"] = partial(
                    read_and_check, folder / "local.csv"
                )
            turns = range(3 if millions == min(sizes) else 1)
            times = np.median([[timed(work) for work in cases.values()] for _ in turns], axis=0)
            for label, (cpu, wall) in zip(cases, times, strict=True):
                figures = f"{cpu:.2f} | {cpu / times[0, 0]:.1f} | {wall:.1f}"
                print(f"| {millions:g} | {label} | {figures} |", flush=True)


if __name__ == "__main__":
    main([float(size) for size in sys.argv[1:]] or [1, 10])
