"""The report, the workbook and `compare` give the same figures, and each row adds up."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import combocast
from combocast.project.runs import save_runs, stored_run
from combocast.report.wording import amount, signed_amount
from combocast.runtime import open_runtime
from support.events import sheet
from support.hierarchies import keyed_table
from support.projects import IN_PROCESS, agent_for, run_project, seasonal, table_of
from support.reports import report_of
from support.updates import copy_of, run_update
from support.workbooks import block_of, sheet_of

QUICK = {"models_to_run": ["snaive"], "effort": "fast", **IN_PROCESS}
PLACES = {"combo_variables": ["Region", "City"], **QUICK}
TOWNS = PLACES | {"forecast_horizon": 18, "gate": "off"}
FINDING = "Series with 40% of the volume have no value for the last month."


def with_workbook(agent, folder):
    combocast.write_workbook(agent, file := folder / "plan.xlsx")
    return agent, report_of(agent), file


@pytest.fixture(scope="module")
def city(shared_data, tmp_path_factory):
    """Between the two closes some accounts end, others start, and several months are blank."""
    folder, rows = (
        tmp_path_factory.mktemp("city"),
        pd.read_csv(shared_data / "phl_city_revenue.csv"),
    )
    settings = QUICK | {
        "combo_variables": ["Category", "Account", "Kind"],
        "target_variable": "Amount",
        "fiscal_year_start": 7,
        "forecast_horizon": 9,
        "gate": "off",
    }
    run_project(folder, rows.query("Date <= '2019-12-01'"), **settings)
    agent = agent_for(folder, rows.query("Date <= '2020-03-01'"), **settings)
    combocast.update_forecast(agent)
    return *with_workbook(agent, folder), rows


@pytest.fixture(scope="module")
def towns(tmp_path_factory):
    """Labelled in June 2024, and updated to September, with a horizon of 18 months.

    Ash is renamed Alder, Elm's August is blank, Gum leaves the file, and Oak is alone in the West.
    Yew is all blank, so it has no forecast.
    """
    folder = tmp_path_factory.mktemp("towns")
    names = ["North--Ash", "North--Elm", "South--Fir", "South--Gum", "South--Yew", "West--Oak"]
    series = {tuple(name.split("--")): seasonal(45, at) for at, name in enumerate(names)}
    series["North", "Elm"][-2] = np.nan
    series["South", "Yew"][:] = np.nan
    rows = keyed_table(series, end="2024-09-01")
    combocast.label_forecast(run_project(folder, rows.query("Date < '2024-07'"), **TOWNS), "June")
    later = rows.query("City != 'Gum'").replace({"City": {"Ash": "Alder"}})
    renamed = sheet("Region,City,kind,start,from\nNorth,Alder,renamed,2024-07,North--Ash")
    budget = pd.DataFrame({"node": ["West--Oak", "South--Yew"], "FY2024": [1300, 500]})
    agent = agent_for(folder, later, events=renamed, budget=budget, **TOWNS)
    combocast.update_forecast(agent)
    more = sheet("node,date,amount\nWest--Oak,2024-10,50")
    combocast.run_scenarios(agent, {"More": {"overrides": more}})
    return with_workbook(agent, folder)


def year_of(report, node, label):
    labels = [span["label"] for span in report.context["spans"]]
    return report.nodes[node]["fiscal"][labels.index(label)]


def bridge_parts(report, node):
    """Summed over the years."""
    years = [year["parts"] for year in report.nodes[node]["bridges"] if year["nth"] == 0]
    return dict(zip(report.context["bridgeParts"], np.sum(years, axis=0), strict=True))


def test_a_fiscal_row_subtracts_as_shown_and_as_in_the_workbook(city, show):
    _, report, file, rows = city
    last_year = rows.query("Category == 'nontax' and '2018-07' <= Date < '2019-07'")["Amount"].sum()
    line = block_of(file, "Outlook", "FY2020").loc["nontax"]
    page = show(report, "#combo=nontax--(all)--(all)")
    shown = page.locator("dialog .fiscal tr.sum").first.locator("th, td").all_inner_texts()
    difference = line["Outlook"] - last_year
    assert shown[3:6] == [amount(line["Outlook"]), amount(last_year), signed_amount(difference)]
    assert line["Against last year"] == pytest.approx(difference)


@pytest.mark.parametrize("project", ["city", "towns"])
def test_the_bridge_and_the_sentence_below_it_agree(project, request):
    agent, report, *_ = request.getfixturevalue(project)
    booked = table_of(agent, "input_data").query("agent_version == 2").dropna(subset="target")
    met = table_of(agent, "forecast_accuracy").merge(booked[["combo", "date"]])
    met = met[["actual", "forecast"]].sum()
    parts = bridge_parts(report, report.total["name"])
    assert parts["Actuals against forecast"] == pytest.approx(met["actual"] - met["forecast"])
    assert re.findall(r"[\d.]+[KMB]?(?=,| that)", report.text("#arrived")) == [*map(amount, met)]
    assert report.total["miss"] == pytest.approx(met["actual"] / met["forecast"] - 1)


def test_a_blank_actual_is_no_miss(towns):
    agent, _, file = towns
    issued = table_of(agent, "forecasts").query("agent_version == 1 and City == 'Elm'")
    line = block_of(file, "Bridge", "2024").loc["Elm"]
    assert line["Forecast with no actual"] == pytest.approx(
        -issued.set_index("horizon").forecast[2]
    )
    assert line.drop("Outlook").sum() == pytest.approx(line["Outlook"])


def test_an_absent_row_that_means_zero_is_a_miss(tmp_path):
    rows = keyed_table({("North", city): np.full(30, 100.0) for city in ("Ash", "Elm")})
    last, settings = rows["Date"].max(), PLACES | {"absent_rows": "zero", "gate": "off"}
    run_project(tmp_path, rows[rows["Date"] < last], **settings)
    agent = agent_for(tmp_path, rows[(rows["Date"] < last) | (rows["City"] == "Ash")], **settings)
    combocast.update_forecast(agent)
    years = combocast.compare_forecast(agent).table.query("period == 'year'")
    assert years["actuals"].sum() == pytest.approx(-100)


def test_a_labelled_total_is_what_that_version_said(towns):
    agent, report, file = towns
    june = table_of(agent, "forecast_totals").query("agent_version == 1 and period == 'year'")
    june = june[june["fiscal_year"] == 2024].set_index("combo")["total"]
    outlook = block_of(file, "Outlook", "2024")["Last forecast"]
    for node, line, total in [
        ("(all)--(all)", "Total", june.sum()),
        ("North--Alder", "Alder", june["North--Ash"]),
    ]:
        assert year_of(report, node, "2024")["labelled"] == [pytest.approx(total)]
        assert outlook[line] == pytest.approx(total)
    assert "Ash" not in report.text("#vanished")


def test_a_series_alone_in_its_subtotal_keeps_its_interval_and_accuracy(towns):
    agent, report, file = towns
    line = block_of(file, "Outlook", "2024").loc["West / Oak"]
    totals = table_of(agent, "forecast_totals").query("agent_version == 2 and period == 'year'")
    stored = totals.set_index(["City", "fiscal_year"]).loc["Oak", 2024]
    shown = line[["Low (80%)", "High (80%)", "Chance of reaching it"]].tolist()
    assert shown == pytest.approx(stored[["lo_80", "hi_80", "budget_chance"]].tolist())
    accuracy = sheet_of(file, "Accuracy")
    assert accuracy.loc["West / Oak", "Main model"] == report.nodes["West--Oak"]["model"]
    for label, node in {"West / Oak": "West--Oak", "North": "North--(all)"}.items():
        error = accuracy.loc[label, "Error of the sum, on the holdout"]
        assert error == pytest.approx(report.nodes[node]["error"])


def test_a_series_with_no_forecast_shows_no_figure(towns):
    agent, report, file = towns
    assert block_of(file, "Outlook", "2024").loc["Yew"].dropna().to_dict() == {"Budget": 500}
    assert not [span for span in report.nodes["South--Yew"]["fiscal"] if "total" in span]
    for name in ("2024", "Quarters", "Scenarios", "Bridge"):
        assert sheet_of(file, name).loc["Yew"].isna().to_numpy().all()
    stored = table_of(agent, "forecast_totals").query("City == 'Yew'")
    assert stored[["total", "budget_variance"]].isna().to_numpy().all()


def test_part_of_a_year_does_not_pass_for_last_year(towns):
    agent, report, file = towns
    totals = table_of(agent, "forecast_totals").query("agent_version == 2 and City == 'Oak'")
    compared = totals.query("fiscal_year == 2025").dropna(subset="change")
    assert sorted(compared["fiscal_quarter"]) == [1, 2, 3]
    assert np.isnan(block_of(file, "Outlook", "2025").loc["Total", "Last year"])
    assert "lastYear" not in year_of(report, "(all)--(all)", "2025")


@pytest.mark.spark
@pytest.mark.slow
def test_spark_gives_the_same_figures(towns, tmp_path, spark):
    agent, report, file = towns
    on_spark = agent_for(copy_of(agent, tmp_path), None, engine="spark", **TOWNS)
    _, same_report, same_file = with_workbook(on_spark, tmp_path)
    assert same_report.html == report.html
    for name, cells in pd.read_excel(same_file, None).items():
        pd.testing.assert_frame_equal(cells, pd.read_excel(file, name), rtol=1e-9)
    combocast.reconcile_forecast(on_spark)
    totals = table_of(on_spark, "forecast_totals").groupby("agent_version")[["total", "last_year"]]
    np.testing.assert_allclose(*totals.agg(["sum", "count"]).loc[2:].to_numpy())


def test_a_width_that_is_carried_over_is_not_blamed_on_intervals_that_held(tmp_path):
    rows = keyed_table({("North", f"{at}"): seasonal(48, at, noise=20) for at in range(6)})
    shocked = rows.assign(value=rows["value"].mask(rows["Date"] == "2024-06-01", 400))
    settings = PLACES | {"gate": "off"}
    run_project(tmp_path, rows.query("Date < '2024-06'"), **settings)
    run_update(tmp_path, shocked.query("Date < '2024-07'"), **settings)
    _, lines = run_update(tmp_path, shocked.query("Date < '2024-08'"), **settings)
    assert re.match(
        r"\d+% wider than the backtests suggest, and 11% wider in version 2;", lines["Intervals"]
    )


@pytest.fixture(scope="module")
def held(tmp_path_factory):
    """Its only version, in which no series stands out."""
    folder = tmp_path_factory.mktemp("held")
    rows = keyed_table({("North", city): np.full(40, 100.0) for city in ("Ash", "Elm")})
    agent = run_project(folder, rows, **PLACES)
    with open_runtime(agent.settings) as runtime:
        changes = {"status": "held", "findings": FINDING}
        save_runs(runtime, stored_run(runtime).model_copy(update=changes))
    return agent


def test_findings_are_the_first_thing_that_needs_attention(held, tmp_path):
    report = report_of(held, 1)
    assert FINDING in report.text("#unpublished")
    assert "failed a check" in report.text("#attention")
    assert "Nothing stands out" not in report.text("#attention")
    assert report.text("#flagged .figure") == "The data"
    combocast.write_workbook(held, tmp_path / "held.xlsx", agent_version=1)
    assert pd.read_excel(tmp_path / "held.xlsx", skiprows=3)["Found"].tolist() == [FINDING]


def test_a_printed_combo_keeps_the_notice(held, show):
    page = show(report_of(held, 1), "#combo=North--Ash")
    page.emulate_media(media="print")
    notice = page.locator("[role=note]:visible")
    expect(notice).to_contain_text("This is not the published forecast")
    expect(notice).to_contain_text(FINDING)
