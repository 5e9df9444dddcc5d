import openpyxl
import pandas as pd
import pytest
import yaml

from combocast.cli import main
from combocast.project import export
from support.projects import long_table, seasonal

KEYS = ["-5", "007", "=1+1", "@x", "http://a.example", "{=1}", "東京"]


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    table = long_table(
        {key: seasonal(12, seed) for seed, key in enumerate(KEYS)}, "2024-12-31", "ME"
    )
    table.rename(columns={"id": "Cost Centre"}).assign(Horizon="h").to_csv(folder / "sales.csv")
    values = {
        "project_name": "test",
        "path": "out",
        "input_data": "sales.csv",
        "combo_variables": ["Cost Centre", "Horizon"],
        "target_variable": "value",
        "date_type": "month",
        "forecast_horizon": 2,
        "effort": "fast",
        "run_global_models": False,
        "num_cores": 1,
        "mlflow": {"enabled": False},
    }
    (folder / "settings.yaml").write_text(yaml.safe_dump(values))
    assert main(["iterate", str(folder / "settings.yaml")]) == 0
    return folder / "settings.yaml"


def exported(settings, file):
    assert main(["export", str(settings), str(file)]) == 0
    return file


def test_parquet_is_sorted_and_has_the_users_names_unless_they_clash(settings, tmp_path):
    rows = pd.read_parquet(exported(settings, tmp_path / "new" / "forecast.parquet"))
    assert list(rows)[1:6] == ["combo", "Cost Centre", "key_Horizon", "date", "horizon"]
    assert rows.combo.is_monotonic_increasing
    assert rows["Cost Centre"].tolist()[::2] == KEYS
    assert rows.date.astype(str).tolist() == ["2025-01-31", "2025-02-28"] * len(KEYS)


def test_csv_has_exact_numbers_and_no_formulas(settings, tmp_path):
    file = exported(settings, tmp_path / "forecast.csv")
    rows = pd.read_csv(file, dtype={"Cost Centre": str}, float_precision="round_trip")
    stored = pd.read_parquet(exported(settings, tmp_path / "forecast.parquet"))
    assert rows["Cost Centre"].tolist()[::2] == ["-5", "007", "'=1+1", "'@x", *KEYS[4:]]
    assert not rows.combo.str.match("[-+=@]").any()
    assert rows.forecast.tolist() == stored.forecast.tolist()


def test_a_workbook_has_text_dates_and_numbers_as_such(settings, tmp_path):
    sheet = openpyxl.load_workbook(exported(settings, tmp_path / "forecast.xlsx")).active
    assert [cell.value for cell in sheet["C"][1::2]] == KEYS
    assert {(cell.data_type, cell.hyperlink) for cell in sheet["C"]} == {("s", None)}
    assert (sheet["E2"].is_date, sheet["G2"].data_type) == (True, "n")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["forecast.json"], "end its name in .csv"),
        (["sales.csv"], "is the `input_data` file"),
        (["long.xlsx"], "a sheet holds 5"),
        (["sales.csv/forecast.csv"], "Cannot write"),
        (["forecast.csv", "--agent-version", "9"], "no complete version 9"),
    ],
)
def test_a_mistake_is_explained_and_writes_nothing(
    settings, monkeypatch, capsys, arguments, expected
):
    monkeypatch.chdir(settings.parent)
    monkeypatch.setattr(export, "EXCEL_ROWS", 5)
    assert main(["export", str(settings), *arguments]) == 2
    assert expected in capsys.readouterr().err
    assert {one.name for one in settings.parent.iterdir()} == {"out", "sales.csv", "settings.yaml"}
