"""Mounted storage, which has no hard links and writes a file only from start to end."""

import re

import pandas as pd

from combocast.cli import main
from support.jobs import settings_file
from support.projects import long_table, seasonal
from support.volumes import run_with_volume

HISTORY = long_table({"a": seasonal(), "b": seasonal(seed=1)})
QUICK = {"models_to_run": ["snaive"], "num_cores": 1, "mlflow": {"enabled": False}}


def commands(*lines):
    """A program that prints each command's exit status."""
    calls = (f"print('status', main({list(map(str, line))}))" for line in lines)
    return "\n".join(["from combocast.cli import main", *calls])


def test_workbooks_are_written_to_a_volume(tmp_path):
    file, volume = settings_file(tmp_path, HISTORY, **QUICK), tmp_path / "volume"
    assert main(["iterate", str(file)]) == 0
    lines = [[name, file, volume / f"{name}.xlsx"] for name in ("export", "workbook")]
    assert run_with_volume(volume, commands(*lines)).count("status 0") == 2
    assert set(pd.read_excel(volume / "export.xlsx").combo) == {"a", "b"}
    assert "Outlook" in pd.ExcelFile(volume / "workbook.xlsx").sheet_names
    assert sorted(path.name for path in volume.glob("[!.]*")) == ["export.xlsx", "workbook.xlsx"]


def test_the_local_engine_names_what_a_volume_lacks_and_leaves_nothing_there(tmp_path):
    file, volume = settings_file(tmp_path, HISTORY, **QUICK, path="volume/out"), tmp_path / "volume"
    printed = run_with_volume(volume, commands(["check", file], ["iterate", file]))
    assert printed.count("status 2") == 2
    assert len(re.findall("hard links.*Set `engine: spark`", printed)) == 2
    assert not list(volume.iterdir())


def test_the_embedded_mlflow_store_names_what_a_volume_lacks(tmp_path):
    settings = QUICK | {"path": "volume", "mlflow": {"timeout_seconds": 15}}
    program = commands(["iterate", settings_file(tmp_path, HISTORY, **settings)])
    printed = run_with_volume(tmp_path / "volume", program, MOUNT_ALLOW_UNSAFE_RENAME="true")
    assert "status 0" in printed
    assert re.search("changes its file in place.*Set mlflow.uri", printed)
    assert [path.name for path in (tmp_path / "volume").iterdir()] == ["test"]


def test_a_file_is_saved_where_nothing_can_be_renamed(tmp_path):
    file = tmp_path / "volume/new/forecast.csv"
    program = (
        "from combocast.storage.files import saving\n"
        f"with saving({str(file)!r}) as draft: draft.write_text('whole')"
    )
    run_with_volume(tmp_path / "volume", program, VOLUME_NO_RENAME="1")
    assert [path.read_text() for path in file.parent.iterdir()] == ["whole"]
