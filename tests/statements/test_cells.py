"""A workbook's cell says what it shows, in every kind of workbook."""

from datetime import date
from struct import pack

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
import xlwt

import combocast
from combocast import UserError
from combocast.statements.budget import BUDGET
from combocast.statements.events import EVENTS
from combocast.statements.lead_times import LEAD_TIMES
from combocast.statements.overrides import OVERRIDES
from support.events import QUICK
from support.inputs import settings_with
from support.projects import long_table, run_project
from support.statements import read
from support.workbook_parts import record, save_ods, save_xlsb, wide

EPOCH = date(1899, 12, 30)
MARCH = (date(2016, 3, 1) - EPOCH).days
# A cell is a text, or a number with its format.
ROWS = [
    ["Region", "kind", "start", "percent"],
    ["North", "one_off", (MARCH, "mmm-yy"), (1.5, "0%")],
    ["North", "one_off", (MARCH + 30, "mmmm yyyy"), (0.1, "0.00%")],
    ["North", "one_off", (MARCH + 15, "d-mmm"), (-0.00725, "0.0%")],
    ["North", "one_off", "2016-03-02", (1.5, "0.00")],
]
CODES = sorted({cell[1] for row in ROWS for cell in row if isinstance(cell, tuple)})


def write_xlsx(file, rows=ROWS):
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate(rows, 2):
            for column, cell in enumerate(cells, 1):
                value, code = cell if isinstance(cell, tuple) else (cell, "General")
                sheet.write(row, column, value, book.add_format({"num_format": code}))
    return file


def write_xls(file):
    sheet = (book := xlwt.Workbook()).add_sheet("Data")
    for row, cells in enumerate(ROWS, 2):
        for column, cell in enumerate(cells, 1):
            value, code = cell if isinstance(cell, tuple) else (cell, "General")
            sheet.write(row, column, value, xlwt.easyxf(num_format_str=code))
    book.save(file)


def write_xlsb(file):
    def style(number):
        return record(47, pack("<2H", 0, number) + bytes(12))

    numbers = range(164, 164 + len(CODES))
    styles = record(615, pack("<I", len(CODES)))
    for number, code in zip(numbers, CODES, strict=True):
        styles += record(44, pack("<H", number) + wide(code))
    styles += record(616) + record(626, pack("<I", 1)) + style(0) + record(627)
    styles += record(617, pack("<I", len(CODES) + 1)) + b"".join(map(style, [0, *numbers]))
    sheet = record(129) + record(148, pack("<4I", 2, 6, 1, 4)) + record(145)
    for row, cells in enumerate(ROWS, 2):
        sheet += record(0, pack("<I", row) + bytes(13))
        for column, cell in enumerate(cells, 1):
            if isinstance(cell, str):
                sheet += record(8, pack("<2I", column, 0) + wide(cell) + bytes(10))
            elif column == 4:  # as SheetJS saves a cell that follows another
                sheet += record(16, pack("<Id", CODES.index(cell[1]) + 1, cell[0]))
            else:
                sheet += record(5, pack("<2Id", column, CODES.index(cell[1]) + 1, cell[0]))
    save_xlsb(file, sheet, styles + record(618))


def write_ods(file):
    """As LibreOffice saves it: the most common style is the column's."""

    def written(cell):
        value, code = cell if isinstance(cell, tuple) else (cell, "")
        kind = "date" if "m" in code else "percentage" if "%" in code else "float"
        content = f'"{kind}" office:value="{value}"' if code else '"string"'
        if kind == "date":
            content = f'"date" office:date-value="{np.datetime64(EPOCH) + value}"'
            content += ' table:style-name="days"' * ("d" in code)
        shown = f"{value:.0%}" if "%" in code else value
        start = f"<table:table-cell office:value-type={content}>"
        return f"{start}<text:p>{shown}</text:p></table:table-cell>"

    styles = "".join(
        f'<number:date-style style:name="N{name}"><number:{field}/><number:text>-</number:text>'
        f"<number:month/></number:date-style>"
        f'<style:style style:name="{name}" style:data-style-name="N{name}"/>'
        for name, field in (("months", "year"), ("days", "day"))
    )
    table = '<table:table-column table:number-columns-repeated="2"/>'
    table += '<table:table-column table:default-cell-style-name="months"/>'
    for cells in ROWS:
        table += f"<table:table-row>{''.join(map(written, cells))}</table:table-row>"
    save_ods(file, table, styles)


@pytest.mark.parametrize("form", [EVENTS, OVERRIDES], ids=["events", "overrides"])
@pytest.mark.parametrize("write", [write_xlsx, write_xls, write_xlsb, write_ods])
def test_percentages_and_months_are_as_they_show(tmp_path, write, form):
    write(file := tmp_path / f"plan.{write.__name__.removeprefix('write_')}")
    found = read(form, file, settings_with(date_type="day"))
    assert [(x.start.label, x.percent) for x in found] == [
        ("2016-03", 150),
        ("2016-03", 10),
        ("2016-03-16", -0.725),
        ("2016-03-02", 1.5),
    ]


@pytest.mark.parametrize("settings", [{}, {"decimal_mark": "comma", "date_format": "%d.%m.%Y"}])
@pytest.mark.parametrize(
    ("day", "label", "cell", "percent"),
    [
        ("[$-409]mmm\\-yy;@", "2016-03", (0.01125, "#,##0.0%_);[Red](#,##0.0%)"), 1.125),
        ('yyyy"年"m"月"', "2016-03", (0.5, '0.0"%"'), 0.5),
        ('"Period ended "mm/yyyy', "2016-03", (12, "0.0_%"), 12),
        ("dd/mm/yyyy", "2016-03-01", (0.07, "+0%;-0%"), 7),
        ("yyyy-mm-dd hh:mm", "2016-03-01 00:00:00", (0, "0%"), 0),
    ],
)
def test_peoples_own_formats(tmp_path, settings, day, label, cell, percent):
    rows = [["Region", "date", "percent"], ["North", (MARCH, day), cell]]
    file = write_xlsx(tmp_path / "plan.xlsx", rows)
    (found,) = read(OVERRIDES, file, settings_with(date_type="hour", **settings))
    assert (found.start.label, found.percent) == (label, percent)


def test_a_service_level_and_a_budgets_margin_are_fractions_and_keys_are_as_they_were(tmp_path):
    rows = [["Region", "lead_time", "service_level"], [(0.2, "0%"), 2, (0.95, "0%")]]
    (found,) = read(LEAD_TIMES, write_xlsx(tmp_path / "leads.xlsx", rows), settings_with())
    assert (found.who, found.service_level) == (("0.2",), 0.95)
    rows = [["Region", (MARCH, "mmm-yy")], ["North", (0.35, "0%")]]
    (found,) = read(BUDGET, write_xlsx(tmp_path / "budget.xlsx", rows), settings_with())
    assert (found.start.label, found.value) == ("2016-03", 0.35)


def test_a_percentage_beside_decimal_commas_is_not_taken_for_thousands(tmp_path):
    rows = [["Region", "date", "percent"], ["a", "2016-03", (0.01125, "0%")], ["b", "2016", "2,5%"]]
    with pytest.raises(UserError, match="may have thousands or decimals"):
        read(OVERRIDES, write_xlsx(tmp_path / "plan.xlsx", rows), settings_with())


def test_a_frames_month_is_a_month():
    frame = pd.DataFrame({"Region": ["a"], "date": [pd.Period("2016-03")], "percent": [10]})
    (found,) = read(OVERRIDES, frame, settings_with(date_type="day"))
    assert found.start.last == date(2016, 3, 31)


def test_a_scenarios_percentage_is_a_change_or_is_refused(tmp_path):
    prices = np.random.default_rng(0).uniform(8, 12, 36).round(2)
    data = long_table({"a": 1e4 / prices**2}).assign(price=prices)
    settings = {"external_regressors": ["price"], "decimal_mark": "comma", **QUICK}
    agent = run_project(tmp_path, data, models_to_run=["theta"], **settings)

    def book(name, cell):
        return {"regressors": str(write_xlsx(tmp_path / f"{name}.xlsx", [["price"], [cell]]))}

    with pytest.raises(UserError, match=r"(?s)set or changed.*'price': '5%'"):
        combocast.run_scenarios(agent, {"open": book("open", (0.05, "0%"))})
    with pytest.raises(UserError, match="'weather' is not among the version's regressors"):
        combocast.run_scenarios(agent, {"odd": {"regressors": {"price": 9, "weather": "sunny"}}})
    pairs = [((0.05, "+0%;-0%"), "+5%"), ((-0.05, "0%"), "-5%"), (10.125, 10.125)]
    scenarios = {f"cell {at}": book(at, cell) for at, (cell, _) in enumerate(pairs)}
    scenarios |= {f"text {at}": {"regressors": {"price": x}} for at, (_, x) in enumerate(pairs)}
    combocast.run_scenarios(agent, scenarios)
    totals = combocast.get_scenario_forecasts(agent).groupby("scenario")["forecast"].sum()
    assert totals.filter(like="cell").tolist() == totals.filter(like="text").tolist()
    assert totals["cell 1"] / totals["cell 0"] == pytest.approx((1.05 / 0.95) ** 2, rel=0.05)
