import openpyxl
import pytest

from combocast.inputs.sources import workbook as reader
from support.inputs import assert_same, read, refusal, sales


def table_rows(table=None):
    table = sales() if table is None else table
    return [list(table), *map(list, table.itertuples(index=False))]


def workbook(folder, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(folder / "sales.xlsx")
    return folder / "sales.xlsx"


def test_the_sheet_with_the_columns_is_found_below_its_title(tmp_path):
    indented = [[None, *row] for row in table_rows()]
    file = workbook(tmp_path, Cover=[["Read me"]], Empty=[], Data=[[], ["Sales"], [], *indented])
    found = read(file)
    assert_same(found)
    assert "The sheet is 'Data'" in found.findings
    assert "The header is row 4" in found.findings


def test_two_fitting_sheets_need_the_sheet_setting(tmp_path):
    file = workbook(tmp_path, Budget=table_rows(sales().assign(Amount=1)), Actuals=table_rows())
    assert "'Budget', 'Actuals'. Set `sheet`" in refusal(file)
    assert "one of 'Budget', 'Actuals'" in refusal(file, sheet="Actual")
    assert_same(read(file, sheet="actuals"))


def test_typed_cells_and_text_cells_may_share_a_column(tmp_path):
    rows = table_rows()
    rows[1][1:] = ["2023-01-01", "1.200,50"]
    file = workbook(tmp_path, Data=rows)
    assert "row 2" in refusal(file)
    assert_same(read(file, decimal_mark="comma"))


def test_numeric_keys_gain_no_decimals_and_text_keys_keep_their_zeros(tmp_path):
    table = sales().assign(Region=[7] * 14 + ["007"] * 14)
    assert set(read(workbook(tmp_path, Data=table_rows(table))).combos) == {"7", "007"}


def test_rows_are_numbered_as_the_sheet_shows_them(tmp_path):
    rows = [[], ["Sales"], *table_rows()]
    rows[4][2] = "tbd"
    assert "row 5 (North, 2023-02-01): 'tbd'" in refusal(workbook(tmp_path, Data=rows))


def test_a_formula_error_is_not_a_silent_blank(tmp_path):
    rows = table_rows()
    rows[3][2] = "#DIV/0!"
    file = workbook(tmp_path, Cover=[["#REF!"]], Data=rows)
    assert "row 4 (North, 2023-03-01): '#DIV/0!'" in refusal(file)
    assert read(file, missing_values=["#DIV/0!"]).rows.target.isna().sum() == 1


def test_a_formula_that_was_never_calculated_is_not_a_silent_blank(tmp_path):
    rows = table_rows()
    rows[3][2] = "=C3*2"
    assert "'=C3*2 (never calculated)'" in refusal(workbook(tmp_path, Data=rows))


def test_a_column_per_period_may_have_real_dates_for_headings(tmp_path):
    wide = sales().pivot(index="Region", columns="Date", values="Amount").reset_index()
    assert_same(read(workbook(tmp_path, Data=table_rows(wide)), input_layout="column_per_period"))


def test_an_empty_workbook_is_explained(tmp_path):
    assert "is empty" in refusal(workbook(tmp_path, Data=[]))


def test_one_far_off_cell_is_refused_before_the_sheet_is_read(tmp_path):
    book = openpyxl.load_workbook(file := workbook(tmp_path, Data=table_rows()))
    book.active["XFD1000000"] = "stray"
    book.save(file)
    assert "reaches XFD1000000" in refusal(file)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_UNPACKED_BYTES"])
def test_a_workbook_past_a_size_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(reader, limit, 1000)
    assert "too large" in refusal(workbook(tmp_path, Data=table_rows()))
