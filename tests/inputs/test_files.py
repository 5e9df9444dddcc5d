"""Files as people save them give the clean file's rows."""

import gzip
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from deltalake import write_deltalake

from support.inputs import assert_same, read, refusal, sales, saved

CLEAN = sales().to_csv(index=False)
HEADER, *LINES = CLEAN.splitlines()


def lines(*parts):
    return "\n".join(parts) + "\n"


SAVED_FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "byte-order mark and quotes": "\ufeff" + sales().to_csv(index=False, quoting=1),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "title": lines("Sales, by region; net", "Date,2024-03-01", "", HEADER, *LINES),
    "empty rows": lines("", HEADER, "", *LINES[:5], ",,", "  ", *LINES[5:], "", ",,"),
    "trailing empty columns": CLEAN.replace("\n", ",,\n"),
    "trailing separator in rows only": lines(HEADER, *(f"{line}," for line in LINES)),
    "leading empty column": lines(*(f",{line}" for line in [HEADER, *LINES])),
    "spaces and case in names": lines(" REGION ,date\u00a0,amount ", *LINES),
    "spaces after separators": CLEAN.replace(",", ", "),
    "spaces before quotes": CLEAN.replace(",", '", "').replace("\n", '"\n"').join('""')[:-2],
    "short rows": lines(f"{HEADER},Note", *(line + ',"a\nb"' * ("5" in line) for line in LINES)),
    "padded with NULs": CLEAN.replace("North", "North\0\0", 1),
    "notes at the end": lines(HEADER, *LINES, "", "Source: ledger", "Printed on Monday"),
    "unsorted": lines(HEADER, *np.random.default_rng(0).permutation(LINES)),
    "other columns": sales().assign(Note='a "b",\nc').iloc[:, ::-1].to_csv(),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_csv_file_reads_as_the_clean_one(tmp_path, form):
    assert_same(read(saved(tmp_path, SAVED_FORMS[form])))


def test_the_clean_rows_are_the_ones_written():
    rows = read(sales()).rows
    assert list(rows) == ["combo", "Region", "date", "target"]
    assert rows.target.tolist() == sales().Amount.tolist()
    assert rows.date.tolist() == sales().Date.dt.date.tolist()
    assert rows.combo.tolist() == rows.Region.tolist() == sales().Region.tolist()


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_a_setting_that_the_error_names(tmp_path, encoding):
    file = saved(tmp_path, CLEAN, encoding=encoding)
    assert "`encoding`" in refusal(file)
    assert_same(read(file, encoding=encoding))


def test_a_compressed_file_and_a_url_are_read(tmp_path):
    (tmp_path / "sales.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert_same(read((tmp_path / "sales.csv.gz").as_uri()))


def test_a_path_is_not_a_pattern_or_a_query(tmp_path):
    assert_same(read(saved(tmp_path, CLEAN, "it's [a] {file}*.CSV")))


def test_parquet_reads_as_a_file_or_a_partitioned_folder(tmp_path):
    sales().to_parquet(tmp_path / "sales.parquet")
    sales().to_parquet(tmp_path / "folder", partition_cols=["Region"])
    assert_same(read(tmp_path / "sales.parquet"))
    assert_same(read(tmp_path / "folder"))


def test_delta_gives_only_its_newest_version(tmp_path):
    write_deltalake(tmp_path, pa.Table.from_pandas(sales().assign(Amount=1.0)))
    write_deltalake(tmp_path, pa.Table.from_pandas(sales()), mode="overwrite")
    assert_same(read(tmp_path))


PANDAS_FORMS = {
    "text": lambda table: table.astype(str),
    "index": lambda table: table.set_index(["Region", "Date"]),
    "periods": lambda table: table.assign(Date=table.Date.dt.to_period("M")),
    "categories": lambda table: table.astype({"Region": "category"}),
    "nullable": lambda table: table.convert_dtypes(),
    "arrow": lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
    "decimals": lambda table: table.assign(Amount=table.Amount.map(Decimal)),
    "lists beside": lambda table: table.assign(Tags=[[1]] * len(table)),
}


@pytest.mark.parametrize("form", PANDAS_FORMS)
def test_a_pandas_frame_reads_the_same_and_is_left_alone(form):
    given = PANDAS_FORMS[form](sales())
    assert_same(read(given))
    pd.testing.assert_frame_equal(given, PANDAS_FORMS[form](sales()))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        (lines(HEADER), "empty below its header"),
        (lines(HEADER, *LINES[:3], "North,2023-04-01,1,200"), "Row 5 has more cells"),
        (lines(HEADER, *LINES * 9, "a,b,c,d,e,f"), "Row 254 has more cells"),
        (lines(HEADER, '"North,2023-01-01,1', *LINES), "close each quote"),
        (lines(HEADER, 'North,2022-12-01,"1', *LINES), "close each quote"),
        (CLEAN + 'North,2024-03-01,"12', "close each quote"),
        (CLEAN.replace("Amount", "Amounts"), "Did you mean 'Amounts'? Set `target_variable`"),
        (CLEAN.replace("Date", "Month"), "`date_variable` from its columns: 'Region', 'Month'"),
        (lines(f"{HEADER},Amount", *LINES), "2 columns named 'Amount'"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_file_is_explained(tmp_path, content, expected):
    assert expected in refusal(saved(tmp_path, content))


def test_a_source_that_is_no_table_is_explained(tmp_path):
    assert "does not exist" in refusal(tmp_path / "absent.csv")
    assert "as Parquet" in refusal(saved(tmp_path, CLEAN, "sales.parquet"))
    assert "as a workbook" in refusal(saved(tmp_path, CLEAN, "sales.xlsx"))
    assert "is a dict" in refusal({"Amount": [1]})
    assert "no column 'Region'" in refusal(pd.DataFrame())
    assert "empty below its header" in refusal(sales().head(0))
