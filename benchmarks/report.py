"""The report's size, and the time to build and open it: python -m benchmarks.report [COMBOS]

The tables are synthetic. They are the demo's results, copied and rescaled, with rationales
as long as an LLM's.
"""

import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import pyarrow as pa
from playwright.sync_api import Browser, sync_playwright

from combocast.cli import main as combocast
from combocast.project.runs import Run, stored_run
from combocast.runtime import Runtime, open_runtime
from combocast.settings import load_settings
from combocast.tables.intervals import BOUNDS
from combocast.workflows.reporting import report_on

_TABLES = [
    "input_data",
    "forecasts",
    "best_runs",
    "backtests",
    "eda",
    "model_summaries",
    "forecast_totals",
    "forecast_components",
    "forecast_quantiles",
    "scenario_forecasts",
]
_AMOUNTS = "target forecast model_forecast actual total amount budget_amount"
_RATIONALE = "The season is strong and steady, so the blend leans on models that keep it. " * 5
_QUIET = ["gpu", "quic", "background-networking", "component-update", "sync"]
_OPENINGS = 5
# Two frames after the first chart exists, it has been painted.
_PAINTED = """async () => {
    while (!document.querySelector("#total-chart svg")) await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    return performance.now() / 1000;
}"""


def find_chromium() -> str | None:
    return next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    flags = ["--no-first-run", *(f"--disable-{feature}" for feature in _QUIET)]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium(), args=flags)


def enlarge(runtime: Runtime, combos: int) -> Run:
    """Replace the newest version's combos with this many copies of them."""
    run = stored_run(runtime)
    version, last_key = run.agent_version, run.read_layout().stored_keys[-1]
    originals = sorted(runtime.collect(runtime.read("best_runs", version))["combo"])
    copies = [
        {"combo": originals[n % len(originals)], "suffix": f" {n}", "scale": 1 + n / combos}
        for n in range(combos)
    ]
    changes = {name: f"{name} * scale" for name in (*_AMOUNTS.split(), *BOUNDS)} | {
        "combo": "combo || suffix",
        last_key: f"{last_key} || suffix",
        "rationale": f"'{_RATIONALE}'",
    }
    for table in filter(runtime.exists, _TABLES):
        rows = runtime.read(table, version)
        columns = (f"{changes.get(name, name)} AS {name}" for name in runtime.schema(rows).names)
        query = f"SELECT {', '.join(columns)} FROM {{rows}} JOIN {{copies}} USING (combo)"
        copied = runtime.sql(query, rows=rows, copies=runtime.frame(pa.Table.from_pylist(copies)))
        runtime.write(copied, table, version)
    return run.model_copy(update={"combos": combos})


def seconds_to_open(browser: Browser, file: Path) -> float:
    """From the start of navigation until the list and the chart are on the screen."""
    with browser.new_page() as page:
        page.goto(file.as_uri())
        return float(page.evaluate(_PAINTED))


def measure(folder: Path, combos: int) -> str:
    # A hierarchy's stored totals would not be those of the copies.
    combocast(["demo", str(folder), "--set", "mlflow.enabled=false", "--set", "hierarchy=null"])
    settings = load_settings(folder / "settings.yaml")
    with open_runtime(settings) as runtime:
        run = enlarge(runtime, combos)
        wall, cpu = time.perf_counter(), time.process_time()
        page = report_on(runtime, settings, run)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    file = folder / "large.html"
    file.write_text(page, "utf-8")
    with chromium() as browser:
        openings = [seconds_to_open(browser, file) for _ in range(_OPENINGS)]
    return (
        f"{combos:,} combos: {file.stat().st_size / 1e6:.1f} MB, built in {wall:.1f} s "
        f"({cpu:.1f} CPU s), opened in {median(openings):.2f} s (slowest {max(openings):.2f} s)"
    )


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        print(measure(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 10_000))
