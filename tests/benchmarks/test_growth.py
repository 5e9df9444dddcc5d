import subprocess
import sys

import psutil
import yaml

from benchmarks import growth
from benchmarks.footprint import Footprint, Watcher
from benchmarks.retailer import RETAILERS
from combocast.core.codec import encode
from combocast.settings import validate_settings
from combocast.workflows.check import check


def test_the_daily_retailer_has_its_hierarchy_and_drivers_known_in_advance(tmp_path):
    growth.prepare(tmp_path, RETAILERS["daily"], 30)
    given = yaml.safe_load((tmp_path / "settings.yaml").read_text())
    places = {"path": str(tmp_path / "out"), "input_data": str(tmp_path / "later")}
    places["overrides"] = str(tmp_path / "overrides.csv")
    findings = check(validate_settings(given | places | {"engine": "local", "num_cores": 1}))
    assert dict(findings)["Span"].endswith("1,103 days")
    assert "Region / Store / Category / Product (30)" in dict(findings)["Hierarchy"]
    drivers = [text for label, text in findings if label == "Regressor"]
    assert drivers == [f"{name}: numeric, known in advance" for name in ("Price", "Promotion")]


def test_a_finished_job_is_set_beside_a_tenth_of_it_and_is_not_run_again(tmp_path):
    folders = {series: tmp_path / str(series) for series in (10, 100)}
    for folder, seconds, driver in zip(folders.values(), (20, 190), (300, 360), strict=True):
        folder.mkdir()
        figures = growth.Measured({"Forecasting": seconds}, Footprint(driver), 1, is_done=True)
        (folder / "iterate.json").write_text(encode(figures))
        growth.run(folder, "iterate", "1g")
    assert "| iterate | 100 | 190 (9.5x) | 360 (1.20x) |" in growth.table(folders)


def test_the_watcher_sees_what_a_process_holds():
    code = "held = b'x' * 200_000_000; print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with psutil.Popen([sys.executable, "-c", code], **pipes) as process:
        process.stdout.readline()
        Watcher(process, footprint := Footprint()).look()
        process.stdin.write(b"\n")
    assert 200 < footprint.driver < 260
