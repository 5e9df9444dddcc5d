"""Two jobs on one project."""

from collections import Counter
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest
from deltalake import write_deltalake

import combocast
from combocast.pipeline.fitting import series as series_stage
from combocast.project.claim import claimed
from combocast.runtime import open_runtime
from combocast.runtime.local import LocalRuntime
from combocast.settings.platform import Claiming
from combocast.tables.work import CLAIMS
from support import doomed
from support.faults import COMBOS, agent_with, combo_of
from support.jobs import assert_same_tables, stored

pytestmark = pytest.mark.slow


def claim_from_another_host(folder, minutes_left):
    lapses_at = datetime.now(UTC) + timedelta(minutes=minutes_left)
    row = {"agent_version": 7, "kind": "update", "host": "elsewhere", "process": 1}
    rows = pa.Table.from_pylist([{**row, "lapses_at": lapses_at}], CLAIMS.schema())
    write_deltalake(folder / "test/_claims", rows, partition_by="agent_version")


@pytest.mark.parametrize(("wait", "statuses"), [(0, {0, 3}), (5, {0})])
def test_of_jobs_that_start_at_once_one_works(tmp_path, server, undisturbed, wait, statuses):
    agent = agent_with(tmp_path, server, claim={"wait_minutes": wait}, max_combo_seconds=0)
    jobs = [doomed.start(agent) for _ in range(3)]
    for job in jobs:
        job.join()
    assert {0} <= {job.exitcode for job in jobs} <= statuses
    assert Counter(map(combo_of, server.requests)) == dict.fromkeys(COMBOS, 2)
    assert "forecasts" in assert_same_tables(tmp_path / "test", undisturbed)
    assert stored(tmp_path / "test/_claims").empty


@pytest.mark.parametrize("job", ["iterate", "update", "reconcile"])
def test_a_live_claim_stops_every_job_and_says_whose_it_is(tmp_path, server, job):
    combocast.iterate_forecast(agent := agent_with(tmp_path, server, max_iter=0))
    message = r"Another job is working on this project: update.*lapses at.*claim.wait_minutes"
    with (
        open_runtime(agent.settings) as runtime,
        claimed(runtime, Claiming(), "update"),
        pytest.raises(combocast.CombocastError, match=message),
    ):
        getattr(combocast, f"{job}_forecast")(agent)


def test_the_claim_of_a_job_that_died_on_another_host_lapses(tmp_path, server, undisturbed):
    claim_from_another_host(tmp_path / "live", 1)
    with pytest.raises(combocast.CombocastError, match="process 1 on elsewhere"):
        combocast.iterate_forecast(agent_with(tmp_path / "live", server))
    claim_from_another_host(tmp_path, -1)
    combocast.iterate_forecast(agent_with(tmp_path, server))
    assert "forecasts" in assert_same_tables(tmp_path / "test", undisturbed)


def test_a_job_whose_claim_was_taken_over_commits_nothing_more(tmp_path):
    silent, rival = (LocalRuntime(str(tmp_path), 1) for _ in range(2))
    rows = silent.frame(pa.table({"agent_version": [1], "x": [1]}))
    with claimed(silent, Claiming(lapse_minutes=1e-9), "iterate"):
        silent.write(rows, "before")  # lapsed, but nobody has wanted it
        with claimed(rival, Claiming(), "update"):
            pass
        with pytest.raises(combocast.CombocastError, match="another took the project over"):
            silent.write(rows, "after")
    assert silent.exists("before") and not silent.exists("after")


@pytest.mark.parametrize("table", ["runs", "_readings"])
def test_what_a_job_read_before_its_claim_is_read_again(tmp_path, table):
    waiting, working = LocalRuntime(str(tmp_path)), LocalRuntime(str(tmp_path))
    row = working.frame(pa.table({"agent_version": [1], "text": ["a"]}))
    working.append(row, table)
    assert len(waiting.collect(waiting.read(table, 1))) == 1
    working.append(row, table)
    with claimed(waiting, Claiming(), "iterate"):
        assert len(waiting.collect(waiting.read(table, 1))) == 2


def test_a_wave_that_is_committed_twice_counts_once(tmp_path, server, undisturbed, monkeypatch):
    append = LocalRuntime.append

    def twice(runtime, frame, table):
        append(runtime, frame, table)
        append(runtime, frame, table)

    monkeypatch.setattr(series_stage, "_WAVE_PER_CHAT", 2)
    monkeypatch.setattr(LocalRuntime, "append", twice)
    combocast.iterate_forecast(agent_with(tmp_path, server))
    assert "forecasts" in assert_same_tables(tmp_path / "test", undisturbed)
