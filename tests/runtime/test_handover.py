"""A worker may be killed at any moment, such as part-way through sending its result."""

import os
import select
import signal
import struct
import tempfile
from multiprocessing.connection import Connection

import pytest

from combocast.analyst.worker import run_limited
from combocast.runtime.worker import run_batches
from combocast.settings.analyst import Ask

SIZE = 100_000


@pytest.fixture
def doomed():
    """Work whose process dies within its next message, unless a pipe takes that in one piece."""

    def work(size):
        send = Connection._send_bytes

        def cut_short(pipe, message):
            Connection._send_bytes = send
            if len(message) > select.PIPE_BUF:
                os.write(pipe.fileno(), struct.pack("!i", len(message)) + message[:100])
                os.kill(os.getpid(), signal.SIGKILL)
            send(pipe, message)

        Connection._send_bytes = cut_short
        return b"x" * size

    return work


def test_a_batchs_result_cannot_be_cut_short(doomed):
    assert dict(run_batches(doomed, [SIZE], 2)) == {0: b"x" * SIZE}


def test_a_querys_result_cannot_be_cut_short(doomed):
    assert run_limited(Ask(), doomed, SIZE) == b"x" * SIZE


def test_no_result_stays_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    results = run_batches(bytes, [SIZE] * 4, 2)
    next(results)
    assert list(tmp_path.iterdir())
    results.close()
    run_limited(Ask(), bytes, SIZE)
    assert not list(tmp_path.iterdir())
