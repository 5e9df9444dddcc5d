"""A real ledger through every job, under each platform's packages and under our declared floors."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from combocast.storage.delta import read_table
from platforms.environments import FLOORS, REQUIRED, RUNTIMES, Environment
from support.installing import built_wheel
from support.jobs import assert_same_tables, settings_file
from support.spark import AS_IF_LARGE, QUICK_SPARK, REPOSITORY, activated, require_spark

pytestmark = pytest.mark.slow

LEDGER = {
    "combo_variables": ["Category", "Account", "Kind"],
    "hierarchy": ["Category"],
    "target_variable": "Amount",
    "hist_end_date": "2019-12-01",
    "forecast_horizon": 3,
    "negative_forecast": True,
    "effort": "fast",
    "num_cores": 1,
    "mlflow": {"max_child_runs": 1},
}
OVERRIDES = "Category,Account,Kind,date,percent\ntax,,,2020-02-01,10\n"
# Quick tests of the code that is most exposed to its libraries' versions.
EXPOSED = ["tests/runtime/test_contract.py", "tests/storage/test_azure.py"]


def run_in(python, *arguments, folder):
    variables = activated(Path(python).parent)
    variables.pop("PYTHONDONTWRITEBYTECODE", None)
    if python != sys.executable:  # it must find the wheel, and nothing of the checkout
        variables.pop("PYTHONPATH", None)
    command = [python, *arguments]
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
    return done


def run_jobs(python, engine, ledger, folder):
    """Returns the project's folder."""
    (folder / "overrides.csv").write_text(OVERRIDES)
    settings = settings_file(folder, pd.DataFrame(), **LEDGER, input_data=str(ledger))
    done = run_in(python, Path(__file__).with_name("jobs.py"), settings, engine, folder=folder)

    project = folder / "out/test"
    runs = table(project, "runs")
    assert runs.status.tolist() == ["complete"] * 3
    assert runs.mlflow_run_id.notna().all(), done.stderr
    assert set(table(project, "best_runs").status) == {"ok", "skipped"}
    forecast = table(project, "current_forecast").forecast
    exported = pd.read_excel(folder / "forecast.xlsx", engine="calamine")
    assert len(exported)
    assert pd.read_csv(folder / "totals.csv").total.sum() == pytest.approx(forecast.sum())
    assert "forecast for the next 3 months" in (folder / "report.html").read_text("utf-8")
    return project


def table(project, name):
    return read_table(str(project / name)).to_pandas()


@pytest.fixture(scope="module")
def ledger(shared_data):
    return shared_data / "phl_city_revenue.csv"


@pytest.fixture(scope="module")
def pinned(ledger, tmp_path_factory):
    """The project that the versions in constraints.txt give."""
    return run_jobs(sys.executable, "local", ledger, tmp_path_factory.mktemp("pinned"))


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return built_wheel(tmp_path_factory.mktemp("dist"))


@pytest.fixture(
    scope="module",
    params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in RUNTIMES],
)
def platform(request, wheel):
    environment = Environment(request.param)
    environment.install(wheel)
    return environment


@pytest.fixture(scope="module")
def local(platform, ledger, tmp_path_factory):
    return run_jobs(platform.python, "local", ledger, tmp_path_factory.mktemp("local"))


def test_pip_leaves_alone_what_the_platforms_own_tools_need(platform):
    print("pip replaced:", *sorted(platform.replaced()))
    needed = {"numpy", "pandas", "pyarrow", "scipy", "scikit-learn", "mlflow-skinny", "pyspark"}
    assert not platform.replaced() & needed


@pytest.mark.parametrize(
    "platform", [pytest.param(FLOORS, marks=pytest.mark.xdist_group(FLOORS))], indirect=True
)
def test_each_declared_minimum_is_what_gets_installed(platform):
    installed, above = platform.versions(), set()
    for required in map(Requirement, REQUIRED):
        (floor,) = (Version(one.version) for one in required.specifier if one.operator == ">=")
        if Version(installed[required.name]).release[: len(floor.release)] != floor.release:
            above.add(required.name)
    assert above == {"fsspec"}  # adlfs needs a later one, and Databricks 17.3 has our minimum


def test_the_engine_and_azure_storage_keep_their_contracts(platform):
    options = ["-q", "-m", "not slow", "-p", "no:cacheprovider"]
    run_in(platform.python, "-m", "pytest", *options, *EXPOSED, folder=REPOSITORY)


def test_the_local_engine_gives_the_pinned_versions_forecasts(local, pinned):
    found, expected = (
        table(project, "forecasts").set_index(["agent_version", "combo", "date"]).sort_index()
        for project in (local, pinned)
    )
    assert found.index.equals(expected.index)
    columns = ["forecast", "lo_95", "hi_95"]
    sizes = expected.forecast.abs().groupby("combo").transform("mean")
    gaps = (found[columns] - expected[columns]).abs().div(sizes, axis="index")
    print(f"Largest difference, as a share of the series' mean forecast:\n{gaps.max()}")
    assert (gaps < 1e-6).all(axis=None)


@pytest.mark.spark
@pytest.mark.parametrize("options", [QUICK_SPARK, AS_IF_LARGE], ids=["small", "large"])
def test_spark_gives_the_local_engines_tables(
    platform, local, ledger, tmp_path, monkeypatch, options
):
    require_spark()
    monkeypatch.setenv("SPARK_SUBMIT_OPTS", options)
    compared = assert_same_tables(run_jobs(platform.python, "spark", ledger, tmp_path), local)
    assert {"forecasts", "reconciled_forecasts", "forecast_accuracy", "overrides"} <= compared
