"""Installed into a clean environment outside the checkout, with no extras."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support.jobs import settings_file, stored
from support.projects import long_table, seasonal
from support.spark import REPOSITORY

pytestmark = pytest.mark.slow

UV = Path(sys.executable).with_name("uv")


def run(*command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(autouse=True)
def _nothing_of_the_checkout(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(UV, "build", "--wheel", "--out-dir", folder, folder=REPOSITORY)
    return next(folder.glob("*.whl"))


@pytest.fixture
def git_url():
    return f"git+{REPOSITORY.as_uri()}"


def test_the_wheel_adds_no_top_level_package_but_combocast(wheel):
    tops = {name.partition("/")[0] for name in zipfile.ZipFile(wheel).namelist()}
    assert {top for top in tops if not top.endswith(".dist-info")} == {"combocast"}


@pytest.mark.parametrize("source", ["wheel", "git_url"])
def test_a_clean_installation_runs_the_main_job(source, request, tmp_path):
    run(UV, "venv", "--python", sys.executable, "env", folder=tmp_path)
    package = request.getfixturevalue(source)
    pins = REPOSITORY / "constraints.txt"
    run(UV, "pip", "install", "--python", "env", "--constraint", pins, package, folder=tmp_path)
    history = long_table({f"s{seed}": seasonal(seed=seed) for seed in range(6)})
    settings = settings_file(tmp_path, history, effort="fast", num_cores=1)

    printed = run(tmp_path / "env/bin/combocast", "iterate", settings, folder=tmp_path)

    assert "6 ok" in printed
    assert len(stored(tmp_path / "out/test/current_forecast")) == 36
    assert stored(tmp_path / "out/test/runs").mlflow_run_id.notna().all()
    assert not list(tmp_path.glob("env/lib/*/site-packages/pyspark"))
