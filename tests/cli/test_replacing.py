"""A command rewrites its own untouched output, and no other file."""

from shutil import copyfile
from zipfile import ZipFile

import fsspec
import pytest
from openpyxl import load_workbook

from combocast.cli import main
from support.jobs import settings_file
from support.projects import IN_PROCESS, long_table, seasonal

QUICK = {"models_to_run": ["snaive"], "num_cores": 1, "mlflow": {"enabled": False}, **IN_PROCESS}
EXPORTS = [("export", f"forecast.{kind}") for kind in ("csv", "xlsx", "parquet")]
OUTPUTS = [*EXPORTS, ("workbook", "plan.xlsx"), ("report", "report.html")]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The project has two versions."""
    folder = tmp_path_factory.mktemp("replacing")
    settings = str(settings_file(folder, long_table({"a": seasonal()}), effort="fast", **QUICK))
    assert main(["iterate", settings, "--set", "hist_end_date=2024-11-01"]) == 0
    assert main(["update", settings]) == 0
    return lambda command, *arguments: main([command, settings, *map(str, arguments)])


def edit(file):
    if file.suffix == ".xlsx":
        book = load_workbook(file)
        book["Overrides" if "Overrides" in book else "Forecast"]["D5"] = 777
        book.save(file)
    else:
        file.write_bytes(file.read_bytes() + b"777")


@pytest.mark.parametrize(("command", "name"), OUTPUTS)
def test_an_output_is_rewritten_until_somebody_edits_it(run, tmp_path, capsys, command, name):
    file = tmp_path / name
    assert run(command, file, "--agent-version", 1) == 0
    first = file.read_bytes()
    assert run(command, file) == 0
    assert file.read_bytes() != first
    edit(file)
    edited = file.read_bytes()
    assert run(command, file) == 2
    assert "has been changed since combocast wrote it" in capsys.readouterr().err
    assert file.read_bytes() == edited
    file.unlink()
    assert run(command, file) == 0


@pytest.mark.parametrize(("command", "name"), OUTPUTS)
def test_somebody_elses_file_is_left_alone(run, tmp_path, capsys, command, name):
    (file := tmp_path / name).write_text("mine")
    assert run(command, file) == 2
    assert "no record of writing it" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_an_empty_file_holds_no_work(run, tmp_path):
    (file := tmp_path / "forecast.csv").touch()
    assert run("export", file) == 0
    assert "forecast" in file.read_text()


@pytest.mark.parametrize(("command", "name"), [*EXPORTS, ("report", "report.html")])
def test_an_output_with_no_receipt_is_known_by_its_content(run, tmp_path, command, name):
    assert run(command, tmp_path / "elsewhere" / name, "--agent-version", 1) == 0
    assert run(command, copyfile(tmp_path / "elsewhere" / name, tmp_path / name)) == 0


def test_a_scenarios_input_is_refused_even_if_we_wrote_it(run, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert run("export", "high.csv", "--agent-version", 1) == 0
    before = (file := tmp_path / "high.csv").read_bytes()
    assert run("export", "./high.csv", "--set", f"scenarios.High.overrides={file}") == 2
    assert "is the `scenarios.High.overrides` file" in capsys.readouterr().err
    assert file.read_bytes() == before


def test_properties_that_a_store_adds_are_no_edit(run, tmp_path):
    file = tmp_path / "plan.xlsx"
    assert run("workbook", file, "--agent-version", 1) == 0
    with ZipFile(file, "a") as parts:
        parts.writestr("customXml/item1.xml", "<properties/>")
    assert run("workbook", file) == 0


def test_a_url_is_guarded_too(run):
    url, store = "memory://replacing/forecast.csv", fsspec.filesystem("memory")
    assert [run("export", url, "--agent-version", number) for number in (1, 2)] == [0, 0]
    store.pipe(url, b"mine")
    assert run("export", url) == 2
    assert store.cat(url) == b"mine"
    store.rm("/replacing", recursive=True)
