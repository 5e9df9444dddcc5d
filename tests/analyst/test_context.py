from datetime import date

import pandas as pd
import pytest
from deltalake import write_deltalake

from combocast.analyst.catalogue import Catalogue
from combocast.analyst.context import open_context
from combocast.analyst.worker import query_rows
from combocast.core.errors import UserError
from combocast.settings.analyst import Ask

PRICES = pd.DataFrame({"sku": ["007", "010"], "price": [1.5, 2.0]})


@pytest.fixture
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("context")


@pytest.fixture
def opened(tmp_path):
    return lambda *places: open_context(places, {"forecasts"}, tmp_path)


def rows(sources, name):
    return query_rows(f"FROM {name}", list(sources.values()), Ask()).to_pylist()


def test_every_kind_of_file_gives_the_same_table(folder, opened):
    PRICES.to_csv(folder / "a [1].CSV", index=False, sep=";", encoding="utf-8-sig")
    PRICES.to_parquet(folder / "b.parquet")
    PRICES.to_excel(folder / "c.xlsx", index=False)
    write_deltalake(folder / "d", PRICES)
    sources = opened(folder)
    assert list(sources) == ["a_1", "b", "c", "d"]
    assert [rows(sources, name) for name in sources] == [PRICES.to_dict("records")] * 4


def test_each_file_gets_a_name_of_its_own_that_sql_takes(folder, opened):
    for file in ("forecasts.csv", "Order.csv", "2024.csv", "売上.csv", "x.csv", "X .csv", "n.md"):
        (folder / file).write_text("a,a\n1,2\n")
    sources = opened(folder)
    assert len(sources) == 7
    assert "forecasts" not in sources
    assert all(rows(sources, name) for name in sources)
    assert rows(sources, "x") == [{"a": 1, "a_1": 2}]


def test_hidden_files_and_links_out_of_a_folder_are_left_alone(folder, opened, tmp_path):
    for file in (folder / ".hidden.csv", folder / "shared.csv", tmp_path / "private.csv"):
        file.write_text("a\n1\n")
    (folder / "link.csv").symlink_to(tmp_path / "private.csv")
    assert list(opened(folder)) == ["shared"]


def test_a_date_that_could_be_read_two_ways_stays_text(folder, opened):
    (folder / "days.csv").write_text("clear,unclear\n2025-04-03,03/04/2025\n")
    assert rows(opened(folder), "days") == [{"clear": date(2025, 4, 3), "unclear": "03/04/2025"}]


def test_a_project_inside_a_folder_is_not_read_as_plain_files(folder, opened):
    write_deltalake(folder / "out/revenue/runs", PRICES)
    PRICES.to_csv(folder / "prices.csv")
    assert list(opened(folder)) == ["prices"]


@pytest.mark.parametrize("name", ["bad.parquet", "bad.xlsx", "bad.csv", "bad.txt"])
def test_a_broken_file_stops_the_question_only_if_it_was_named(folder, opened, caplog, name):
    (folder / name).write_bytes(b"a\ncaf\xe9\n")
    assert opened(folder) == {}
    assert "Going on without it" in caplog.text
    with pytest.raises(UserError, match=f"Cannot read .*{name}"):
        opened(folder / name)


def test_missing_empty_and_huge_context_is_refused(folder, opened):
    with pytest.raises(UserError, match="no file or folder"):
        opened(folder / "absent")
    with pytest.raises(UserError, match="holds no context"):
        opened(folder)
    for number in range(51):
        (folder / f"{number}.csv").touch()
    with pytest.raises(UserError, match="over 50 files"):
        opened(folder)


def test_a_large_table_is_described_briefly_with_what_the_question_names_first(folder, opened):
    table = pd.DataFrame({f"c{n}x": range(5000) for n in range(150)})
    table.insert(0, "sku", [f"S{n}x" for n in range(5000)])
    table.to_parquet(folder / "wide.parquet")
    text = Catalogue("How did s4321x do in C140x?", Ask()).describe(opened(folder).values())
    assert "- sku TEXT: 5000 distinct, such as 'S4321x', " in text
    assert "- c140x INTEGER: 0 to 4999" in text
    assert len(text) < 2500
