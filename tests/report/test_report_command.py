import pytest
import yaml

from combocast.cli import main
from combocast.project.runs import complete_run
from combocast.report import build_report
from combocast.runtime import open_runtime
from support.reports import LEDGER, Report, report_of


@pytest.fixture
def command(ledger, tmp_path):
    settings = tmp_path / "settings.yaml"
    place = {"path": str(ledger.settings.path), "date_type": "month", "forecast_horizon": 6}
    settings.write_text(yaml.safe_dump(LEDGER | place))
    return lambda *arguments: main(["report", str(settings), *map(str, arguments)])


@pytest.mark.parametrize(("options", "version"), [([], 2), (["--agent-version", 1], 1)])
def test_writes_the_newest_version_or_the_one_named(command, tmp_path, options, version):
    file = tmp_path / "new folder" / "report.html"
    assert command(file, *options) == 0
    assert Report(file.read_text("utf-8")).text("title") == f"ledger: forecast, version {version}"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["settings.yaml"], "in .html"),
        (["report.html", "--agent-version", 9], "no complete version 9"),
        (["report.html", "--set", "project_name=other"], "no finished forecast"),
        (["settings.yaml/report.html"], "Cannot write"),
    ],
)
def test_mistake_is_explained_and_nothing_written(command, tmp_path, capsys, arguments, message):
    before = (tmp_path / "settings.yaml").read_text()
    assert command(tmp_path / arguments[0], *arguments[1:]) == 2
    assert message in capsys.readouterr().err
    assert [file.read_text() for file in tmp_path.iterdir()] == [before]


def test_version_may_be_reported_just_before_it_completes(ledger, ledger_report):
    unfinished = dict.fromkeys(["finished_at", "holdout_wmape"]) | {"status": "running"}
    with open_runtime(ledger.settings) as runtime:
        run = complete_run(runtime).model_copy(update=unfinished)
        assert build_report(runtime, run, "ledger") == ledger_report.html


@pytest.mark.slow
@pytest.mark.spark
@pytest.mark.parametrize("project", ["ledger", "shops"])
def test_spark_writes_the_same_page(spark, request, project):
    agent = request.getfixturevalue(project)
    with open_runtime(agent.settings.model_copy(update={"engine": "spark"})) as runtime:
        page = build_report(runtime, complete_run(runtime), agent.settings.project_name)
    assert page == report_of(agent).html
