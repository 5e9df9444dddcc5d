import pytest

import combocast
from benchmarks.report import chromium, find_chromium
from support.projects import agent_for, run_project
from support.reports import CHEAP, LEDGER, SHOPS, ledger_rows, report_of, shop_rows
from support.reviews import reviewed_project
from support.spark import require


@pytest.fixture(scope="session")
def ledger(tmp_path_factory):
    """Searched on history to October 2024, then updated to December."""
    folder, rows = tmp_path_factory.mktemp("ledger"), ledger_rows()
    run_project(folder, rows[rows["Date"] <= "2024-10-01"], **LEDGER)
    agent = agent_for(folder, rows, **LEDGER)
    combocast.update_forecast(agent)
    return agent


@pytest.fixture(scope="session")
def shops(tmp_path_factory):
    return run_project(tmp_path_factory.mktemp("shops"), shop_rows(), **SHOPS | CHEAP)


@pytest.fixture(scope="session")
def review(tmp_path_factory):
    return reviewed_project(tmp_path_factory.mktemp("review"))


@pytest.fixture(scope="session")
def review_report(review):
    return report_of(review)


@pytest.fixture(scope="session")
def ledger_report(ledger):
    return report_of(ledger)


@pytest.fixture(scope="session")
def shops_report(shops):
    return report_of(shops)


# Not for the session: Playwright holds an event loop, which other tests may want to start.
@pytest.fixture(scope="module")
def browser():
    require(find_chromium(), "browser tests need chromium on the PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report. Any console message, error, alert or request then fails the test."""
    file, events = tmp_path / "report.html", []

    def show(report, fragment="", **options):
        file.write_text(report.html, "utf-8")
        page = browser.new_page(**options)
        for kind in ("console", "pageerror", "dialog"):
            page.on(kind, lambda event: events.append(event))
        page.on("request", lambda one: one.url == file.as_uri() or events.append(one.url))
        page.goto(file.as_uri() + fragment)
        return page

    yield show
    for context in browser.contexts:
        context.close()
    assert events == []
