import shutil

import pytest
import yaml
from deltalake import DeltaTable

from combocast.cli import main
from combocast.project.runs import stored_run
from combocast.runtime import open_runtime
from combocast.workflows.reporting import report_on
from support.reports import LEDGER, SCRIPT, Report, report_of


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


def marking(agent, folder, version, **columns):
    """Options that name a copy of the project, in which one row of `runs` differs."""
    shutil.copytree(agent.settings.path, folder)
    literals = {name: f"'{text}'" for name, text in columns.items()}
    DeltaTable(folder / "ledger/runs").update(literals, predicate=f"agent_version = {version}")
    return "--set", f"path={folder}"


@pytest.mark.parametrize("status", ["held", "withdrawn"])
def test_unpublished_version_is_reported_only_if_named_and_says_so(
    command, ledger, tmp_path, status
):
    copy = marking(ledger, tmp_path / "copy", 2, status=status, findings=f"It doubled.\n{SCRIPT}")
    assert command(tmp_path / "current.html", *copy) == 0
    current = Report((tmp_path / "current.html").read_text("utf-8"))
    assert current.text("title") == "ledger: forecast, version 1"
    assert current.text("#unpublished") is None

    assert command(tmp_path / "review.html", "--agent-version", 2, *copy) == 0
    notice = Report((tmp_path / "review.html").read_text("utf-8")).text("#unpublished")
    assert notice.startswith(f"This is not the published forecast. Version 2 was {status}")
    assert notice.endswith(f"It doubled. {SCRIPT}")


def test_withdrawn_version_is_not_compared_with_or_scored(command, ledger, ledger_report, tmp_path):
    assert ledger_report.text("#changes h2") == "What changed since version 1"
    assert "Inside the 80%" in ledger_report.text("#coverage")
    copy = marking(ledger, tmp_path / "copy", 1, status="withdrawn")
    assert command(tmp_path / "report.html", *copy) == 0
    report = Report((tmp_path / "report.html").read_text("utf-8"))
    assert report.text("#changes h2") == "What changed"
    assert "Not yet known" in report.text("#coverage")


def test_version_may_be_reported_just_before_it_completes(ledger, ledger_report):
    unfinished = dict.fromkeys(["finished_at", "holdout_wmape"]) | {"status": "running"}
    with open_runtime(ledger.settings) as runtime:
        run = stored_run(runtime).model_copy(update=unfinished)
        assert report_on(runtime, ledger.settings, run) == ledger_report.html


@pytest.mark.slow
@pytest.mark.spark
@pytest.mark.parametrize("project", ["ledger", "review"])
def test_spark_writes_the_same_page(spark, request, project):
    agent = request.getfixturevalue(project)
    with open_runtime(agent.settings.model_copy(update={"engine": "spark"})) as runtime:
        page = report_on(runtime, agent.settings, stored_run(runtime))
    assert page == report_of(agent).html
