"""Tables as planners and statistics offices lay them out read as the long table does."""

from functools import cache

import numpy as np
import openpyxl
import pandas as pd
import pytest

import combocast
from combocast.core.errors import UserError
from combocast.inputs.date_parts import JOINT, read_parts
from support.inputs import assert_same, read, refusal, sales, saved, settings_with
from support.jobs import assert_same_rows
from support.projects import run_project

LEDGER = {"input_layout": "row_per_year", "date_variable": "Year"}
ACROSS = {"input_layout": "column_per_period"}
DOWN = {"input_layout": "column_per_series"}
MEASURES = {
    "combo_variables": ["Region", "Measure"],
    "measure_variable": "Measure",
    "measures": {"Revenue": "Price * Volume", "Price": {"weight": "Volume"}},
}
MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
FROM_JULY = MONTHS[6:] + MONTHS[:6]
JULY = {"fiscal_year_start": 7}

LONG = sales(start="2022-07-01", periods=20)
PARTS = LONG.assign(
    Year=LONG.Date.dt.year, Month=pd.Categorical(LONG.Date.dt.strftime("%b"), MONTHS)
)
BY_MEASURE = LONG[["Region", "Date"]].assign(Price=LONG.Date.dt.month / 4, Volume=LONG.Amount.abs())
MELTED = BY_MEASURE.melt(["Region", "Date"], var_name="Measure", value_name="Amount")


def values(source, **settings):
    return read(source, **settings).rows.dropna().to_dict("list")


@cache
def clean():
    return values(LONG)


@cache
def clean_measures():
    return values(MELTED, **MEASURES)


def pivot(index, columns, table=PARTS):
    return table.pivot(index=index, columns=columns, values="Amount").sort_index(axis="columns")


def workbook(folder, sheets):
    with pd.ExcelWriter(folder / "sales.xlsx", engine="openpyxl") as book:
        for name, table in sheets.items():
            table.to_excel(book, sheet_name=name, startrow=2)
            book.sheets[name]["C1"] = "Sales, as of 2025"
    return folder / "sales.xlsx"


def test_a_ledger_with_totals_and_an_unfinished_year_is_named_and_then_read(tmp_path):
    ledger = pivot(["Year", "Region"], "Month").rename(columns=str)
    ledger["Total"] = ledger.sum(axis="columns")
    merged = workbook(tmp_path, {"Ledger": ledger})
    assert "row_per_year" in refusal(merged)
    assert "`input_layout: row_per_year`" in refusal(ledger, **ACROSS)
    assert "`blank_keys: fill_down`" in refusal(merged, **LEDGER)
    assert values(merged, blank_keys="fill_down", **LEDGER) == clean()
    german = ledger.rename(columns={"Mar": "Mär", "May": "Mai", "Oct": "Okt.", "Dec": "Dezember"})
    assert values(saved(tmp_path, german.to_csv(sep=";", decimal=",")), **LEDGER) == clean()


@pytest.mark.parametrize(("down", "across"), [("Year", "Month"), ("Month", "Year")])
def test_a_grid_with_no_keys_is_one_series(down, across):
    grid = pivot(down, across, PARTS[PARTS.Region == "North"])
    found = values(grid, input_layout="row_per_year", date_variable=down, combo_variables=None)
    assert set(found["combo"]) == {"Amount"}
    assert (found["date"], found["target"]) == (clean()["date"][:20], clean()["target"][:20])


def test_a_misspelt_key_or_month_of_a_ledger_is_refused():
    ledger, settings = pivot(["Region", "Year"], "Month"), LEDGER | {"repeated_rows": "sum"}
    assert "Did you mean 'Region'" in refusal(ledger, combo_variables=["Regoin"], **settings)
    for month in ("Jan", "Jun", "Dec"):
        assert "as dates: 'Xxx'" in refusal(ledger.rename(columns={month: "Xxx"}), **settings)


@pytest.mark.parametrize("date", ["Date", "Year", "month"])
def test_a_year_and_a_month_may_each_have_a_column(tmp_path, date):
    table = PARTS.drop(columns="Date")
    table.assign(Month=LONG.Date.dt.month).to_parquet(numbered := tmp_path / "sales.parquet")
    down = pivot(["Year", "Quarter", "Month"], "Region", PARTS.assign(Quarter=LONG.Date.dt.quarter))
    assert values(down, date_variable=date, **DOWN) == clean()
    for source in (table, saved(tmp_path, table.sample(frac=1, random_state=0)), numbered):
        assert values(source, date_variable=date) == clean()


def test_a_year_is_joined_only_to_a_month_that_needs_it():
    assert_same(read(PARTS.drop(columns="Date")), read(LONG))
    assert values(PARTS.assign(Year=1999)) == clean()
    assert values(LONG.assign(Year=1999, Month=LONG.Date), date_variable="Month") == clean()
    by_month = {"combo_variables": ["Region", "Month"], "date_variable": "Year"}
    assert len(read(PARTS, date_type="year", **by_month).combos) == 24
    assert "no column 'Date'" in refusal(PARTS.drop(columns="Date").assign(Day=1))
    assert "no column 'Dtae'" in refusal(PARTS, date_variable="Dtae")


def test_quarters_may_be_a_column_or_be_headed_by_their_months():
    table, quarterly = sales("QS", "2022-07-01", 8), {"date_type": "quarter"}
    expected, days = values(table, **quarterly), table.pop("Date").dt
    spans = ["Jan-Mar", "Apr – Jun", "July-September", "Oct/Dec"]
    named = [spans[quarter - 1] for quarter in days.quarter]
    for quarters in (days.quarter, "Q" + days.quarter.astype(str), named):
        assert values(table.assign(Year=days.year, Quarter=quarters), **quarterly) == expected
    from_july = table.assign(Year=days.year + (days.quarter > 2), Quarter=days.quarter)
    assert values(from_july, **quarterly, **JULY, fiscal_year_named_for="end") == expected
    assert values(table.assign(Date=named + days.strftime(" %Y")), **quarterly) == expected
    ledger = pivot(["Region", "Year"], "Span", table.assign(Year=days.year, Span=named))[spans]
    assert values(ledger, **LEDGER, **quarterly, **JULY) == expected
    assert "`date_type: quarter`" in refusal(ledger, **LEDGER)


def test_a_span_among_its_months_is_their_subtotal():
    years = PARTS.Year - (PARTS.Date.dt.month < 7)
    table = PARTS.assign(Year=[f"{year}/{year - 1999}" for year in years])
    ledger = pivot(["Region", "Year"], "Month", table)[FROM_JULY].rename(columns=str)
    ledger.insert(3, "Jul-Sep", ledger[FROM_JULY[:3]].sum(axis="columns"))
    assert values(ledger, **LEDGER) == clean()


def test_a_ledger_of_fiscal_years_lands_on_its_dates():
    years = PARTS.Year - (PARTS.Date.dt.month < 7)
    table = PARTS.assign(Year=[f"{year}/{year - 1999}" for year in years])
    assert values(pivot(["Region", "Year"], "Month", table)[FROM_JULY], **LEDGER) == clean()


@pytest.mark.parametrize(
    ("year", "periods", "settings", "expected"),
    [
        ("2023", MONTHS, JULY, "2023-01-01"),
        ("2023", sorted(MONTHS), {}, "2023-04-01"),
        ("2023", MONTHS[::-1], {}, "2023-12-01"),
        ("2023", FROM_JULY, {}, "`fiscal_year_start: 7`"),
        ("2023", FROM_JULY[::-1], {}, "`fiscal_year_start: 7`"),
        ("2023", FROM_JULY, JULY, "`fiscal_year_named_for`"),
        ("2023", FROM_JULY, JULY | {"fiscal_year_named_for": "end"}, "2022-07-01"),
        ("2023", FROM_JULY, JULY | {"fiscal_year_named_for": "start"}, "2023-07-01"),
        ("2023", [7, 8, 9, 10, 11, 12, 1], {}, "`fiscal_year_start: 7`"),
        ("2023", ["Q3", "Q4", "Q1", "Q2"], {}, "`fiscal_year_start: 7`"),
        ("2023", ["Q1", "Q2"], JULY, "`fiscal_year_named_for`"),
        ("2023", ["Q2", "Q3"], {}, "2023-04-01"),
        ("2023", [2, 3, 4], {"date_type": "quarter"}, "2023-04-01"),
        ("2023", ["W2", "W3"], {"date_type": "week"}, "2023-01-09"),
        ("2023", ["P1", "P2"], {}, "`fiscal_year_start`"),
        ("2023", [13], {}, "None"),
        ("FY24", MONTHS, {}, "2024-01-01"),
        ("FY24", FROM_JULY, {}, "`fiscal_year_start: 7`"),
        ("FY24", FROM_JULY[:3], {}, "`fiscal_year_start`"),
        ("FY24", FROM_JULY, {"fiscal_year_start": 4}, "`fiscal_year_start: 7`"),
        ("FY24", FROM_JULY, JULY, "2023-07-01"),
        ("FY24", ["Q2", "Q3"], {}, "`fiscal_year_start`"),
        ("FY24", ["Q2", "Q3"], JULY, "2023-10-01"),
        ("FY24", ["P2", "P3"], {"fiscal_calendar": "4-4-5"}, "2024-01-28"),
        ("FY24", MONTHS[1:], {"fiscal_calendar": "4-4-5"}, "2024-01-28"),
        ("2023-24", ["Jun", "Mar", "Dec", "Sep"], {}, "2024-06-01"),
        ("2011-12", FROM_JULY, {}, "2011-07-01"),
        ("2023/24", MONTHS, {}, "`fiscal_year_start`"),
        ("2023/24", MONTHS, JULY, "2024-01-01"),
        ("FY 2023/2024", ["Q4"], JULY | {"fiscal_year_named_for": "start"}, "2024-04-01"),
        ("2023/25", MONTHS, {}, "None"),
    ],
)
def test_a_years_first_period_is_dated_or_asked_about(year, periods, settings, expected):
    texts = [f"{period}{JOINT}{year}" for period in periods]
    try:
        found = read_parts(texts, settings_with(**settings))[0][texts[0]]
    except UserError as error:
        found = error
    assert expected in str(found)


def test_one_cell_may_name_a_fiscal_period_but_a_day_is_never_taken_for_one():
    texts = ["Q2 FY24", "FY2024 P12", "Jan 2023/24", "Mar-23-24", "Mon 2011-12-05", "2011-12"]
    reading, _ = read_parts(texts, settings_with(**JULY))
    assert [*map(str, reading.values())] == ["2023-10-01", "2024-06-01", "2024-01-01"]


def test_years_over_months_read_from_a_frame_and_as_it_is_saved(tmp_path):
    table = pivot("Region", ["Year", "Month"])
    for source in (table, saved(tmp_path, table.to_csv()), workbook(tmp_path, {"Data": table})):
        assert values(source, **ACROSS) == clean()


@pytest.mark.parametrize("key_row", [0, 1])
@pytest.mark.parametrize("form", ["%B", "%m"])
def test_a_key_may_stand_beside_the_merged_years_or_beside_the_months(tmp_path, key_row, form):
    book, table = openpyxl.Workbook(), pivot("Region", "Date")
    header = [[None, *table.columns.year], [None, *table.columns.strftime(form), "Total"]]
    header[key_row][0] = "Region"
    for row in [*header, *([*row, 1] for row in table.itertuples())]:
        book.active.append(row)
    for cells in ("B1:G1", "H1:S1", "T1:U1"):
        book.active.merge_cells(cells)
    book.save(file := tmp_path / "sales.xlsx")
    assert values(file, **ACROSS) == clean()


@pytest.mark.parametrize(
    ("index", "columns", "settings"),
    [("Region", "Month", ACROSS), ("Month", "Region", DOWN | {"date_variable": "Month"})],
)
def test_a_sheet_for_each_year_gives_its_months_their_year(tmp_path, index, columns, settings):
    sheets = {f"Sales {year}": pivot(index, columns, rows) for year, rows in PARTS.groupby("Year")}
    assert values(workbook(tmp_path, sheets), **settings) == clean()


def test_sheets_are_read_together_only_if_they_differ_in_their_year_or_are_listed(tmp_path):
    sheets = {str(year): pivot("Region", "Date", rows) for year, rows in PARTS.groupby("Year")}
    file = workbook(tmp_path, sheets | {"Budget 2025": sheets["2024"]})
    assert "Set `sheet` to one, or to a list" in refusal(file, **ACROSS)
    assert values(file, sheet=list(sheets), **ACROSS) == clean()
    file = workbook(tmp_path, sheets | {"2021": sheets["2022"].rename_axis("Area")})
    assert "In the sheet '2021': The input has no column 'Region'" in refusal(file, **ACROSS)


def test_measures_may_be_columns_or_a_row_of_the_header(tmp_path):
    assert "column_per_series if the headings name series or measures" in refusal(
        BY_MEASURE, **MEASURES
    )
    assert values(BY_MEASURE.rename(columns=str.upper), **DOWN, **MEASURES) == clean_measures()
    for columns in (["Measure", "Date"], ["Date", "Measure"]):
        file = workbook(tmp_path, {"Data": pivot("Region", columns, MELTED)})
        assert values(file, **ACROSS, **MEASURES) == clean_measures()
    assert "Add a name for that row to `combo_variables`" in refusal(
        file, repeated_rows="sum", **ACROSS
    )


def test_the_rows_of_a_header_go_to_the_keys_that_they_name(tmp_path):
    table = pivot("Date", ["Measure", "Region"], MELTED)
    for source in (table, saved(tmp_path, table.to_csv())):
        assert values(source, **DOWN, **MEASURES) == clean_measures()


def test_notes_and_other_periods_of_a_statistics_office_are_counted_aloud(tmp_path, caplog):
    months = pivot("Date", "Region").rename_axis("Title")
    notes = [["CDID", "D7BT", "D7BU"], ["Base year", "2015", "2015"], ["Important notes", "", ""]]
    blocks = [
        pd.DataFrame(notes, columns=["Title", *months]).set_index("Title"),
        months.groupby(lambda day: str(day.year)).sum(),
        quarters := months.groupby(lambda day: f"{day.year} Q{day.quarter}").sum(),
        months.rename(lambda day: f"{day:%Y %b}".upper()),
    ]
    file = saved(tmp_path, pd.concat(blocks).to_csv(index_label="Title"))
    settings = DOWN | {"date_variable": "Title"}
    assert values(pd.read_csv(file), **settings) == clean()
    assert "20 values for 10 periods of other lengths are left out" in caplog.text
    found = read(file, date_type="quarter", **settings)
    np.testing.assert_array_equal(found.combos["North"].series.values, quarters.North)
    assert "Notes in 3 rows below the header are left out: 'CDID'" in found.findings


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("Region,Date,Amount\nNorth,Opening,5\nNorth,2024-01,1\nNorth,2024-02,2", {}),
        ("Date,North\nUnit,EUR\n2O24-01,1\n2024-02,2\n2024-03,3", DOWN),
        ("Region,2024-01,2024-02\nNorth,#REF!,#REF!\nSouth,1,2", ACROSS),
        ("Region,2024-01,2024-02\n,3,4\nSouth,1,2", ACROSS),
    ],
)
def test_a_faulty_first_row_is_no_note_and_no_heading(tmp_path, text, settings):
    assert "\n  row " in refusal(saved(tmp_path, text), **settings)


@pytest.mark.slow
def test_measures_in_columns_are_forecast_as_in_rows_with_side_files_and_totals(tmp_path):
    def forecast(name, table, **layout):
        agent = run_project(
            tmp_path / name,
            table.assign(Zone=table.Region.str[0]),
            target_variable="Amount",
            forecast_horizon=2,
            effort="fast",
            models_to_run=["snaive"],
            attributes=["Zone"],
            hierarchy=["Zone > Region"],
            overrides=saved(tmp_path, "Region,Measure,Date,value\nNorth,Volume,2024-03,77"),
            **MEASURES | layout,
        )
        return combocast.get_agent_forecast(agent)

    found = forecast("wide", BY_MEASURE, **DOWN)
    assert_same_rows(found, forecast("long", MELTED), "forecast")
    assert 77 in set(found.forecast)
