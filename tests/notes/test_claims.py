"""The engine's checks on what the LLM says, and its arithmetic."""

from datetime import date

import pytest

from combocast.agent.notes import evidence
from combocast.agent.notes.claims import Claim, proposals_from, require_evidence
from combocast.agent.search import ToolError
from combocast.core.calendar import Calendar, periods_of
from combocast.core.fiscal import FiscalCalendar
from combocast.core.notes import Note

MONTHS, END = Calendar("month"), int(periods_of(date(2024, 12, 1), "month"))
NOTE = Note(
    "Memo.\nPrices **rise** by 4.5% from 1 March.\nWe are shut next spring.",
    date(2024, 12, 10),
    (None,),
)
RISE = {"kind": "level_change", "start": "2025-03", "percent": 4.5, "reason": "Prices"}


def check(note=NOTE, **changes):
    stated = RISE | {"quote": "prices rise by 4.5% from 1 March"} | changes
    require_evidence(Claim(**stated), note, MONTHS, END)


def rows(calendar=MONTHS, **stated):
    end = int(periods_of(date(2024, 12, 1), calendar.date_type))
    made = proposals_from(Claim(reason="x", **stated), NOTE, ("a",), calendar, end)
    day = lambda period: None if period is None else str(calendar.dates(period))  # noqa: E731
    return [(x.kind, day(x.first), day(x.last), x.percent or x.amount) for x in made]


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"quote": "Prices fall by 4.5%"}, "not in that note"),
        ({"quote": "4.5%"}, "not in that note"),
        ({"quote": "..."}, "not in that note"),
        ({"quote": "Prices rise by 45% from 1 March", "percent": 45}, "not in that note"),
        ({"quote": "5% from 1 March", "percent": 5}, "not in that note"),
        ({"percent": 45}, "does not follow"),
        ({"percent": None, "amount": 700}, "does not follow"),
        ({"start": "2025-06"}, "month that the quote names"),
        ({"start": "2028-03"}, "over two years"),
        ({"start": "2015-03", "end": "2025-03"}, "over two years"),
        ({"quote": "from 1 March", "percent": 1}, "does not follow"),
        ({"start": "2025-02-30"}, "is no date"),
        ({"start": "March"}, "is no date"),
        ({"end": "2025-01"}, "ends before it starts"),
    ],
)
def test_a_claim_that_the_note_does_not_bear_out_is_refused(changes, fault):
    check()
    check(quote="Prices rise … from 1 March ... by 4.5%")
    with pytest.raises(ToolError, match=fault):
        check(**changes)


@pytest.mark.parametrize(
    ("quote", "percent"),
    [
        ("steigen um 7,5 Prozent", 7.5),
        ("the rate is 22.5% of the amount charged, in place of 20%", 12.5),
        ("from $2.00 to $2.50", 25),
        ("will run at 60% of normal", -40),
        ("at 50 to 70% of normal for 6 weeks", -30),
        ("between 10 and 20 per cent", 15),
        ("sales will halve", -50),
        ("two thirds of it slips", 66.7),
        ("up by fifteen percent", 15),
        ("three times the usual", 200),
        ("値上げは８％です", 8),
        ("ارتفاع ١٢٪", 12),
    ],
)
def test_a_percent_is_found_however_it_is_written(quote, percent):
    assert evidence.has_percent(quote, percent)
    assert not evidence.has_percent(quote, percent * 1.17)


@pytest.mark.parametrize(
    "quote",
    ["the rate goes from 50 to 55, on 60% of the bill", "60 percent of the range is up 10%"],
)
def test_a_change_to_a_part_of_a_series_counts_only_for_that_part(quote):
    assert evidence.has_percent(quote, 6)
    assert not evidence.has_percent(quote, 10)


@pytest.mark.parametrize(
    ("quote", "amount"),
    [
        ("worth $1.2m", 1_200_000),
        ("1.250.000 Euro", 1_250_000),
        ("12 500 unités", -12_500),
        ("40 pallets of 120", 4800),
        ("$3,400,000, in a ledger of millions", 3.4),
        ("每日5万人", 50_000),
    ],
)
def test_an_amount_is_found_however_it_is_written(quote, amount):
    assert evidence.has_amount(quote, amount)
    assert not evidence.has_amount(quote, amount * 1.17)


def test_the_engine_spreads_an_amount_and_allows_for_part_periods():
    assert rows(kind="one_off", start="2025-04-16", end="2025-05", amount=300, per="total") == [
        ("one_off", "2025-04-01", "2025-04-01", 100),
        ("one_off", "2025-05-01", "2025-05-01", 200),
    ]
    assert rows(kind="level_change", start="2025-04", amount=1200, per="year") == [
        ("level_change", "2025-04-01", "2025-04-01", 100)
    ]
    assert rows(kind="one_off", start="2025-04-10", amount=50, per="total")[0][3] == 50
    assert rows(kind="one_off", start="2025-04-01", end="2025-04-03", percent=50)[0][3] == 5
    with pytest.raises(ToolError, match="under `per`"):
        rows(kind="one_off", start="2025-04", amount=300)


def test_a_day_is_never_taken_for_its_month():
    with pytest.raises(ToolError, match="Give its end"):
        rows(kind="one_off", start="2025-03-15", percent=-50)
    slips = {"kind": "moved", "to": "2025-05"}
    assert rows(**slips, start="2025-04-28", end="2025-04-30")[0][3] == 10
    assert rows(**slips, start="2025-04-15") == [("moved", "2025-04-01", "2025-04-01", None)]
    with pytest.raises(ToolError, match="within one day"):
        rows(Calendar("day"), **slips, start="2025-04-28")


@pytest.mark.parametrize(
    ("start", "months"), [("04-03", "04 04"), ("04-16", "04 05"), ("04-29", "05 05")]
)
def test_a_change_in_the_middle_of_a_month_has_half_its_size_there(start, months):
    ((_, first, last, _),) = rows(kind="level_change", start=f"2025-{start}", percent=10)
    assert f"{first[5:7]} {last[5:7]}" == months


def test_a_month_that_is_closed_in_part_is_not_zero():
    assert rows(kind="closed", start="2024-11-16", end="2025-04-06") == [
        ("one_off", "2024-11-01", "2024-11-01", None),
        ("closed", "2024-12-01", "2025-03-01", None),
        ("one_off", "2025-04-01", "2025-04-01", -20),
    ]
    assert rows(kind="closed", start="2025-04-16", end="never") == [
        ("one_off", "2025-04-01", "2025-04-01", -50),
        ("closed", "2025-05-01", None, None),
    ]


@pytest.mark.parametrize(
    ("weekday", "said", "start", "end", "label"),
    [
        (0, None, "2025-01-06", "2025-01-12", "2025-01-06"),
        (4, None, "2025-01-04", "2025-01-10", "2025-01-10"),
        (6, "first_day", "2025-01-05", "2025-01-11", "2025-01-05"),
        (6, None, "2025-01-06", "2025-01-12", "2025-01-12"),
    ],
)
def test_a_week_is_the_users_own(weekday, said, start, end, label):
    days = FiscalCalendar(week_dated_by=said).closing_days
    made = rows(Calendar("week", weekday, closing_days=days), kind="closed", start=start, end=end)
    assert made == [("closed", label, label, None)]
