import json
import re
from pathlib import Path

import fsspec
import pandas as pd
import pytest
from deltalake import write_deltalake

from combocast import UserError
from combocast.cli import main
from combocast.settings import load_settings
from combocast.storage.azure import Account
from support.jobs import assert_same_rows, settings_file, stored
from support.projects import agent_for, long_table, seasonal

HISTORY = long_table({"a": seasonal(), "b": seasonal(seed=1)})
QUICK = {"models_to_run": ["snaive"], "num_cores": 1, "mlflow": {"enabled": False}}


def test_a_dotted_name_is_a_schema_or_a_table_unless_it_is_written_as_a_path(tmp_path):
    def loaded(**settings):
        return load_settings(settings_file(tmp_path, HISTORY, **settings))

    named = loaded(path="main.plans", input_data="main.sales.history", engine="spark")
    assert (named.project_root, named.input_data) == ("main.plans.test", "main.sales.history")
    (tmp_path / "sales.v2").mkdir()
    on_disk = loaded(path="./out.v2", input_data="sales.v2")
    assert (on_disk.path, on_disk.input_data) == (f"{tmp_path}/out.v2", f"{tmp_path}/sales.v2")
    assert loaded(input_data="sales.2024.csv").input_data == f"{tmp_path}/sales.2024.csv"
    assert Path(agent_for(Path("out.v2"), HISTORY).settings.path).is_absolute()
    with pytest.raises(UserError, match=r"needs `engine: spark`.*\./out\.v2"):
        loaded(path="out.v2")
    with pytest.raises(UserError, match="letters, digits and single underscores"):
        loaded(path="main.plans", engine="spark", project_name="my plan")


def test_a_table_name_without_spark_says_what_to_set(tmp_path, capsys):
    assert main(["check", str(settings_file(tmp_path, HISTORY, input_data="sales.history"))]) == 2
    assert "If it is a table, set `engine: spark`" in capsys.readouterr().err


def test_settings_input_exports_and_the_mirror_take_any_fsspec_url(tmp_path):
    root, store = f"memory://{tmp_path.name}", fsspec.filesystem("memory")
    places = {"path": str(tmp_path / "out"), "input_data": "history.csv.gz", "mirror_to": "copies"}
    store.put_file(settings_file(tmp_path, HISTORY, **QUICK, **places), f"{root}/settings.yaml")
    HISTORY.to_csv(f"{root}/history.csv.gz", index=False)

    for command in (["iterate"], ["export", f"{root}/f.parquet"], ["report", f"{root}/r.html"]):
        assert main([command[0], f"{root}/settings.yaml", *command[1:]]) == 0

    expected = stored(tmp_path / "out/test/forecasts")
    for name in ("f.parquet", "copies/test/version_1/forecasts.parquet"):
        with store.open(f"{root}/{name}") as file:
            assert_same_rows(pd.read_parquet(file), expected, name)
    assert store.cat(f"{root}/r.html") == store.cat(f"{root}/copies/test/version_1/report.html")


def test_a_failed_mirror_fails_the_job_and_a_rerun_repeats_only_the_copy(tmp_path, capsys):
    file = str(settings_file(tmp_path, HISTORY, **QUICK, mirror_to="copies"))
    (tmp_path / "copies").write_text("in the way")
    assert main(["iterate", file]) == 1
    assert "Version 1 is complete, but could not be copied" in capsys.readouterr().err
    (tmp_path / "copies").unlink()
    assert main(["iterate", file]) == 0
    assert "nothing was run" in capsys.readouterr().out
    copied = pd.read_parquet(tmp_path / "copies/test/version_1/runs.parquet")
    assert copied.status.tolist() == ["complete"]


@pytest.mark.parametrize(
    ("url", "connection", "endpoint"),
    [
        ("az://c/p", "AccountName=a;AccountKey=k==", "https://a.blob.core.windows.net"),
        ("az://c/p", "AccountName=a;EndpointSuffix=example.cn", "https://a.blob.example.cn"),
        (
            "az://c/p",
            "BlobEndpoint=https://a.example/;SharedAccessSignature=s",
            "https://a.example",
        ),
        ("abfss://c@a.dfs.core.windows.net/p", "", "https://a.blob.core.windows.net"),
    ],
)
def test_the_account_comes_from_the_url_or_the_connection(monkeypatch, url, connection, endpoint):
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", connection)
    assert (Account.of(url).name, Account.of(url).endpoint) == ("a", endpoint)


@pytest.mark.parametrize(
    ("url", "connection", "message"),
    [
        ("az://c/p", "", "names no storage account"),
        ("abfss://c@a.dfs.core.windows.net/p", "AccountName=b", "account a, but .* is for b"),
        ("abfss://c@a.dfs.core.windows.example/p", "", "not one of Azure's hosts"),
        ("az://c/p?sig=secret", "AccountName=a", r"off az://c/p, and put a SAS in"),
    ],
)
def test_an_unclear_account_is_refused(monkeypatch, url, connection, message):
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", connection)
    with pytest.raises(UserError, match=message):
        Account.of(url)


def test_a_delta_feature_that_only_spark_reads_says_so(tmp_path, capsys):
    write_deltalake(tmp_path / "sales", HISTORY.astype({"Date": str}))
    features = {"readerFeatures": ["typeWidening"], "writerFeatures": ["typeWidening"]}
    upgrade = {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **features}}
    (tmp_path / f"sales/_delta_log/{1:020}.json").write_text(json.dumps(upgrade))
    assert main(["check", str(settings_file(tmp_path, HISTORY, input_data="sales"))]) == 2
    assert re.search("TypeWidening.*Set `engine: spark`", capsys.readouterr().err)
