"""Each kind of workbook, with a good amount in C2, a blank in C3 and a failed formula in C4."""

from struct import pack

import numpy as np
import pytest
import xlsxwriter
import xlwt

from support.inputs import read, refusal
from support.workbook_parts import record, save_ods, save_xlsb, wide

ROWS = [
    ["Region", "Date", "Amount"],
    ["North", "2024-01", "5"],
    ["North", "2024-02"],
    ["North", "2024-03"],
    ["North", "2024-04", "8"],
]


def write_xls(file):
    book = xlwt.Workbook()
    book.add_sheet("Cover").row(1).set_cell_error(2, "#REF!")
    sheet = book.add_sheet("Data")
    for row, cells in enumerate(ROWS):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    sheet.row(3).set_cell_error(2, "#DIV/0!")
    book.save(file)


def write_ods(file):
    """The failed cell is as LibreOffice saves it."""
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    lines = ["".join(map(cell.format, cells)) for cells in ROWS]
    lines[3] += """<table:table-cell table:formula="of:=1/0" office:value-type="string"
        office:string-value=""><text:p>#DIV/0!</text:p></table:table-cell>"""
    indent = '<table:table-cell table:number-columns-repeated="2"/>'
    rows = "".join(f"<table:table-row>{indent}{line}</table:table-row>" for line in lines)
    above = f'<table:table-row table:number-rows-repeated="3">{indent}</table:table-row>'
    save_ods(file, above + rows)


def write_xlsb(file):
    sheet = record(129) + record(148, pack("<4I", 0, 4, 0, 2)) + record(145)
    for row, cells in enumerate(ROWS):
        sheet += record(0, pack("<I", row) + bytes(13))
        for column, cell in enumerate(cells):
            sheet += record(8, pack("<2I", column, 0) + wide(cell) + bytes(10))
        if row == 3:
            sheet += record(11, pack("<2IB", 2, 0, 7) + bytes(10))
    save_xlsb(file, sheet)


@pytest.mark.parametrize(
    ("write", "row"), [(write_xls, 4), (write_xlsb, 4), (write_ods, 7)], ids=["xls", "xlsb", "ods"]
)
def test_a_failed_formula_is_no_blank_and_a_blank_is_no_failure(tmp_path, write, row):
    write(file := tmp_path / f"sales.{write.__name__.removeprefix('write_')}")
    assert f"number:\n  row {row} (North, 2024-03): '#DIV/0!'\nCorrect" in refusal(file)
    found = read(file, missing_values=["#DIV/0!"]).rows.target
    np.testing.assert_array_equal(found, [5, np.nan, np.nan, 8])


def test_the_zeros_that_a_program_leaves_in_its_formulas_are_not_sales(tmp_path):
    def written(*values):
        with xlsxwriter.Workbook(file := tmp_path / "sales.xlsx") as book:
            sheet = book.add_worksheet()
            for row, cells in enumerate(ROWS):
                sheet.write_row(row, 0, cells)
            for row, value in enumerate(values, 2):
                sheet.write_formula(row, 2, "=C2+1", None, value)
        return file

    assert "'=C2+1 (never calculated)'" in refusal(written(0, 0))
    assert read(written(6, 0)).rows.target.tolist() == [5, 6, 0, 8]
