"""What Chromium shows of a project at its monthly review equals what the tables hold."""

import pandas as pd
import pytest
from playwright.sync_api import expect

import combocast
from combocast.report.wording import amount, component, percent, signed_amount, signed_percent
from support.projects import table_of
from support.reports import SCRIPT, Report
from support.reviews import BOARD, ORDER

pytestmark = pytest.mark.slow

TOTAL = "(all)--(all)"
at_every_level = pytest.mark.parametrize("node", [TOTAL, "South--(all)", "South--Bikes"])


@pytest.fixture
def view(show, review_report):
    """The grand total's views are on the page, and any other node's in the panel."""

    def view(node=TOTAL):
        if node == TOTAL:
            return show(review_report).locator("main")
        return show(review_report, f"#combo={node}").get_by_role("dialog")

    return view


def cells(place, table):
    texts = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent.trim()))"
    return place.locator(f"{table} tbody tr").evaluate_all(texts)


def stored(agent, table, version=3):
    return table_of(agent, table).query(f"agent_version == {version}")


def under(rows, node):
    return rows[rows["combo"].str.fullmatch(node.replace("(all)", r"\w+"))]


def quarters(agent, node, version=3):
    rows = stored(agent, "forecast_totals", version).query("period == 'quarter' and combo == @node")
    return rows.set_index(["fiscal_year", "fiscal_quarter"])


def test_first_screen_has_the_outlook_the_budget_and_what_to_decide(review, view):
    page = view()
    [year] = stored(review, "forecast_totals").query("period == 'year' and combo == @TOTAL").iloc
    expect(page.locator("#budget .figure")).to_have_text(
        signed_percent(year.budget_variance / year.budget_amount)
    )
    expect(page.locator("#flagged")).to_contain_text("and 1 event to approve")
    for part in ("h1", "#total", "#budget", "#flagged", "#total-chart svg"):
        expect(page.locator(part)).to_be_in_viewport()


def test_override_has_its_series_month_model_figure_and_reason(review, view):
    [row] = stored(review, "overrides").iloc
    added, before = signed_amount(row.forecast - row.model_forecast), amount(row.model_forecast)
    told = f"Overridden to {row.value:,.10g}: {added}, on the model’s {before}"
    listed = ["North · Helmets", told + SCRIPT, "Set by hand in the overrides file"]
    for node in (TOTAL, "North--(all)", "North--Helmets"):
        place = view(node)
        [(when, *rest)] = (one for one in cells(place, ".statements") if "Overridden" in one[2])
        assert (when[1:], rest) == ("Feb 2025", listed)
    expect(place.locator("svg .mark.override")).to_have_text(when[0])
    expect(place.locator("svg .line.model")).to_be_visible()
    assert not any("Overridden" in one[2] for one in cells(view("South--(all)"), ".statements"))


def test_figure_is_rounded_alike_in_the_table_and_on_the_chart(review, view):
    place, [row] = view("North--Helmets"), stored(review, "overrides").iloc
    model = f"{row.model_forecast:,.1f}"
    assert cells(place, ".forecasts")[1][:3] == ["Feb 2025", "1,375.4", model]
    place.locator("svg").first.press("ArrowRight")
    expect(place.locator(".tooltip").first).to_contain_text(
        f"Forecast1,375.4Before overrides{model}"
    )
    expect(place.locator(".told")).to_contain_text(SCRIPT)


def test_event_is_marked_on_each_series_that_it_touches(view):
    place = view("South--Bikes")
    assert cells(place, ".statements") == [
        ["1Mar 2025", "South", "Level change +10.0%Prices rise", "Stated in the events file"]
    ]
    expect(place.locator("svg .mark.event")).to_have_text("1")


def test_proposed_event_awaits_approval_with_its_quote(review, view):
    [proposal] = stored(review, "proposed_events").query("status == 'proposed'").iloc
    [note] = stored(review, "notes").iloc
    assert cells(view(), "#proposals") == [
        [
            "Feb 2025",
            "North · Bikes",
            f"Not yet approved One-off {signed_amount(proposal.amount)}News",
            f"The LLM, from the note in {note.source}: “{ORDER}”",
        ]
    ]
    expect(view("North--Bikes").locator("svg .mark.proposal")).to_be_visible()


def test_changes_are_since_the_last_close_with_its_misses_and_lost_series(review, view):
    page = view()
    expect(page.locator("#changes h2")).to_have_text(f"What changed since version 1 ({BOARD})")
    met = stored(review, "forecast_accuracy", 1)
    expect(page.locator("#arrived")).to_contain_text(f"came to {amount(met['actual'].sum())}")
    sums = met.groupby("combo")[["forecast", "actual"]].sum().loc["North--Bikes"]
    assert cells(page, "#misses")[0][:3] == ["North · Bikes", *map(amount, sums)]
    worst = met.loc[met["error"].abs().idxmax()]
    expect(page.locator("#worst li").first).to_have_text(
        f"Nov 2024: North · Bikes came to {amount(worst.actual)}, against {amount(worst.forecast)}."
    )
    gone = under(stored(review, "forecasts", 1), "South--Scooters")["forecast"].sum()
    expect(page.locator("#vanished")).to_contain_text(
        f"South · Scooters (it was forecast at {amount(gone)})"
    )


def test_each_error_of_the_total_says_which_it_is(review, review_report, view, show):
    page, run = view(), stored(review, "runs").iloc[0]
    expect(page.locator("#error")).to_contain_text(f"Error per combo {percent(run.holdout_wmape)}")
    summed = percent(review_report.total["error"])
    expect(page.locator("#accuracy")).to_contain_text(f"the error of the sum was {summed}")
    expect(page.locator("#reconciliation thead")).to_contain_text("Its own models")
    tiles = show(review_report, f"#combo={TOTAL}").locator("dialog .tiles")
    expect(tiles).to_contain_text(f"Error of the sum{summed}")


def test_dormant_series_is_zero_tested_and_out_of_the_way(review, review_report, show):
    assert set(under(stored(review, "forecasts"), "South--Helmets")["forecast"]) == {0}
    page = show(review_report, "#by=Region / Product")
    page.locator("#list").get_by_role("button", name="Forecast").click()
    assert cells(page, "#list")[-1][:3] == ["South · Helmets Dormant", "", "0"]
    expect(page.locator("#attention")).not_to_contain_text("South · Helmets")
    expect(page.locator("#trust")).to_contain_text("As a test, 4 combos were forecast")
    expect(page.locator("#accuracy")).to_contain_text("of 3 combos. The other 1 had only zeros")


@pytest.mark.parametrize("node", [TOTAL, "South--Helmets"])
def test_no_figure_is_what_rounding_left_of_zero(view, node):
    expect(view(node).locator(".fiscal")).to_be_visible()
    assert "0.0000" not in view(node).text_content()


def test_attention_is_ranked_by_the_amount_at_stake(review_report):
    rows = review_report.table("#attention .concerns")
    stakes = [float(row[-1].replace("K", "e3")) for row in rows]
    assert len(stakes) > 1
    assert stakes == sorted(stakes, reverse=True)


@at_every_level
def test_fiscal_periods_are_set_against_the_budget_and_a_labelled_version(review, view, node):
    place, now = view(node), quarters(review, node).loc[2025, 1]
    total, interval = amount(now.total), f"{amount(now.lo_80)} to {amount(now.hi_80)}"
    budget = amount(now.budget_amount), signed_amount(now.budget_variance)
    assert cells(place, ".fiscal")[0][:5] == ["Q1 2025", total, interval, *budget]
    place.get_by_role("group", name="Against").get_by_role("button", name=BOARD).click()
    then = quarters(review, node, 1).loc[2025, 1].total
    first, second, _ = cells(place, ".fiscal")
    assert first[3:5] == [amount(then), signed_amount(now.total - then)]
    assert second[3] == "–"  # that version stopped in April


@at_every_level
def test_budget_gap_is_traced_to_causes_and_series(review, view, node):
    bridge = combocast.compare_forecast(review, budget=True, combo=node).table
    [year], place = bridge.query("period == 'year' and fiscal_year == 2025").iloc, view(node)
    parts = year["restated":"lost_series"].dropna()
    ends = amount(year.total_before), amount(year.total_after)
    causes = [row[-1] for row in cells(place, ".gap-causes")]
    assert causes == [ends[0], *map(signed_amount, parts[parts != 0]), ends[1]]
    totals = stored(review, "forecast_totals").query("period == 'year' and is_leaf")
    gaps = under(totals, node).set_index("combo")["budget_variance"].sort_values(key=abs)
    expected = [
        [x.replace("--", " · "), signed_amount(gaps[x])] for x in gaps.index[::-1] if gaps[x]
    ]
    shown = [[name, size] for name, _, size in cells(place, ".gap-series")[1:-1]]
    assert shown == (expected if "(all)" in node else [])


def test_scenario_says_what_it_assumes_and_what_that_changes(review, view):
    page, scenarios = view(), stored(review, "scenario_forecasts").groupby("scenario")
    gains = scenarios["forecast"].sum() - stored(review, "forecasts")["forecast"].sum()
    expect(page.locator(".assumptions li")).to_have_text(["ClosedNorth — 2025-04"])
    [(_, _, size)] = (row for row in cells(page, ".scenario") if row[0].startswith("Closed"))
    added = stored(review, "scenario_components").query("component.str.startswith('closed')")
    assert size == signed_amount(added["amount"].sum())
    page.get_by_role("group", name="Scenario").get_by_role("button", name="Stretch").click()
    expect(page.locator(".assumptions li")).to_contain_text("Override set to 5,000South · Bikes")
    assert cells(page, ".scenario")[1][::2] == ["Overrides", signed_amount(gains["Stretch"])]
    expect(view("North--Bikes").locator(".scenario")).to_be_visible()


@at_every_level
def test_waterfall_has_the_parts_of_the_bridge(review, view, node):
    bridge = combocast.compare_forecast(review, combo=node).table.query("period == 'year'")
    place = view(node)
    for _, year in bridge.iterrows():
        place.get_by_role("group", name="Year").get_by_text(str(year.fiscal_year)).click()
        parts = year["restated":"lost_series"]
        assert [row[-1] for row in cells(place, ".bridge")] == [
            amount(year.total_before),
            *map(signed_amount, parts[parts != 0]),
            amount(year.total_after),
        ]
    assert len(bridge) == 2
    assert cells(place, ".bridge")[0][0] == BOARD


@at_every_level
def test_components_lead_from_the_baseline_to_the_forecast(review, view, node):
    sums = under(stored(review, "forecast_components"), node).groupby("component")["amount"].sum()
    expected = {component(name): signed_amount(size) for name, size in sums.items() if size}
    expected |= {"Baseline": amount(sums["baseline"]), "Forecast": amount(sums.sum())}
    assert "Level change: Prices rise" in expected
    assert {name: size for name, _, size in cells(view(node), ".components")} == expected


@at_every_level
def test_scenarios_and_labelled_versions_stand_side_by_side(review, view, node):
    place, base = view(node), under(stored(review, "forecasts"), node)
    others = dict(list(under(stored(review, "scenario_forecasts"), node).groupby("scenario")))
    others[BOARD] = stored(review, "forecasts", 1)
    expected = []
    for name, other in others.items():
        both = other.merge(base, on=["combo", "date"])[["forecast_x", "forecast_y"]].sum()
        expected.append([name, *map(amount, both)])
    assert [[row[0], *row[2:4]] for row in cells(place, ".alternatives")] == expected
    chart = place.get_by_role("application", name="Scenarios and labelled versions")
    expect(chart.locator(".line[class*=other-]")).to_have_count(3)


@at_every_level
def test_fan_has_the_stored_quantiles(review, review_report, view, node):
    rows = stored(review, "forecast_quantiles").query("combo == @node")
    by_month = rows.pivot(index="date", columns="quantile", values="value").to_numpy()
    place, decimals = view(node), review_report.nodes[node].get("decimals", 0)
    expected = [[f"{value:,.{decimals}f}" for value in month] for month in by_month]
    assert [row[1:] for row in cells(place, ".quantiles")] == expected
    fan = place.get_by_role("application", name="Quantiles of")
    expect(fan.locator(".band")).to_have_count(2)
    fan.focus()
    expect(place.locator(".tooltip:visible")).to_contain_text(
        f"5% to 95%{expected[0][0]} to {expected[0][-1]}"
    )


def test_each_step_is_judged_on_the_values_that_it_touched(review, view):
    met = stored(review, "forecast_accuracy", 1)
    by_hand = (met["model_error"].abs() - met["error"].abs()).sum()
    by_events = met["event_value_added"].sum()
    by_models = met["value_added"].sum() - by_hand - by_events
    assert {row[0]: row[-1] for row in cells(view(), ".value-added")} == {
        "The models, against seasonal naive": _verdict(by_models),
        "Events": f"Hurt, by {amount(-by_events)}",
        "Overrides": f"Helped, by {amount(by_hand)}",
    }
    assert [row[0] for row in cells(view("North--(all)"), ".value-added")][1:] == ["Events"]


def test_each_event_and_override_has_a_verdict_with_its_reason(review, view):
    scored = stored(review, "statement_accuracy", 1).set_index("reason")
    order, hunch = scored.loc["Wishful order"], scored.loc["A hunch"]
    assert cells(view(), "#scores") == [
        [
            "Nov 2024",
            "North · Bikes",
            f"One-off {order.statement} added +400 to 1 valueWishful order",
            f"Hurt, by {amount(-order.value_added)}",
        ],
        [
            "Dec 2024",
            "South · Bikes",
            f"Override {hunch.statement} added {signed_amount(hunch.added)} to 1 valueA hunch",
            f"Helped, by {amount(hunch.value_added)}",
        ],
    ]


def _verdict(saved):
    return f"{'Helped' if saved > 0 else 'Hurt'}, by {amount(abs(saved))}"


def test_trend_is_what_the_last_year_did(review, view):
    history = under(stored(review, "input_data"), "South--Bikes")
    years = history.groupby(pd.to_datetime(history["date"]).dt.year)["target"].sum()
    change = percent(years[2024] / years[2023] - 1)
    expect(view("South--Bikes")).to_contain_text(
        f"Over the last 12 months, {change} above the 12 months before"
    )


def test_labels_and_reasons_stay_text(show, review_report):
    # Without its content policy, so that escaping alone must keep the page safe.
    bare = Report(review_report.html.replace("Content-Security-Policy", "none"))
    page = show(bare, "#combo=North--Helmets")
    expect(page.get_by_role("dialog")).to_contain_text(BOARD)
    assert page.locator("i:not(.key)").count() == 0
    assert page.locator("script").count() == 4
