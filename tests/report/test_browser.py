"""The page in Chromium. `show` fails any test whose page logs, alerts or makes a request."""

import json
from html import escape

import pytest
from playwright.sync_api import expect

from combocast.report import wording
from support import attributes
from support.events import sheet
from support.projects import run_project
from support.reports import BREAKOUT, SCRIPT, Report, report_of

pytestmark = pytest.mark.slow


def names(page):
    return page.locator("#list a.name")


def choose_level(page, name):
    page.locator("#levels").get_by_role("button", name=name, exact=True).click()


def test_chart_reads_out_the_period_under_the_pointer(show, ledger_report):
    page = show(ledger_report)
    chart = page.locator("#total-chart svg")
    chart.hover(position={"x": chart.bounding_box()["width"] - 5, "y": 100})
    last = ledger_report.total["lines"]["forecast"][1][-1]
    expect(page.locator(".tooltip")).to_contain_text(f"Jun 2025Forecast{last:,.0f}")


def test_chart_is_read_by_keyboard_and_by_touch(show, ledger_report):
    page, values = show(ledger_report, has_touch=True), ledger_report.total["lines"]["forecast"][1]
    chart, tooltip = page.locator("#total-chart svg"), page.locator(".tooltip")
    chart.focus()
    expect(tooltip).to_contain_text(f"Jan 2025Forecast{values[0]:,}")
    page.keyboard.press("ArrowRight")
    expect(tooltip).to_contain_text(f"Feb 2025Forecast{values[1]:,}")
    page.keyboard.press("Home")
    expect(tooltip).to_contain_text("Jan 2021Actual")
    chart.tap(position={"x": chart.bounding_box()["width"] - 5, "y": 100})
    expect(tooltip).to_contain_text(f"Jun 2025Forecast{values[-1]:,}")
    expect(tooltip).to_be_visible()


def test_dark_theme_follows_the_reader_but_is_never_printed(show, ledger_report):
    page = show(ledger_report, color_scheme="dark")
    expect(page.locator("html")).to_have_css("background-color", "rgb(18, 23, 30)")
    page.emulate_media(media="print")
    expect(page.locator("html")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_search_ignores_case_accents_and_word_order(show, ledger_report):
    page = show(ledger_report)
    page.fill("#search", "JUMP sud")
    expect(names(page)).to_have_text(["Süd · Jumped"])
    page.fill("#search", "no forecast")
    expect(names(page)).to_have_text(["West · Ended"])
    page.fill("#search", "(.*")
    expect(page.locator("#count")).to_have_text("Nothing matches.")


def test_attributes_group_and_filter_the_list(show, tmp_path):
    events = sheet("brand,kind,start,percent,reason\nBrew,one_off,2024-07,20,Fair")
    settings = attributes.SHOPS | {"attributes": ["brand", "city"], "events": events}
    report = report_of(run_project(tmp_path, attributes.shop_rows(), **settings))
    page = show(report, "#by=brand")
    expect(names(page)).to_have_text(["Brew", "Acme"])
    page.locator("#list a.drill").first.click()
    expect(names(page)).to_have_text(["Mate", "Tea"])
    page.fill("#search", "oslo brew")
    expect(names(page)).to_have_text(["North · Mate", "North · Tea"])
    for combo, count in (("North--Tea", 1), ("North--Cola", 0)):
        opened = show(report, f"#combo={combo}").locator("#detail")
        expect(opened.get_by_role("row").filter(has_text="Stated in the events")).to_have_count(
            count
        )


def test_list_narrows_to_what_needs_attention(show, ledger_report):
    page = show(ledger_report)
    page.check("#only-flagged")
    flagged = [row[0] for row in ledger_report.table("#attention")]
    assert sorted(names(page).all_inner_texts()) == sorted(flagged)


def test_sorting_either_way_leaves_missing_values_last(show, ledger_report):
    page = show(ledger_report)
    choose_level(page, "Région / size")
    expect(names(page).first).to_have_text("North · Spiked")
    expect(names(page).last).to_have_text("West · Ended")
    page.locator("#list").get_by_role("button", name="Forecast").click()
    expect(names(page).first).to_have_text("West · Small")
    expect(names(page).last).to_have_text("West · Ended")


def test_combo_opens_with_its_chart_and_reasons_then_closes(show, ledger_report):
    page, spiked = show(ledger_report), ledger_report.nodes["North--Spiked"]
    page.fill("#search", "spiked")
    page.locator("#list tbody td").first.click()
    panel = page.get_by_role("dialog")
    for mark in (".line.actual", ".line.backtest", ".line.forecast", ".band", ".outlier"):
        expect(panel.locator(f"svg {mark}").first).to_be_visible()
    expect(panel).to_contain_text(spiked["rationale"])
    expect(panel).to_contain_text(spiked["blend"][0][0])
    expect(panel.locator(".forecasts tbody tr")).to_have_count(6)
    page.keyboard.press("Escape")
    expect(panel).to_be_hidden()
    names(page).click()
    expect(panel).to_be_visible()


def test_address_opens_a_combo_that_has_no_forecast(show, ledger_report):
    panel = show(ledger_report, "#combo=West--Ended").get_by_role("dialog")
    expect(panel).to_contain_text("Last observed on 2023-06-01")
    expect(panel.locator("svg .line.actual")).to_be_visible()


def test_page_works_inside_a_sandboxed_frame(show, ledger_report):
    frame = f'<iframe sandbox="allow-scripts" srcdoc="{escape(ledger_report.html)}"></iframe>'
    page = show(Report(f'<!doctype html><meta charset="utf-8">{frame}')).frame_locator("iframe")
    page.locator("#left-out a").click()
    expect(page.locator("#detail-title")).to_have_text("West · Ended")
    page.get_by_role("button", name="Close").click()
    page.locator("#search").fill("small")
    expect(names(page)).to_have_text(["West · Small"])


def test_hierarchy_is_walked_down_and_up(show, shops_report):
    page = show(shops_report)
    expect(names(page)).to_have_text(["Spain", "France"])
    page.get_by_role("row", name="France").get_by_role("link", name="4 combos").click()
    expect(names(page)).to_have_text(["France · Lyon", "France · Paris"])
    names(page).first.click()
    expect(page.locator("dialog svg .band").first).to_be_visible()
    page.get_by_role("link", name="Break down").click()
    expect(names(page)).to_have_text(["France · Lyon · Coffee", "France · Lyon · Tea"])
    page.locator("#trail").get_by_role("link", name="Total").click()
    choose_level(page, "Product")
    expect(names(page)).to_have_text(["Coffee", "Tea"])


def test_place_in_the_list_survives_back_and_a_shared_link(show, shops_report):
    page = show(shops_report)
    page.get_by_role("row", name="France").get_by_role("link", name="4 combos").click()
    choose_level(page, "Country / Product")
    by_product = ["France · Coffee", "France · Tea"]
    expect(names(page)).to_have_text(by_product)
    expect(names(show(shops_report, page.evaluate("location.hash")))).to_have_text(by_product)
    page.go_back()
    expect(names(page)).to_have_text(["France · Lyon", "France · Paris"])
    page.go_back()
    expect(names(page)).to_have_text(["Spain", "France"])


def test_search_leaves_the_group_and_a_printed_list_says_what_it_is(show, shops_report):
    page = show(shops_report, "#in=France--(all)--(all)")
    expect(page.locator("#listed")).to_contain_text("By Country / City within France.")
    page.fill("#search", "vigo tea")
    expect(names(page)).to_have_text(["Spain · Vigo · Tea"])
    page.reload()
    page.emulate_media(media="print")
    expect(page.get_by_text("Matches for “vigo tea” in the whole project.")).to_be_visible()


def test_breadcrumbs_are_whole_and_lead_to_each_parent(show, shops_report):
    page = show(shops_report, "#in=Spain--Vigo--(all)&combo=Spain--Vigo--Tea")
    for trail in ("#trail a", "dialog .trail a"):
        expect(page.locator(trail)).to_have_text(["Total", "Spain", "Vigo"])
    page.locator("dialog header").get_by_role("link", name="Spain · Tea").click()
    expect(page.locator("#detail-title")).to_have_text("Spain · Tea")


@pytest.mark.parametrize("part", ["combo=", "in=", "by=", ""])
def test_link_to_nothing_says_so(show, shops_report, part):
    page = show(shops_report, f"#{part}Atlantis")
    expect(page.get_by_role("alert")).to_contain_text("has nothing called “Atlantis”")
    names(page).first.click()
    page.evaluate("location.hash = '#trust'")
    expect(page.locator("#unknown")).to_be_hidden()


@pytest.mark.parametrize(("key", "region"), [(SCRIPT, "North"), (BREAKOUT, "Süd")])
def test_markup_in_a_key_stays_text(show, ledger_report, key, region):
    # Without its content policy, so that escaping alone must keep the page safe.
    page = show(Report(ledger_report.html.replace("Content-Security-Policy", "none")))
    page.fill("#search", key[:12])
    names(page).click()
    expect(page.locator("#detail-title")).to_have_text(f"{region} · {key}")
    expect(page.locator("h1")).to_contain_text("<b>Net</b>")
    assert page.locator("img, b").count() == 0
    assert page.locator("script").count() == 4


def test_nothing_spills_sideways_on_a_phone(show, ledger_report, review_report):
    spills = "element => element.scrollWidth > element.clientWidth"
    for report in (ledger_report, review_report):
        page = show(report, viewport={"width": 360, "height": 700})
        assert not page.locator("html").evaluate(spills)
        names(page).first.click()
        expect(page.locator("dialog svg").first).to_be_visible()
        assert not page.locator("dialog").evaluate(spills)


def with_lines(report, **factors):
    """The same page, with some of the total's lines scaled."""
    total = report.soup.find(id="details").string.split("\n")[0]
    detail = json.loads(total)
    for name, factor in factors.items():
        detail["lines"][name][1] = [factor * value for value in detail["lines"][name][1]]
    return Report(report.html.replace(total, json.dumps(detail)))


def test_tables_by_month_fit_a_phone_whatever_their_digits(show, review_report):
    large = with_lines(review_report, **dict.fromkeys(["forecast", "model", "lo_80", "hi_80"], 1e7))
    page = show(large, "#combo=(all)--(all)", viewport={"width": 360, "height": 700})
    for summary in page.locator("dialog summary").all():
        summary.click()
    edges = "cells => cells.map(cell => cell.getBoundingClientRect().right)"
    for table in (".forecasts", ".effects", ".quantiles"):
        assert 0 < max(page.locator(f"dialog {table} td").evaluate_all(edges)) <= 360


def test_wide_interval_is_cut_off_openly_and_does_not_flatten_the_lines(show, shops_report):
    height = "line => line.getBBox().height"
    usual = show(shops_report).locator("#total-chart")
    expect(usual.locator(".overrun")).to_have_count(0)
    wide = show(with_lines(shops_report, hi_95=50)).locator("#total-chart")
    assert wide.locator(".line.actual").evaluate(height) > 35
    reach = wording.amount(50 * max(shops_report.total["lines"]["hi_95"][1]))
    expect(wide.locator(".note")).to_contain_text(f"the 95% interval to {reach}.")
    expect(wide.locator(".overrun")).to_be_visible()


def test_section_link_moves_the_keyboards_focus(show, ledger_report):
    page = show(ledger_report)
    page.get_by_role("link", name="Combos", exact=True).first.press("Enter")
    expect(page.locator("#combos")).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.locator("#search")).to_be_focused()


def test_print_drops_the_controls_and_keeps_an_open_combo_alone(show, ledger_report):
    page = show(ledger_report)
    page.emulate_media(media="print")
    expect(page.locator("#total-chart svg")).to_be_visible()
    expect(page.locator("#search")).to_be_hidden()
    page.evaluate("location.hash = '#combo=North--Steady'")
    expect(page.locator("dialog svg")).to_be_visible()
    expect(page.locator("h1")).to_be_hidden()


def test_script_and_templates_write_numbers_alike(show, ledger_report):
    values = [0, 0.00004, 0.01234, -0.2, 0.9996, 1, 12.34, 999.4, 999.6, -1200, 2.5e7, 3e12, 4e16]
    values += [-0.00004, 12.25, 1245, 1255, 12.35]  # the last four are ties
    script = ledger_report.soup.find("script", type="module").string
    formats = script[: script.index("// The only ways")]
    theirs = "[amount, percent, signedPercent].map(write => values.map(write))"
    written = show(ledger_report).evaluate(f"values => {{ {formats}; return {theirs} }}", values)
    ours = (wording.amount, wording.percent, wording.signed_percent)
    assert written == [[write(value) for value in values] for write in ours]
