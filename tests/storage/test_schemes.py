"""`file:/` and `dbfs:/`, as Spark's users write them."""

from pathlib import Path

import pandas as pd
import pytest

from combocast import UserError
from combocast.cli import main
from combocast.integrations.mcp.workspace import Workspace
from combocast.runtime import open_runtime
from combocast.settings import Settings, load_settings, validate_settings
from combocast.settings.group import Mark
from combocast.storage import locations
from support.jobs import settings_file
from support.projects import agent_for, long_table, seasonal

HISTORY = long_table({"a": seasonal()})
QUICK = {"models_to_run": ["snaive"], "num_cores": 1, "mlflow": {"enabled": False}}
VOLUME = "Volumes/main/plans/files"


@pytest.fixture
def mounts(tmp_path, monkeypatch):
    """The root of a Databricks driver. The working folder is an empty one beside it."""
    root = tmp_path / "root"
    for folder in (root / VOLUME, root / "dbfs", tmp_path / "working"):
        folder.mkdir(parents=True)
    monkeypatch.setattr(locations, "_MOUNTS", root, raising=False)
    monkeypatch.chdir(tmp_path / "working")
    return root


@pytest.mark.parametrize("name", sorted(Settings.marked(Mark.LOCATION) - {"path"}))
def test_every_setting_takes_each_spelling(mounts, name):
    spellings = {
        f"dbfs:/{VOLUME}/x": f"{mounts}/{VOLUME}/x",
        f"dbfs:///{VOLUME}/x": f"{mounts}/{VOLUME}/x",
        Path(f"dbfs:/{VOLUME}/x"): f"{mounts}/{VOLUME}/x",
        "dbfs:/mnt/x": f"{mounts}/dbfs/mnt/x",
        "file:/Workspace/a b": "/Workspace/a b",
        "file:///Workspace/a%20b": "/Workspace/a b",
        "FILE://localhost/Workspace/x": "/Workspace/x",
    }
    settings = agent_for("out", None, allow_hierarchical_forecast=True).settings
    for given, meant in spellings.items():
        changed = validate_settings({**dict(settings), name: given})
        assert getattr(changed, name) == meant


def test_a_job_and_its_commands_read_and_write_where_the_scheme_says(mounts, tmp_path):
    volume = mounts / VOLUME
    HISTORY.to_parquet(volume / "history.parquet")
    places = {
        "path": f"file:{tmp_path}/out",
        "input_data": f"dbfs:/{VOLUME}/history.parquet",
        "mirror_to": f"dbfs:/{VOLUME}/copies",
    }
    file = f"file:{settings_file(tmp_path, HISTORY, **QUICK, **places)}"
    assert main(["iterate", file]) == 0
    for command, name in {"export": "f.csv", "workbook": "w.xlsx", "report": "r.html"}.items():
        assert main([command, file, f"dbfs:/{VOLUME}/{name}"]) == 0
        assert (volume / name).exists()
    assert main(["sql", file, "SELECT * FROM runs"]) == 0
    assert len(pd.read_csv(volume / "copies/test/version_1/forecast.csv")) == 6
    assert (tmp_path / "out/test/forecasts").is_dir()
    assert not [*Path().iterdir(), *tmp_path.glob("*:")]


def test_an_mcp_server_takes_them_for_its_folders_and_files(mounts):
    workspace = Workspace([f"dbfs:/{VOLUME}"])
    assert workspace.admit(f"file:{mounts}/{VOLUME}/a.csv") == mounts / VOLUME / "a.csv"
    with pytest.raises(UserError, match="is a URL"):
        Workspace(["memory://files"])


@pytest.mark.parametrize("name", ["path", "mirror_to"])
@pytest.mark.parametrize(
    ("location", "message"),
    [
        ("dbfs:/Volumes/main/plans/mistyped/x", "is not mounted"),
        ("s3:/bucket/x", "starts with s3://"),
        (str(Path("abfss://c@a.dfs.core.windows.net/x")), "starts with abfss://"),
    ],
)
def test_what_would_become_a_stray_folder_is_refused(mounts, tmp_path, name, location, message):
    with pytest.raises(UserError, match=message):
        load_settings(settings_file(tmp_path, HISTORY, **{name: location}))


@pytest.mark.parametrize(
    ("path", "root"),
    [
        ("/Workspace/Users/me/out", "file:/Workspace/Users/me/out/test"),
        ("file:/local_disk0/out", "file:/local_disk0/out/test"),
        ("/Volumes/main/plans/files", "/Volumes/main/plans/files/test"),
        ("/mnt/out", "/mnt/out/test"),
        ("abfss://c@a.dfs.core.windows.net/out", "abfss://c@a.dfs.core.windows.net/out/test"),
    ],
)
def test_spark_is_told_where_the_tables_are(path, root):
    assert agent_for(path, None, engine="spark").settings.spark_root == root


def test_spark_reaches_a_mount_by_its_own_name():
    assert locations.for_spark("/dbfs/mnt/a.parquet") == "dbfs:/mnt/a.parquet"


@pytest.mark.spark
def test_spark_finds_the_drivers_files_where_bare_paths_lead_elsewhere(spark, tmp_path, request):
    """As on Databricks, whose Spark looks in DBFS. Here it looks in an empty file system."""
    hadoop = spark._jsc.hadoopConfiguration()
    request.addfinalizer(lambda: hadoop.set("fs.defaultFS", "file:///"))
    hadoop.set("fs.viewfs.mounttable.cluster.link./store", (tmp_path / "store").as_uri())
    hadoop.set("fs.defaultFS", "viewfs://cluster/")
    pd.DataFrame({"agent_version": [1], "x": [7]}).to_parquet(file := tmp_path / "a [1].parquet")
    with open_runtime(agent_for(f"file:{tmp_path}", None, engine="spark").settings) as runtime:
        runtime.write(runtime.load(str(file), "parquet"), "copy")
        assert runtime.collect(runtime.load(f"{tmp_path}/test/copy", "delta")).x.tolist() == [7]
