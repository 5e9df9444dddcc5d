"""Installed into a clean environment outside the checkout, with no extras."""

import zipfile

import pytest

from support.installing import built_wheel, install, run
from support.jobs import settings_file, stored
from support.projects import long_table, seasonal
from support.spark import REPOSITORY

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _nothing_of_the_checkout(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return built_wheel(tmp_path_factory.mktemp("dist"))


@pytest.fixture
def git_url():
    return f"git+{REPOSITORY.as_uri()}"


def test_the_wheel_adds_no_top_level_package_but_combocast(wheel):
    tops = {name.partition("/")[0] for name in zipfile.ZipFile(wheel).namelist()}
    assert {top for top in tops if not top.endswith(".dist-info")} == {"combocast"}


@pytest.mark.parametrize("source", ["wheel", "git_url"])
def test_a_clean_installation_runs_the_main_job(source, request, tmp_path):
    programs = install(request.getfixturevalue(source), tmp_path)
    history = long_table({f"s{seed}": seasonal(seed=seed) for seed in range(6)})
    settings = settings_file(tmp_path, history, effort="fast", num_cores=1)

    printed = run(programs / "combocast", "iterate", settings, folder=tmp_path)

    assert "6 ok" in printed
    assert len(stored(tmp_path / "out/test/current_forecast")) == 36
    assert stored(tmp_path / "out/test/runs").mlflow_run_id.notna().all()
    assert not list(tmp_path.glob("env/lib/*/site-packages/pyspark"))
