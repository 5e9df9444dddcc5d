import os
import time

import psutil
import pyarrow as pa
import pytest
from threadpoolctl import threadpool_info

from combocast.core.errors import CombocastError
from combocast.runtime.worker import map_on_this_machine, run_batches, start_pool


def test_one_worker_means_this_process():
    assert dict(run_batches(lambda _: os.getpid(), [0], 1)) == {0: os.getpid()}


def test_workers_are_other_processes_with_one_thread_each():
    def describe(_):
        import numpy  # noqa: F401 (loads a threaded library)

        return os.getpid(), {library["num_threads"] for library in threadpool_info()}

    for _, (process, threads) in run_batches(describe, range(2), 2):
        assert process != os.getpid()
        assert threads == {1}


def test_a_pool_that_was_started_ahead_does_the_work(tmp_path):
    def wait_for_both(_=None):
        while len(list(tmp_path.iterdir())) < 2:
            time.sleep(0.01)
        return os.getpid()

    def load():
        (tmp_path / str(os.getpid())).touch()
        wait_for_both()

    start_pool(2, load)
    workers = {str(process) for _, process in run_batches(wait_for_both, range(4), 2)}
    assert workers <= {file.name for file in tmp_path.iterdir()}


def test_a_batch_is_whole_and_in_order_though_its_rows_lie_in_several_chunks():
    def listed(rows):
        return pa.table({"texts": ["".join(rows["text"])]})

    rows = pa.table({"batch": [2, 0, 2, 0, 0, 2], "text": list("adbefc")})
    chunked = pa.Table.from_batches(rows.to_batches(2))
    mapped = map_on_this_machine(chunked, listed, pa.schema({"texts": pa.string()}), 1)
    assert mapped["texts"].to_pylist() == ["def", "abc"]


def test_after_a_worker_dies_only_unfinished_batches_run_again(tmp_path):
    def square(n):
        if n == 3 and not (tmp_path / "died").exists():
            while not (tmp_path / "received").exists():
                time.sleep(0.01)
            (tmp_path / "died").touch()
            os._exit(1)
        with (tmp_path / str(n)).open("a") as calls:
            calls.write("x")
        return n * n

    results = []
    for result in run_batches(square, range(5), 2):
        results.append(result)
        (tmp_path / "received").touch()

    assert sorted(results) == [(n, n * n) for n in range(5)]
    assert (tmp_path / str(results[0][0])).read_text() == "x"


def test_a_batch_that_always_kills_its_worker_stops_the_job_in_words():
    with pytest.raises(CombocastError, match=r"worker process died.*num_cores"):
        list(run_batches(os._exit, [1], 2))


def test_an_error_ends_the_batches_that_are_still_running(tmp_path):
    def work(n):
        if n:
            (tmp_path / "next").write_text(str(os.getpid()))
            (tmp_path / "next").rename(tmp_path / "worker")
            time.sleep(600)
        while not (tmp_path / "worker").exists():
            time.sleep(0.01)
        raise KeyError("planted")

    with pytest.raises(KeyError, match="planted"):
        list(run_batches(work, [0, 1], 2))
    assert not psutil.pid_exists(int((tmp_path / "worker").read_text()))
