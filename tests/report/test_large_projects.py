import pytest
from playwright.sync_api import expect

from benchmarks.report import enlarge
from combocast.report import alternatives, nodes, payload, statements
from combocast.runtime import open_runtime
from combocast.workflows.reporting import report_on
from support.projects import long_table, run_project, seasonal
from support.reports import CHEAP, Report, report_of


def test_small_project_leaves_nothing_out(ledger_report):
    assert ledger_report.text("#omitted") is None


def test_combos_past_the_limit_still_count_in_the_totals(monkeypatch, ledger, ledger_report):
    monkeypatch.setattr(nodes, "MOST_COMBOS", 3)
    report = report_of(ledger)
    assert "West--Small" not in report.nodes
    assert "It lists the largest 4 of 8 combos" in report.text("#omitted")
    for unchanged in ("h1", "#trust", "#left-out"):
        assert report.text(unchanged) == ledger_report.text(unchanged)
    assert report.total == ledger_report.total


def test_charts_go_first_to_combos_that_need_attention(monkeypatch, ledger):
    monkeypatch.setattr(payload, "DETAIL_BYTES", 6000)
    report = report_of(ledger)
    assert "lines" in report.nodes["Süd--Jumped"]
    assert "lines" not in report.nodes["North--Steady"]  # though it is larger
    assert "It lists all 8 combos. It has charts, fiscal" in report.text("#omitted")


@pytest.mark.slow
def test_page_says_which_events_and_scenarios_it_leaves_out(monkeypatch, review):
    monkeypatch.setattr(statements, "MOST_OF_A_KIND", 1)
    monkeypatch.setattr(alternatives, "MOST_SCENARIOS", 1)
    report = report_of(review)
    assert "leaves out 1 of" in report.text("#unstated")
    assert "Wishful order" not in str(report.context["statements"])
    assert "the first 1 of 2 scenarios" in report.text("#alternatives")


@pytest.mark.slow
def test_ten_thousand_combos_fit_in_15_megabytes(tmp_path, show):
    rows = long_table({"Shop": seasonal(96, level=1e6, noise=1e4)})
    agent = run_project(tmp_path, rows, forecast_horizon=12, **CHEAP)
    with open_runtime(agent.settings) as runtime:
        report = Report(report_on(runtime, agent.settings, enlarge(runtime, 10_000)))
    assert len(report.html.encode()) < 15e6

    page = show(report)
    expect(page.locator("#omitted")).to_contain_text("It lists all 10,000 combos. It has charts")
    page.get_by_role("button", name="Show more").click()
    expect(page.locator("#count")).to_have_text("Showing 125 of 10,000")
    page.fill("#search", "shop 1234")
    page.locator("#list a.name").click()
    expect(page.get_by_role("dialog")).to_contain_text("its chart and models were left out")
