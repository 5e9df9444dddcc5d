"""Real servers that a test starts on loopback, and ends."""

import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import psutil

HOST = "127.0.0.1"


def free_port():
    with socket.create_server((HOST, 0)) as spare:
        return spare.getsockname()[1]


def wait_until(is_done, seconds=600, describe=str):
    deadline = time.monotonic() + seconds
    while not (found := is_done()):
        assert time.monotonic() < deadline, describe()
        time.sleep(0.2)
    return found


@contextmanager
def serving(command, port, log, **options):
    """Waits until it listens. On the way out it ends the processes that the server started too."""
    with log.open("w") as output:
        command = list(map(str, command))
        server = subprocess.Popen(command, stdout=output, stderr=output, cwd=log.parent, **options)
    try:
        wait_until(lambda: _is_listening(port) or server.poll() is not None, describe=log.read_text)
        assert server.poll() is None, log.read_text()
        yield server
    finally:
        with suppress(psutil.NoSuchProcess):
            for child in psutil.Process(server.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    child.kill()
        server.kill()
        server.wait()


def _is_listening(port):
    with socket.socket() as client:
        return client.connect_ex((HOST, port)) == 0
