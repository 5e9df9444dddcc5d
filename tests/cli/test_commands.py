import subprocess
import sys

import pandas as pd
import pytest

from combocast.cli import main
from support.projects import long_table, seasonal

SETTINGS = """\
project_name: sales
path: out
input_data: sales.csv
combo_variables: [id]
target_variable: value
date_type: month
forecast_horizon: 6
models_to_run: [theta]
num_cores: 1
mlflow: {enabled: false}
"""


@pytest.fixture
def settings(tmp_path):
    long_table({"a": seasonal(), "b": seasonal() - 100}).to_csv(tmp_path / "sales.csv", index=False)
    (tmp_path / "settings.yaml").write_text(SETTINGS)
    return str(tmp_path / "settings.yaml")


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True)


def test_help_lists_the_commands_without_loading_a_heavy_library():
    done = python("-X", "importtime", "-m", "combocast", "--help")
    for command in ("demo", "check", "iterate", "update", "reconcile", "export", "report", "sql"):
        assert f"    {command}" in done.stdout
    assert not [name for name in ("numpy", "pydantic", "duckdb") if name in done.stderr]


def test_check_estimates_the_cost_and_writes_nothing(settings, tmp_path, capsys):
    assert main(["check", settings, "--set", "llm.model=any"]) == 0
    assert "Tokens:" in capsys.readouterr().out
    assert not (tmp_path / "out").exists()


def test_changed_settings_start_a_new_version_and_negatives_cut_off_are_named(settings, capsys):
    assert main(["iterate", settings]) == 0
    assert "negative" not in capsys.readouterr().err
    changes = ["--set", "forecast_horizon=3", "--set", "negative_forecast=false"]
    assert main(["iterate", settings, *changes]) == 0
    shown = capsys.readouterr()
    for expected in ("Version 2", "seasonal naive", "2 ok", "rules (no llm is set)"):
        assert expected in shown.out
    assert "negative" in shown.err


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("forecast_horizn=3", "did you mean forecast_horizon"),
        ("input_data=absent.csv", "absent.csv"),
        ("target_variable=Amount", "Amount"),
    ],
)
def test_a_users_mistake_exits_with_2_and_no_traceback(settings, capsys, override, message):
    assert main(["iterate", settings, "--set", override]) == 2
    shown = capsys.readouterr().err
    assert message in shown and "Traceback" not in shown


def test_export_lists_the_periods_that_it_takes(settings, capsys):
    assert main(["export", settings, "out.csv", "--period", "decade"]) == 2
    assert "hour, day, week, month, quarter, year" in capsys.readouterr().err


def test_a_folder_that_cannot_be_written_exits_with_1(settings, capsys):
    assert main(["iterate", settings, "--set", "path=sales.csv"]) == 1
    assert "Error:" in capsys.readouterr().err


def test_the_demo_leaves_a_users_files_alone(settings, tmp_path):
    assert main(["demo", str(tmp_path)]) == 2
    assert (tmp_path / "settings.yaml").read_text() == SETTINGS


@pytest.mark.slow
def test_the_demo_forecasts_a_business_quietly(tmp_path):
    done = python("-m", "combocast", "demo", str(tmp_path))
    assert "12 ok" in done.stdout
    assert "warning" not in done.stderr.lower()
    page = (tmp_path / "report.html").read_text("utf-8")
    assert all(part in page for part in ('"Discount"', "List prices rise", "Against budget"))
    assert main(["export", str(tmp_path / "settings.yaml"), str(tmp_path / "out.csv")]) == 0
    assert len(pd.read_csv(tmp_path / "out.csv")) == 12 * 12
