import csv
import io
import json
import shutil

import pytest
from deltalake import DeltaTable

from combocast.analyst.sources import open_project
from combocast.analyst.worker import query_rows, run_limited
from combocast.cli import main
from combocast.settings.analyst import Ask
from combocast.storage import delta
from support.projects import table_of


@pytest.fixture
def sql(settings_file, capsys):
    def run(query, *options, status=0):
        assert main(["sql", settings_file, query, *options]) == status
        return capsys.readouterr()

    return run


def rows(sql, query, *options):
    return json.loads(sql(query, "--format", "json", *options).out)


def test_a_plain_name_shows_the_newest_version_and_all_versions_shows_each(sql, agent):
    totals = table_of(agent, "forecasts").groupby("agent_version").forecast.sum()
    query = "SELECT sum(forecast) AS total FROM {}"
    assert rows(sql, query.format("forecasts")) == [{"total": pytest.approx(totals[2])}]
    each = rows(sql, query.format("all_versions.forecasts GROUP BY agent_version ORDER BY 1"))
    assert [row["total"] for row in each] == pytest.approx(sorted(totals))
    assert len(rows(sql, "FROM runs")) == 2


def test_asking_a_plain_name_for_an_older_version_points_to_all_versions(sql):
    assert "all_versions.TABLE" in sql("FROM forecasts WHERE agent_version = 1").err
    assert sql("FROM all_versions.forecasts WHERE agent_version = 1").err == ""
    history = "WITH other_accuracy AS (SELECT 1 AS agent_version) SELECT agent_version"
    assert sql(f"{history} FROM other_accuracy").err == ""


def test_an_unfinished_version_is_never_shown(sql, agent, tmp_path):
    shutil.copytree(agent.settings.path, tmp_path / "copy")
    DeltaTable(tmp_path / "copy/test/runs").update(
        {"status": "'running'"}, predicate="agent_version = 2"
    )
    for table in ("runs", "current_forecast", "all_versions.best_runs"):
        found = rows(sql, f"SELECT DISTINCT agent_version FROM {table}", "--set", "path=copy")
        assert found == [{"agent_version": 1}]


@pytest.mark.parametrize("status", ["held", "withdrawn"])
def test_an_unpublished_version_is_shown_only_in_runs(sql, agent, tmp_path, status):
    shutil.copytree(agent.settings.path, tmp_path / "copy")
    DeltaTable(tmp_path / "copy/test/runs").update(
        {"status": f"'{status}'"}, predicate="agent_version = 2"
    )
    for table in ("forecasts", "current_forecast", "best_runs", "all_versions.forecasts"):
        found = rows(sql, f"SELECT DISTINCT agent_version FROM {table}", "--set", "path=copy")
        assert found == [{"agent_version": 1}]
    listed = rows(sql, "SELECT status FROM runs ORDER BY agent_version", "--set", "path=copy")
    assert listed == [{"status": "complete"}, {"status": status}]


@pytest.mark.parametrize("is_lazy", [True, False])
def test_a_table_reaches_the_worker_however_pyarrow_reads_it(agent, monkeypatch, is_lazy):
    monkeypatch.setattr(delta, "_PYARROW_READS_DELTA", is_lazy and delta._PYARROW_READS_DELTA)
    sources = open_project(agent.settings).sources
    query = "SELECT count(*) AS combos, count(planner) AS planners FROM best_runs"
    found = run_limited(Ask(), query_rows, query, [sources["best_runs"]], Ask())
    assert found.to_pylist() == [{"combos": 4, "planners": 4}]


def test_a_table_shows_every_digit_and_no_markup(sql):
    shown = sql("SELECT 123456789012.5 AS wide, '[bold]a' || chr(27) AS b, * FROM best_runs").out
    assert all(text in shown for text in ("123456789012.5", "[bold]a", "<script>alert(1)"))
    assert "\x1b" not in shown


def test_a_long_table_says_that_it_is_cut_and_csv_is_whole(sql):
    assert "Only the first 200 rows" in sql("FROM range(25000)").out
    assert len(sql("FROM range(25000)", "--format", "csv").out.splitlines()) == 25001


def test_csv_keeps_keys_as_text_and_numbers_as_numbers(sql):
    out = sql("SELECT combo, -1.5 AS n FROM best_runs ORDER BY 1 LIMIT 2", "--format", "csv").out
    expected = [["combo", "n"], ["007", "-1.5"], ["'=<script>alert(1)</script>", "-1.5"]]
    assert list(csv.reader(io.StringIO(out))) == expected


def test_json_is_valid_for_every_kind_of_value(sql):
    query = "SELECT 'nan'::DOUBLE AS a, sum(1) AS b, DATE '2025-01-31' AS c, [1.5] AS d, 1 AS a"
    assert rows(sql, query) == [{"a": None, "b": 1, "c": "2025-01-31", "d": [1.5], "a_1": 1}]
    assert rows(sql, "SELECT 1 WHERE false") == []
    assert rows(sql, "SELECT MAP {'a': 'nan'::DOUBLE} AS m") == [{"m": [["a", None]]}]


def test_a_join_that_repeats_a_name_keeps_its_order(sql):
    query = "FROM range(30000) a(n) JOIN range(30000) b(n) ON a.n = b.n ORDER BY 1 DESC -- why"
    assert rows(sql, query) == [{"n": n, "n_1": n} for n in reversed(range(30000))]


@pytest.mark.parametrize(
    "query",
    [
        "SHOW TABLES",
        "DESCRIBE eda",
        "SUMMARIZE best_runs",
        "EXPLAIN FROM eda",
        "PIVOT eda ON section USING count(*) GROUP BY combo",
        "SELECT * FROM backtests WHERE candidate = 'blend' AND date > '2024-01-01'; -- why not",
    ],
)
def test_every_kind_of_reading_works(sql, query):
    assert rows(sql, query)


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("DELETE FROM forecasts", "read-only"),
        ("SELECT 1; DROP VIEW runs", "read-only"),
        ("", "exactly one query"),
        ("SELEC 1", "syntax error"),
        ("FROM forecast", "The tables are runs, "),
        ("FROM _outcomes", "does not exist"),
        ("SELECT CAST(combo AS INT) FROM best_runs", "Could not convert"),
    ],
)
def test_a_wrong_query_is_the_users_mistake(sql, query, words):
    assert words in sql(query, status=2).err


def test_a_project_with_no_forecast_names_the_remedy(sql):
    assert "combocast iterate" in sql("SELECT 1", "--set", "path=elsewhere", status=2).err
