"""Ledgers as people keep them by hand give their actuals, with few settings or none."""

from datetime import datetime

import openpyxl
import pytest

from combocast import UserError
from combocast.inputs.inference import infer
from support.inputs import read, refusal, saved

MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
DAYS = [datetime(year, month, 1) for year in (2023, 2024) for month in range(1, 13)]
RENT = [1500 + 37 * (n % 7) + n for n in range(20)]
FIRST, LAST, PLAN = RENT[:12], [*RENT[12:], *[None] * 4], [5] * 12
TITLES = [["Acme Ltd"], ["In pounds"], []]
LEDGER = {"input_layout": "row_per_year", "date_variable": "Year", "combo_variables": None}
DOWN = {"input_layout": "column_per_series"}


def merged(*headings, width=12):
    return [None, *(cell for heading in headings for cell in (heading, *[None] * (width - 1)))]


def interleaved(*rows):
    return [cell for cells in zip(*rows, strict=True) for cell in cells]


def workbook(folder, sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in [*TITLES, *rows]:
            sheet.append(row)
    book.save(file := folder / "ledger.xlsx")
    return file


def inferred(source, **given):
    needed = {"project_name": "p", "path": "never-written", "forecast_horizon": 1}
    return read(source, **given | infer(source, needed | given).settings).rows


def assert_is_the_rent(rows):
    rows = rows.dropna(subset="target")
    assert rows.target.tolist() == RENT
    assert [f"{day:%Y-%m}" for day in rows.date] == [f"{day:%Y-%m}" for day in DAYS[:20]]


ACROSS = {
    "total": [["Year", *MONTHS, "Total"], [2023, *FIRST, 9], [2024, *LAST, 9]],
    "blank corner": [[None, *MONTHS], [2023, *FIRST], [2024, *LAST]],
    "budget row": [
        ["Year", *MONTHS],
        ["2023 Actual", *FIRST],
        ["Actual 2024", *LAST],
        ["Budget 2025", *PLAN],
    ],
    "years across": [
        [None, 2023, "2024 Actual", "2025 Budget"],
        *zip(MONTHS, FIRST, LAST, PLAN, strict=True),
    ],
    "two rows": [merged(2023, 2024), [None, *MONTHS * 2], ["Rent", *FIRST, *LAST]],
    "budget year": [
        merged("2023 Actual", "2024 Actual", "2025 Budget"),
        ["Account", *MONTHS * 3],
        ["Rent", *FIRST, *LAST, *PLAN],
    ],
    "forecast above": [
        [None, *["Actual"] * 20, *["Forecast"] * 4],
        ["Account", *DAYS],
        ["Rent", *RENT, *PLAN[:4]],
    ],
    "forecast merged": [[*[None] * 21, "Forecast"], ["Account", *DAYS], [6100, *RENT, *PLAN[:4]]],
    "budget beside": [
        merged(*DAYS, width=2),
        ["Account", *["Actual", "Budget"] * 24],
        ["Rent", *interleaved([*FIRST, *LAST], PLAN * 2)],
    ],
    "units": [["Account", *DAYS], [None, *["-", "GBP"] * 12], ["Rent", *RENT]],
}


@pytest.mark.parametrize("shape", ACROSS)
def test_periods_in_the_headings_need_no_setting(tmp_path, shape):
    sheets = {"Notes": [["Source: the ledger"]], "Data": ACROSS[shape]}
    assert_is_the_rent(inferred(workbook(tmp_path, sheets)))


def test_a_blank_corner_of_a_csv_file_takes_the_name_that_is_set(tmp_path):
    lines = (", ".join(str(cell or "") for cell in row) for row in ACROSS["blank corner"])
    assert_is_the_rent(read(saved(tmp_path, "\n".join(lines)), **LEDGER).rows)


def test_a_budget_is_left_out_aloud_unless_a_key_keeps_it(tmp_path, caplog):
    file = workbook(tmp_path, {"Data": ACROSS["budget beside"]})
    rows = inferred(file, combo_variables=["Account", "Scenario"])
    assert_is_the_rent(rows[rows.combo == "Rent--Actual"])
    assert rows.target[rows.combo == "Rent--Budget"].tolist() == PLAN * 2
    assert "no actuals" not in caplog.text
    inferred(file)
    assert "being no actuals: '2023-01-01 ▸ Budget'" in caplog.text


def test_a_budget_under_a_heading_or_on_a_sheet_of_its_own_is_never_history(tmp_path):
    actuals, budget = ACROSS["blank corner"], [[None, *MONTHS], [2025, *PLAN]]
    file = workbook(tmp_path, {"Data": [*actuals, [], ["Budget"], budget[1]]})
    assert "▸ Budget" in refusal(file, **LEDGER)
    with pytest.raises(UserError, match="Set `sheet`"):
        inferred(file := workbook(tmp_path, {"Budget": budget, "Actuals": actuals}))
    assert_is_the_rent(inferred(file, sheet="Actuals"))


def test_one_series_may_have_a_sheet_for_each_year(tmp_path):
    rows = list(zip(DAYS, RENT, strict=False))
    sheets = {"2023": [["Date", "Rent"], *rows[:12]], "2024": [["Date", "Rent"], *rows[12:]]}
    assert_is_the_rent(inferred(workbook(tmp_path, sheets)))


@pytest.mark.parametrize(
    "header",
    [
        [["Date", "Rent", "Rates"], ["Unit", "-", "GBP"]],
        [["Date", "Rent", "Rates"], [None, "$000", "$000"]],
        [[None, "Rent", "Rates"], ["Unit", "$ Millions", "Number"], ["No. Obs", 20, 20]],
    ],
)
def test_units_are_passed_over(tmp_path, header):
    rows = [[day, rent, day.month] for day, rent in zip(DAYS, RENT, strict=False)]
    found = inferred(workbook(tmp_path, {"Data": [*header, *rows]}), **DOWN)
    assert_is_the_rent(found[found.combo == "Rent"])


def test_a_month_beside_its_year_is_not_taken_for_a_key(tmp_path):
    rows = [[day.year, f"{day:%b}", 1, 2] for day in DAYS]
    with pytest.raises(UserError, match="'Monat' may be a key, or a part of the year"):
        inferred(workbook(tmp_path, {"Data": [["Jahr", "Monat", "Rent", "Rates"], *rows]}), **DOWN)


@pytest.mark.parametrize("given", [{}, DOWN, {"date_variable": "Year"}])
@pytest.mark.parametrize("form", ["%b", "%m"])
def test_a_year_and_a_month_need_no_setting(tmp_path, given, form):
    rows = [[day.year, format(day, form), rent] for day, rent in zip(DAYS, RENT, strict=False)]
    file = workbook(tmp_path, {"Data": [["Year", "Month", "Rent"], *rows]})
    assert_is_the_rent(inferred(file, **given))


def test_spans_of_months_are_quarters_or_are_named_as_the_cause(tmp_path):
    file = saved(tmp_path, "Year,Jan-Mar,Apr-Jun,Jul-Sep,Oct-Dec\n2023,1,2,3,4\n2024,5,6,7,8")
    assert [day.month for day in inferred(file).date] == [1, 4, 7, 10] * 2
    file = saved(tmp_path, "Year,Jan-Jun,Jul-Dec\n2023,1,2\n2024,3,4")
    assert "'Jan-Jun', 'Jul-Dec'. Check it. Write a period as Jan, Q1" in refusal(file, **LEDGER)
