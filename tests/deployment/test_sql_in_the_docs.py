"""Every SQL example, on a project that has every table."""

import json
import re

import pytest

from combocast.cli import main
from support.hierarchies import keyed_table
from support.jobs import settings_file
from support.notes import briefing, claim, concluding
from support.projects import seasonal
from support.scripted_llm import ScriptedLlm
from support.spark import REPOSITORY

PAGES = "\n".join(
    page.read_text() for page in [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
)
EXAMPLES = [
    *re.findall(r"```sql\n(.*?)```", PAGES, re.DOTALL),
    *re.findall(r'^combocast sql \S+ "(.*?)"', PAGES, re.MULTILINE),
]
FOR_SPARK = [one for one in EXAMPLES if "delta.`" in one]
ORDER = "An order for 60 is due in February."


def proposes_the_order(request):
    if "series" in briefing(request):
        return concluding()(request)
    order = claim("one_off", "2026-02", ORDER, amount=60, per="total", series=["North--Ash"])
    return concluding(reader={"events": [order]})(request)


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    places = [("North", "Ash"), ("North", "Elm"), ("South", "Fir")]
    history = keyed_table(
        {one: seasonal(40, seed) for seed, one in enumerate(places)}, end="2025-12"
    )
    file = settings_file(
        tmp_path_factory.mktemp("docs"),
        history,
        project_name="revenue",
        combo_variables=["Region", "City"],
        allow_hierarchical_forecast=True,
        forecast_horizon=12,
        lead_time=3,
        models_to_run=["snaive"],
        overrides="overrides.csv",
        other_forecasts={"planners": "planners.csv"},
        num_cores=1,
        mlflow={"enabled": False},
    )
    (file.parent / "overrides.csv").write_text("node,date,percent\nTotal,2025-12-01,5")
    (file.parent / "planners.csv").write_text("City,origin,date,forecast\nAsh,2025-11,2025-12,99")
    (file.parent / "notes.csv").write_text(f"date,text\n2025-12-10,{ORDER}")
    assert main(["iterate", str(file), "--set", "hist_end_date=2025-11-01"]) == 0
    with ScriptedLlm(proposes_the_order) as server:
        reading = ["--set", "notes=notes.csv", "--set", f"llm={json.dumps(server.settings())}"]
        assert main(["update", str(file), *reading]) == 0
    (file.parent / "more.csv").write_text("node,date,percent\nTotal,2026-01-01,5")
    assert main(["scenarios", str(file), "--set", "scenarios.more.overrides=more.csv"]) == 0
    assert main(["replay", str(file), "--origins", "1"]) == 0
    return file


@pytest.mark.parametrize("query", [one for one in EXAMPLES if one not in FOR_SPARK])
def test_it_gives_rows(settings, query, capsys):
    assert main(["sql", str(settings), query, "--format", "csv"]) == 0
    assert len(capsys.readouterr().out.splitlines()) > 1


@pytest.mark.slow
@pytest.mark.spark
@pytest.mark.parametrize("query", FOR_SPARK)
def test_it_gives_rows_on_spark(settings, query, spark):
    assert spark.sql(query.replace("/data/", f"{settings.parent}/")).count()
