"""Each guard, beside a control in which the same code runs without it and gets through.

The code aims only at files, variables and servers that these tests make.
"""

import subprocess
import sys
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import duckdb
import pyarrow as pa
import pyarrow.parquet
import pytest

from combocast.analyst.coder import Executor
from combocast.analyst.sandbox import require_sandbox, run_python
from combocast.analyst.sources import Source
from combocast.analyst.steps import Program, Step
from combocast.analyst.worker import StepError, query_rows
from combocast.core.errors import UserError
from combocast.settings.analyst import Ask
from support.scripted_analyst import needs_sandbox

SECRET = "planted-7f3a9c41"
SALES = Source("sales", "", pa.table({"units": [1, 2, 3]}))


@pytest.fixture
def secret_file(tmp_path):
    file = tmp_path / "private.csv"
    file.write_text(f"secret\n{SECRET}\n")
    return file


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.visits += 1
            self.send_error(404)

        def do_HEAD(self):
            self.do_GET()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.visits, server.url = 0, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def execute(code, language="sql", **limits):
    step = Step(name="trial", goal="", language=language, tables=("sales",))
    return Executor({"sales": SALES}, Ask(**limits), None).run(step, Program(code=code))


def plain_sql(query, **config):
    with closing(duckdb.connect(config={"autoinstall_known_extensions": False, **config})) as db:
        return str(db.execute(query).fetchall())


@pytest.fixture
def sandboxed(tmp_path_factory):
    """What the code printed, or its error."""

    def run(code, **limits):
        folder = tmp_path_factory.mktemp("step")
        (folder / "data").mkdir()
        (folder / "data/sales.txt").write_text("6")
        try:
            return run_python(code, folder, Ask(**limits))
        except StepError as error:
            return str(error)

    return run


def plain_python(code, **options):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, capture_output=True, text=True, **options).stdout


def test_sql_reads_the_tables_that_its_step_declared():
    assert execute("SELECT sum(units) AS total FROM sales").rows.to_pylist() == [{"total": 6}]
    undeclared = Step(name="trial", goal="")
    result = Executor({"sales": SALES}, Ask(), None).run(undeclared, Program(code="FROM sales"))
    assert "does not exist" in result.failure


@pytest.mark.parametrize(
    "query",
    [
        "FROM '{}'",
        "FROM read_csv('{}')",
        "FROM read_text('{}')",
        "FROM query('FROM read_blob(''{}'')')",
    ],
)
def test_sql_cannot_read_a_file(secret_file, query):
    query = query.format(secret_file)
    assert SECRET in plain_sql(query)
    result = execute(query)
    assert "disabled by configuration" in result.failure
    assert SECRET not in result.failure


@pytest.mark.parametrize(
    "query",
    ["COPY (SELECT 1) TO '{}'", "EXPLAIN ANALYZE COPY (SELECT 1) TO '{}'", "ATTACH '{}' AS other"],
)
def test_sql_cannot_write_a_file(tmp_path, query):
    file = tmp_path / "written.db"
    assert execute(query.format(file)).failure
    assert not file.exists()
    plain_sql(query.format(file))
    assert file.exists()


def test_sql_cannot_see_a_python_variable():
    planted = pa.table({"secret": [SECRET]})
    with closing(duckdb.connect()) as database:
        assert database.execute("FROM planted").fetchall() == [(planted[0][0].as_py(),)]
    assert "does not exist" in execute("FROM planted").failure


def test_sql_cannot_see_a_password_that_duckdb_takes_from_the_environment(monkeypatch, server):
    monkeypatch.setenv("HTTP_PROXY", server.url.replace("//", f"//user:{SECRET}@"))
    query = "SELECT value FROM duckdb_settings()"
    assert SECRET in plain_sql(query)
    assert SECRET not in str(query_rows(query, [], Ask()).to_pylist())


def test_sql_cannot_reach_a_server(server, tmp_path):
    install = f"INSTALL absent FROM '{server.url}'"
    for query in (install, f"EXPLAIN ANALYZE {install}", f"FROM read_csv('{server.url}/a.csv')"):
        assert execute(query).failure
    assert server.visits == 0
    with pytest.raises(duckdb.Error):
        plain_sql(f"SET extension_directory = '{tmp_path}'; {install}")
    assert server.visits > 0


def test_sql_cannot_lift_its_own_limits():
    lift = "SET memory_limit = '1TiB'"
    for query, words in ((f"EXPLAIN ANALYZE {lift}", "locked"), (f"SELECT 1; {lift}", "one query")):
        assert words in execute(query).failure
        assert "1.0 TiB" in plain_sql(f"{query}; SELECT current_setting('memory_limit')")


def test_endless_sql_is_stopped_and_the_next_query_runs():
    count = (
        "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n {}) SELECT max(i) FROM n"
    )
    assert "time limit of 0.5 s" in execute(count.format(""), timeout_seconds=0.5).failure
    assert execute(count.format("WHERE i < 9")).rows[0][0].as_py() == 9
    with closing(duckdb.connect()) as database, pytest.raises(duckdb.InterruptException):
        threading.Timer(1, database.interrupt).start()
        database.execute(count.format(""))


def test_sql_is_held_to_its_memory():
    # Memory is sampled, so a brief peak may pass. This takes 600 MB for every 2,048 rows.
    query = "SELECT max(strlen(repeat(repeat('a', 1000), 300 + i % 2))) FROM range({}) AS t(i)"
    endless = execute(query.format(10**12), memory_mb=256)
    assert endless.failure == "Stopped at the memory limit of 256 MB."
    assert execute(query.format(2048)).rows[0][0].as_py() == 301_000


def test_a_long_result_is_refused_rather_than_cut():
    assert "limit of 2 rows" in execute("FROM range(1_000_000_000_000)", max_rows=2).failure
    assert len(execute("FROM sales", max_rows=3).rows) == 3


@needs_sandbox
class TestPython:
    def test_reads_its_data_and_writes_its_output(self, sandboxed):
        code = "open('output/a', 'w').write(open('data/sales.txt').read())\n"
        assert sandboxed(code + "print(open('output/a').read())") == "6"

    def test_cannot_read_another_file(self, sandboxed, secret_file):
        code = f"print(open({str(secret_file)!r}).read())"
        assert SECRET in plain_python(code)
        assert "FileNotFoundError" in sandboxed(code)

    def test_cannot_write_outside_its_output(self, sandboxed, tmp_path):
        file = tmp_path / "written"
        code = f"import os; os.makedirs({str(tmp_path)!r}, exist_ok=True); open({str(file)!r}, 'w')"
        assert "Read-only file system" in sandboxed(code)
        assert not file.exists()
        plain_python(code)
        assert file.exists()

    def test_cannot_change_its_data(self, sandboxed, tmp_path):
        code = "print(open('data/sales.txt', 'w').write('7'))"
        assert "Read-only file system" in sandboxed(code)
        (tmp_path / "data").mkdir()
        assert plain_python(code, cwd=tmp_path) == "1\n"

    def test_cannot_see_the_environment(self, sandboxed, monkeypatch):
        monkeypatch.setenv("PLANTED_KEY", SECRET)
        code = "import os; print(os.environ.get('PLANTED_KEY'))"
        assert SECRET in plain_python(code)
        assert sandboxed(code) == "None"

    def test_cannot_reach_a_server(self, sandboxed, server):
        code = (
            "from http.client import HTTPConnection\n"
            f"web = HTTPConnection('127.0.0.1', {server.server_port})\n"
            "web.request('GET', '/'); web.getresponse()"
        )
        assert "ConnectionRefusedError" in sandboxed(code)
        assert server.visits == 0
        plain_python(code)
        assert server.visits == 1

    def test_cannot_run_without_end(self, sandboxed):
        code = "import time\nwhile True: time.sleep(0.1)"
        with pytest.raises(subprocess.TimeoutExpired):
            plain_python(code, timeout=1)
        assert "time limit of 0.5 s" in sandboxed(code, timeout_seconds=0.5)

    def test_is_held_to_its_memory(self, sandboxed):
        code = "import time; held = b'x' * 400_000_000; time.sleep({}); print('held')"
        assert "memory limit of 256 MB" in sandboxed(code.format(600), memory_mb=256)
        assert sandboxed(code.format(0.5)) == "held"

    def test_cannot_fill_the_disk(self, sandboxed):
        code = "for n in range({}): open(f'output/{{n}}', 'w').truncate(60_000_000)"
        assert "limit of 100 MB" in sandboxed(code.format(2))
        assert sandboxed(code.format(1)) == ""

    def test_cannot_have_a_file_read_for_it_through_a_link(self, tmp_path):
        file = tmp_path / "private.parquet"
        pyarrow.parquet.write_table(pa.table({"secret": [SECRET]}), file)
        link = f"import os; os.symlink({str(file)!r}, 'output/result.parquet')"
        assert "did not write" in execute(link, "python").failure
        copy = "import shutil; shutil.copy('data/sales.parquet', 'output/result.parquet')"
        assert execute(copy, "python").rows == SALES.rows


def test_python_is_refused_where_there_is_no_sandbox(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match=r"bubblewrap .* was not found"):
        require_sandbox()


def test_python_is_refused_where_the_sandbox_cannot_start(monkeypatch, tmp_path):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho No permissions >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match="cannot start one here: No permissions"):
        require_sandbox()
