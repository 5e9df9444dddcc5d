"""How time and memory grow with the panel: iterate, update and reconcile, on Spark with two cores.

python -m benchmarks.growth monthly                  # 20,000 series, then 200,000
python -m benchmarks.growth daily --series 500       # one size

Each size keeps its project and its figures. Run again, it skips the jobs that have finished, and
resumes one that was stopped. Delete the size's folder to start afresh.
"""

import os
import subprocess
import sys
import time
from argparse import ArgumentParser
from dataclasses import dataclass, field
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread

import psutil
import yaml

from benchmarks.fitting import cache_folder
from benchmarks.footprint import Footprint, Watcher
from benchmarks.retailer import RETAILERS, Retailer
from combocast.core.codec import decode, encode

FULL_SIZES = {"monthly": 200_000, "daily": 5000}
_JOBS = {
    "iterate": [],
    "update": ["--set", "input_data=later"],
    "reconcile": ["--set", "overrides=overrides.csv"],
}
_STARTING = "Starting"
_LOOK_EVERY = 1.0  # seconds


@dataclass
class Measured:
    """One job, over all the sittings that it took."""

    stages: dict[str, float] = field(default_factory=dict)  # seconds
    footprint: Footprint = field(default_factory=Footprint)
    sittings: int = 0
    is_done: bool = False

    @property
    def seconds(self) -> float:
        return sum(self.stages.values())


def measured(folder: Path, job: str) -> Measured:
    file = folder / f"{job}.json"
    return decode(Measured, file.read_text()) if file.exists() else Measured()


def prepare(folder: Path, retailer: Retailer, series: int) -> None:
    if (file := folder / "settings.yaml").exists():
        return
    retailer.write_sales(folder / "first", series, retailer.history)
    retailer.write_sales(folder / "later", series, retailer.history + retailer.arrivals)
    retailer.overrides().to_csv(folder / "overrides.csv", index=False)
    project = {"project_name": "growth", "path": "out", "input_data": "first"}
    engine = {"engine": "spark", "num_cores": 2, "effort": "fast"}
    file.write_text(yaml.safe_dump(project | engine | retailer.settings))


def run(folder: Path, job: str, heap: str) -> None:
    """The whole command, from starting Python to its exit."""
    if (figures := measured(folder, job)).is_done:
        return
    print(f"{folder.name}: {job}", flush=True)
    figures.sittings += 1
    process = psutil.Popen(
        [sys.executable, "-m", "combocast", job, "settings.yaml", *_JOBS[job]],
        cwd=folder,
        env={**os.environ, "PYSPARK_SUBMIT_ARGS": f"--driver-memory {heap} pyspark-shell"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    _follow(process, figures, folder / f"{job}.json")
    if process.wait():
        raise SystemExit(f"The job failed. Its project is in {folder}.")
    figures.is_done = True
    _store(figures, folder / f"{job}.json")


def _follow(process: psutil.Popen, figures: Measured, file: Path) -> None:
    """A job logs a line as each stage begins."""
    lines: SimpleQueue[str] = SimpleQueue()
    Thread(target=lambda: list(map(lines.put, process.stderr)), daemon=True).start()
    watcher, stage, since = Watcher(process, figures.footprint), _STARTING, time.monotonic()
    while process.poll() is None or not lines.empty():
        try:
            line = lines.get(timeout=_LOOK_EVERY).rstrip()
        except Empty:
            line = ""
        watcher.look()
        spent, since = time.monotonic() - since, time.monotonic()
        figures.stages[stage] = figures.stages.get(stage, 0.0) + spent
        _store(figures, file)
        if _is_a_stage(line):
            _show(stage, figures)
            stage = line
        elif line:
            print(f"{figures.seconds:8,.0f} s  {line}", flush=True)
    _show(stage, figures)


def _is_a_stage(line: str) -> bool:
    """Its name is a few words, such as `Pooling effects`. Warnings are sentences."""
    return line.partition(" ")[0].endswith("ing") and not line.endswith(".")


def _show(stage: str, figures: Measured) -> None:
    peaks = figures.footprint
    print(
        f"{figures.seconds:8,.0f} s  {stage} took {figures.stages[stage]:,.0f} s. Peaks so far: "
        f"driver {peaks.driver:,.0f} MB, worker {peaks.worker:,.0f} MB, JVM {peaks.jvm:,.0f} MB",
        flush=True,
    )


def _store(figures: Measured, file: Path) -> None:
    (draft := file.with_suffix(".draft")).write_text(encode(figures))
    draft.replace(file)


def table(folders: dict[int, Path]) -> str:
    """The jobs that have finished, each beside the same job on a tenth of the series."""
    rows = [
        "| Job | Series | Seconds | Driver's peak, MB | Worker's peak, MB | JVM's heap limit "
        "| CPU seconds, workers | CPU seconds, the rest |",
        "|---|" + "--:|" * 7,
    ]
    for job in _JOBS:
        every = {series: measured(folder, job) for series, folder in sorted(folders.items())}
        done = {series: one for series, one in every.items() if one.is_done}
        for series, one in done.items():
            peaks, seconds = one.footprint, f"{one.seconds:,.0f}"
            driver = f"{peaks.driver:,.0f}"
            if tenth := done.get(series // 10):
                seconds += f" ({one.seconds / tenth.seconds:.1f}x)"
                driver += f" ({peaks.driver / tenth.footprint.driver:.2f}x)"
            seconds += f", in {one.sittings} sittings" * (one.sittings > 1)
            cells = [job, f"{series:,}", seconds, driver, f"{peaks.worker:,.0f}", peaks.heap]
            cells += [f"{peaks.worker_cpu:,.0f}", f"{peaks.other_cpu:,.0f}"]
            rows.append(f"| {' | '.join(cells)} |")
    return "\n".join(rows)


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.growth", description=__doc__)
    add = parser.add_argument
    add("panel", choices=RETAILERS)
    add("--series", type=int, nargs="+", help="default: a tenth of the full size, then all of it")
    add("--jobs", type=int, default=len(_JOBS), help="stop after this many of the three")
    add("--heap", default="4g", help="the JVM's limit, to be the same at every size; default: 4g")
    add("--folder", type=Path, default=cache_folder() / "growth")
    options = parser.parse_args()
    full, kept = FULL_SIZES[options.panel], options.folder / options.panel
    for series in options.series or [full // 10, full]:
        prepare(kept / str(series), RETAILERS[options.panel], series)
        for job in list(_JOBS)[: options.jobs]:
            run(kept / str(series), job, options.heap)
    print(table({int(one.name): one for one in kept.iterdir() if one.name.isdigit()}))


if __name__ == "__main__":
    main()
