"""Questions that call the engine, on a project in which every cause has a known size."""

import json
from pathlib import Path

import pytest

import combocast
from combocast.project.claim import claimed
from combocast.runtime import open_runtime
from support.closes import SETTINGS, agent_of, three_versions
from support.events import sheet
from support.projects import agent_for
from support.releases import unpacked
from support.scripted_analyst import analyst, ask, step, with_settings
from support.scripted_llm import call
from support.updates import copy_of

DEARER = {"regressors": [{"Region": "North", "price": "+10%"}]}
BIKES = [100, 100 / 0.9**2, 100, 100, 100, 100]  # North's, with an elasticity of -2


@pytest.fixture(scope="module")
def closed(tmp_path_factory):
    return three_versions(tmp_path_factory.mktemp("closes"))


@pytest.fixture
def agent(closed, tmp_path):
    folder = copy_of(closed, tmp_path / "project")
    return agent_for(folder, None, questions_path=tmp_path / "questions", **SETTINGS)


def calling(language, *attempts, name="found", **more):
    return step(name, *map(json.dumps, attempts), language=language, **more)


def found(agent, language, arguments):
    answer, _ = ask(agent, analyst([calling(language, arguments)]))
    assert not answer.plan[0]["failure"]
    return answer.tables["found"]


def files_in(folder):
    return {file: file.stat().st_mtime_ns for file in Path(folder).rglob("*")}


def test_explain_gives_each_combo_its_components(agent):
    table = found(agent, "explain", {"combos": ["north", "South--Bikes"]}).set_index("combo")
    north, south = table.loc["North--(all)"], table.loc["South--Bikes"]
    assert list(north.forecast) == pytest.approx([260 + bikes for bikes in BIKES], rel=0.08)
    assert north.price.iloc[1] - north.price.iloc[0] == pytest.approx(BIKES[1] - 100, rel=0.02)
    assert list(south["one_off: Fleet order"]) == pytest.approx([0, 0, 50, 0, 0, 0])
    assert list(north["one_off: Fleet order"]) == [0] * 6
    assert list(table.iloc[:, 1:-1].sum(axis="columns")) == pytest.approx(list(table.forecast))


def test_compare_bridges_older_versions_and_its_sentences_are_evidence(agent):
    combocast.label_forecast(agent, "August", agent_version=1)
    steps = [calling("compare", {"version": 2, "against": "august", "combos": ["South--Bikes"]})]
    answer, requests = ask(agent, analyst(steps, lambda shown: "Restated by 10, and not 77."))
    year = answer.tables["found"].query("period == 'year' and fiscal_year == 2024").iloc[0]
    assert [year.restated, year.events, year.change] == pytest.approx([10, 50, 60], rel=0.03)
    assert "Fleet order +50" in requests[-1].opening
    assert "Stored" not in requests[-1].opening
    assert answer.untraced == ("77",)


def test_a_scenario_is_worked_out_and_can_be_summed_drawn_and_quoted(agent):
    chart = {"kind": "line", "title": "Dearer", "x": "date", "y": ["base", "scenario"]}
    steps = [
        calling("scenario", DEARER | {"combos": ["North--Bikes"]}, chart=chart),
        step("lost", "SELECT -sum(change) AS lost FROM found", depends_on=["found"]),
    ]
    script = analyst(steps, lambda shown: f"A 10% rise loses {shown['lost'][0]['lost']:.0f}.")
    answer, requests = ask(agent, script, "What if prices in the North rise by 10%?")
    table, lost = answer.tables["found"], sum(BIKES) * (1 - 1.1**-2)
    assert list(table.scenario) == pytest.approx([bikes / 1.1**2 for bikes in BIKES], rel=0.005)
    assert answer.answer == f"A 10% rise loses {lost:.0f}."
    assert f"a change of {table.change.sum():.1f} (-17." in requests[-1].opening
    assert (answer.untraced, len(answer.charts)) == ((), 1)
    (warning,) = answer.warnings
    assert "price has no effect in the model of 2 series" in warning
    assert warning in answer.brief.read_text("utf-8")


def test_a_scenario_takes_events_overrides_and_a_total_outside_the_hierarchy(agent):
    arguments = {
        "combos": ["Bikes", "Scooters"],
        "events": [
            {"combo": "South--Bikes", "kind": "closed", "start": "2025-01", "end": "2025-01"},
            {"combo": "South--Bikes", "kind": "one_off", "start": "2025-02-01", "amount": 1.125},
        ],
        "overrides": [{"combo": "South--Scooters", "date": "2025-03", "percent": "-2.5%"}],
    }
    local_ways = with_settings(agent, decimal_mark="comma", date_format="%d.%m.%Y")
    changes = found(local_ways, "scenario", arguments).change
    assert list(changes) == pytest.approx([0, 0, 0, -300, 1.125, 0, *[0] * 5, -10], rel=0.005)


def test_functions_store_nothing_and_need_no_claim(agent):
    combocast.reconcile_forecast(agent, budget=sheet("node,FY2025 Q1\nSouth,2000"))
    combocast.run_scenarios(agent, {"cheaper": {"regressors": {"price": "-10%"}}})
    steps = [
        calling("scenario", DEARER, name="dearer"),
        calling("compare", {"scenario": "cheaper"}, name="cheaper"),
        calling("compare", {"budget": True}, name="against_budget"),
    ]
    with open_runtime(agent.settings) as runtime, claimed(runtime, agent.settings.claim, "update"):
        before = files_in(agent.settings.path)
        answer, _ = ask(agent, analyst(steps))
        assert files_in(agent.settings.path) == before
    cheaper = answer.tables["cheaper"].query("period == 'year'").drivers.sum()
    assert cheaper == pytest.approx(sum(BIKES) * (0.9**-2 - 1), rel=0.05)
    assert answer.tables["against_budget"].change[0] == pytest.approx(3 * 700 - 2000, abs=2)


def test_a_project_in_an_older_format_is_read_and_left_as_it_is(tmp_path):
    file = unpacked("ddb05a5", tmp_path / "old") / "settings.yaml"
    agent = agent_of(file, f"questions_path={tmp_path / 'questions'}")
    before, first = files_in(file.parent), combocast.get_agent_forecast(agent, agent_version=1)
    day = first.date.min()
    more = {
        "overrides": [{"combo": "Total", "date": str(day.date()), "adjustment": 7}],
        "version": 1,
    }
    table = found(agent, "scenario", more)
    assert list(table.base) == pytest.approx(list(first.groupby("date").forecast.sum()))
    assert list(table.change) == pytest.approx([7] + [0] * (len(table) - 1), abs=1e-6)
    assert len(found(agent, "compare", {"against": 1}))
    assert files_in(file.parent) == before


@pytest.mark.parametrize(
    ("language", "arguments", "words"),
    [
        ("explain", "North", "arguments are not valid"),
        ("explain", {"combo": "North"}, "combo: Extra inputs"),
        ("explain", {"combos": ["Nort"]}, "did you mean 'North'"),
        ("explain", {"version": 9}, "Choose from [1, 2, 3]"),
        ("compare", {"against": 1, "budget": True}, "Compare with one thing"),
        ("compare", {"scenario": "dearer"}, "has no scenario 'dearer'"),
        ("scenario", {}, "needs regressors, events or overrides"),
        ("scenario", {"events": "events.csv"}, "events: Input should be a valid"),
        ("scenario", {"events": [{}]}, "events"),
        ("scenario", {"regressors": [{"prise": "+5%"}]}, "Did you mean price?"),
        ("scenario", {"withdraw": ["id0"]}, "no override in force has the id 'id0'"),
    ],
)
def test_bad_arguments_go_back_to_be_mended(agent, language, arguments, words):
    once = with_settings(agent, ask={"max_repairs": 0})
    answer, _ = ask(once, analyst([calling(language, arguments)]))
    assert words in answer.plan[0]["failure"]


def test_a_withdrawn_version_is_refused_and_a_rerun_follows_the_current_one(agent):
    scooters = {"combos": ["Scooters"]}
    asked, _ = ask(agent, analyst([calling("explain", scooters, name="answer")]))
    combocast.publish_forecast(agent, 2)
    again = combocast.ask_agent(agent, rerun=asked.number)
    octobers = [answer.tables["answer"].forecast[0] for answer in (asked, again)]
    assert octobers == pytest.approx([420, 400])
    assert "<td class=number>400</td>" in again.brief.read_text("utf-8")

    mended, requests = ask(agent, analyst([calling("explain", {"version": 3}, scooters)]))
    assert "Version 3 is withdrawn" in requests[2].last
    assert mended.warnings == ()


def test_a_refusal_may_quote_the_questions_figure(agent):
    reason = "There is no driver for wages, so a rise of 10% cannot be sized, nor one of 15%."
    answer, _ = ask(
        agent, lambda _: call("submit_plan", cannot_answer=reason), "If wages rise 10%?"
    )
    assert answer.untraced == ("15%",)


@pytest.mark.spark
@pytest.mark.slow
def test_a_project_in_a_catalog_gets_the_same_answers_and_no_commit(agent, spark, tmp_path):
    spark.sql(f"CREATE SCHEMA asked LOCATION '{tmp_path}/schema'")
    tables = [x for x in Path(agent.settings.project_root).iterdir() if (x / "_delta_log").exists()]
    for table in tables:
        spark.sql(f"CREATE TABLE asked.test__{table.name} USING delta LOCATION '{table}'")
    in_catalog = with_settings(agent, parallel_processing="spark", path="spark_catalog.asked")
    before = files_in(agent.settings.path)
    script = analyst([calling("scenario", DEARER), calling("compare", {}, name="bridge")])
    ours, theirs = (ask(project, script)[0].tables for project in (in_catalog, agent))
    for name in ("found", "bridge"):
        assert list(ours[name].change) == pytest.approx(list(theirs[name].change))
    assert files_in(agent.settings.path) == before
    assert spark.sql("SHOW TABLES IN asked").count() == len(tables)
