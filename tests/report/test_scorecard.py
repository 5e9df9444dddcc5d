"""Other forecasts through an update, to SQL, the summary, the report and the workbook."""

import shutil

import openpyxl
import pandas as pd
import pytest
from playwright.sync_api import expect

from combocast.cli import main
from combocast.pipeline.earlier import names_of
from combocast.pipeline.job import Job
from combocast.pipeline.track_record.others import score_others
from combocast.project.runs import current_run
from combocast.runtime import open_runtime
from combocast.scorecard.records import issued, replayed
from combocast.settings import load_settings
from combocast.statements.other_forecasts import read_other_forecasts
from combocast.summaries.scorecard import scorecard_texts
from support.jobs import assert_same_rows, settings_file, stored
from support.projects import IN_PROCESS, seasonal
from support.reports import SCRIPT, Report
from support.scorecards import KEYS, MONTHS, SERIES, replay_rows, store_replay, wmape

FORMULA = "=1+1"
HISTORY = pd.DataFrame(
    {"Region": region, "Product": product, "Aisle": product[0], "Date": month, "value": value}
    for at, (region, product) in enumerate(SERIES)
    for month, value in zip(MONTHS, seasonal(27, at, 100 + 10 * at), strict=False)
)
QUICK = {"effort": "fast", "models_to_run": ["naive"], "num_cores": 1, **IN_PROCESS}


def project_in(folder, **settings):
    usual = {"combo_variables": KEYS, "attributes": ["Aisle"], "mlflow": {"enabled": False}}
    return settings_file(folder, HISTORY, **usual | QUICK | settings)


def replay_into(file):
    series = [("North", "Tea"), ("North", SCRIPT), ("South", FORMULA), ("South", "x" * 300)]
    noises = {"combocast": 5, SCRIPT: 6, "seasonal_naive": 20}
    store_replay(load_settings(file), replay_rows(noises, series=series))


def page_of(file):
    assert main(["report", str(file), str(file.parent / "page.html")]) == 0
    return Report((file.parent / "page.html").read_text("utf-8"))


def sheet_of(file):
    assert main(["workbook", str(file), str(file.parent / "book.xlsx")]) == 0
    return openpyxl.load_workbook(file.parent / "book.xlsx")["Scorecard"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The planners were 3 too high, and stated the total of one aisle. It has a replay too."""
    file = project_in(tmp_path_factory.mktemp("others"), other_forecasts={"planners": "plan.csv"})
    later = HISTORY[HISTORY["Date"] > MONTHS[24]].rename(columns={"Date": "date"})
    theirs = later.assign(origin=MONTHS[24], forecast=later["value"] + 3).drop(columns="value")
    total = {"Aisle": "T", "origin": MONTHS[24], "date": MONTHS[25], "forecast": 250}
    rows = pd.concat([theirs, theirs.assign(origin=MONTHS[20]), pd.DataFrame([total])])
    rows.to_csv(file.parent / "plan.csv", index=False)
    assert main(["iterate", str(file), "--set", f"hist_end_date={MONTHS[24]}"]) == 0
    assert main(["update", str(file)]) == 0
    replay_into(file)
    return file


@pytest.fixture(scope="module")
def report(project):
    return page_of(project)


def test_an_update_scores_the_others_on_our_points(project, capsys):
    ours, theirs = (
        stored(project.parent / "out/test" / f"{x}_accuracy") for x in ("forecast", "other")
    )
    theirs = theirs[theirs["source"] == "planners"]
    leaves, (total,) = theirs[theirs["is_leaf"]], theirs[~theirs["is_leaf"]].itertuples()
    paired = leaves.merge(ours, on=["agent_version", "combo", *KEYS, "Aisle", "date", "horizon"])
    assert len(paired) == len(ours) == len(leaves) == 12
    assert paired["error_x"].tolist() == pytest.approx([3] * 12)
    actual = HISTORY["value"][(HISTORY["Aisle"] == "T") & (HISTORY["Date"] == MONTHS[25])].sum()
    assert (total.level, total.error) == ("Aisle", pytest.approx(250 - actual))
    query = "SELECT Aisle, count(*) FROM forecast_accuracy GROUP BY Aisle ORDER BY Aisle"
    assert main(["sql", str(project), query, "--format", "csv"]) == 0
    assert capsys.readouterr().out.split()[-3:] == ["O,4", "R,4", "T,4"]


def test_our_total_includes_a_series_for_which_no_actual_came(project, tmp_path):
    shutil.copytree(project.parent, tmp_path, dirs_exist_ok=True)
    is_lost = (HISTORY["Region"] == "North") & (HISTORY["Date"] == MONTHS[25])
    HISTORY[~is_lost].to_csv(tmp_path / "less.csv", index=False)
    changes = ["--set=input_data=" + str(tmp_path / "less.csv"), "--set=gate=off"]
    assert main(["update", str(tmp_path / project.name), *changes]) == 0
    issued = stored(tmp_path / "out/test/forecasts").query("agent_version == 1 and horizon == 1")
    (ours,) = (
        stored(tmp_path / "out/test/other_accuracy").query("source == 'combocast'").itertuples()
    )
    assert ours.forecast == pytest.approx(issued["forecast"][issued["Aisle"] == "T"].sum())
    assert (
        ours.actual == HISTORY[~is_lost].query("Aisle == 'T' and Date == @ours.date")["value"].sum()
    )


def test_a_changed_file_is_scored_again_with_no_new_version(project, tmp_path, capsys):
    shutil.copytree(project.parent, tmp_path, dirs_exist_ok=True)
    file, root = str(tmp_path / project.name), tmp_path / "out/test"
    plan = pd.read_csv(tmp_path / "plan.csv")
    plan.assign(forecast=plan["forecast"] - 3)[1:].to_csv(tmp_path / "plan.csv", index=False)
    assert main(["check", file]) == 0
    assert "planners: 24 forecasts from 2 origins." in capsys.readouterr().out
    assert main(["update", file]) == 0
    printed = capsys.readouterr().out
    assert len(stored(root / "runs")) == 2
    assert "12 from origins at which none of ours is scored" in printed
    assert "against their 0.0%. There are too few origins" in printed
    assert "11 shared forecasts; 1 of ours and 0 of theirs have an actual but no match" in printed
    assert main(["update", file, "--set", "other_forecasts={}"]) == 0
    assert stored(root / "other_accuracy").empty


def test_the_report_and_the_workbook_show_both_records_with_the_same_names(project, report):
    ours = stored(project.parent / "out/test/forecast_accuracy")
    per_combo, of_the_sum = wmape(ours), wmape(ours.groupby("date")[["forecast", "actual"]].sum())
    said = f"Our error per combo was {per_combo:.1%}, and the error of the sum {of_the_sum:.1%}."
    assert [title.text for title in report.soup.select("#scorecard h3")] == ["Replay", "As issued"]
    assert said in report.text("#scorecard")
    sheet = sheet_of(project)
    cells = [cell for row in sheet.iter_rows() for cell in row]
    assert any(said in str(cell.value) for cell in cells)
    assert {cell.data_type for cell in cells if cell.value in (FORMULA, SCRIPT)} == {"s"}
    (total,) = (row for row in sheet.values if row[:3] == ("planners", "level", "Total"))
    accuracy = pd.read_excel(project.parent / "book.xlsx", "Accuracy", header=3, index_col=0)
    assert total[5] == pytest.approx(of_the_sum)
    assert accuracy.loc["Total", "Error of the sum, as issued"] == pytest.approx(of_the_sum)


def test_a_replay_alone_has_a_report_and_a_workbook(tmp_path):
    replay_into(file := project_in(tmp_path))
    assert "144 forecasts from 12 origins" in page_of(file).text("#scorecard")
    assert sheet_of(file)["A4"].value == "Replay"


@pytest.mark.slow
def test_the_scorecard_works_by_keyboard_on_a_phone(show, report):
    page = show(report, viewport={"width": 360, "height": 700})
    summaries = page.locator("#scorecard summary")
    expect(summaries.first).to_have_text(f"Against {SCRIPT}, in detail")
    summaries.first.focus()
    for _ in range(summaries.count()):
        page.keyboard.press("Enter")
        page.keyboard.press("Tab")
    expect(page.locator("#scorecard table").last).to_be_visible()
    expect(page.locator("#scorecard").get_by_role("rowheader", name=SCRIPT).first).to_be_visible()
    spills = "cells => cells.filter(cell => cell.scrollWidth > cell.clientWidth + 1).length"
    assert page.locator("#scorecard, #scorecard :is(th, td)").evaluate_all(spills) == 0


@pytest.mark.slow
@pytest.mark.spark
def test_both_engines_read_and_score_alike(project, tmp_path, spark):
    def scored(engine):
        shutil.copytree(project.parent, tmp_path / engine)
        settings = load_settings(tmp_path / engine / project.name, [f"engine={engine}"])
        with open_runtime(settings) as runtime:
            job = Job(runtime, current_run(runtime), settings)
            read = score_others(job, read_other_forecasts(names_of(job)))
            lines = scorecard_texts(issued(job), read), scorecard_texts(replayed(runtime))
        return lines, stored(tmp_path / engine / "out/test/other_accuracy")

    (found, rows), (expected, expected_rows) = scored("spark"), scored("local")
    assert found == expected
    assert_same_rows(rows, expected_rows, "other_accuracy")
