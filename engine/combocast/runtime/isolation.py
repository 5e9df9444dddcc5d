"""Run work in a child process, so that a hang or a crash costs one item and not the job.

A thread cannot be stopped, and Spark would repeat a crashed task until the job failed. A process
pool would not do either: it needs a process for each item that waits for the LLM, and cannot start
in a daemon. So one child runs the items in threads, and pickles pass over its standard streams.
"""

import os
import pickle
import signal
import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from subprocess import PIPE, Popen
from threading import Thread
from time import monotonic
from typing import IO, Any, TypeVar

import cloudpickle

from combocast.core.collector import collect_less_often
from combocast.core.errors import CombocastError
from combocast.runtime.worker import ATTEMPTS, ONE_THREAD

Item = TypeVar("Item")
Output = TypeVar("Output")

_IDLE: list["_Child"] = []  # kept, since a new one spends seconds on imports


def map_isolated(
    function: Callable[[Item], Output],
    items: Iterable[Item],
    rescue: Callable[[Item, str], Output],
    *,
    at_once: int,
    seconds: float,
) -> Iterator[Output]:
    """In any order. `rescue` runs in this process, and is told what became of the item."""
    waiting = deque(items)
    while waiting:
        running: dict[int, Item] = {}
        try:
            yield from _run(function, waiting, running, at_once, seconds)
        except (TimeoutError, ChildProcessError) as loss:
            for item in running.values():
                if at_once == 1 and isinstance(loss, TimeoutError):
                    yield rescue(item, str(loss))
                    continue
                try:  # the cause may be another item, or lie outside, so each gets a turn alone
                    yield from _run(function, deque([item]), {}, 1, seconds)
                except (TimeoutError, ChildProcessError) as again:
                    yield rescue(item, str(again))


def stop_idle() -> None:
    """Take back the memory of the children that wait for more work."""
    while _IDLE:
        _IDLE.pop().stop()


def _run(
    function: Callable[[Item], Output],
    waiting: deque[Item],
    running: dict[int, Item],
    at_once: int,
    seconds: float,
) -> Iterator[Output]:
    """Moves items from `waiting` through `running`, where a failure leaves the unfinished ones."""
    child, deadlines = _ready_child(function), dict[int, float]()
    try:
        while waiting or running:
            while waiting and len(running) < at_once:
                ticket = len(waiting)
                running[ticket], deadlines[ticket] = waiting.popleft(), monotonic() + seconds
                child.send(ticket, running[ticket])
            if not (reply := child.receive(min(deadlines.values()))):
                raise TimeoutError(f"It ran for over {seconds:g} seconds (max_combo_seconds)")
            ticket, output = reply
            del running[ticket], deadlines[ticket]
            yield output
    except BaseException:
        child.stop()
        raise
    _IDLE.append(child)


def _ready_child(function: Callable[..., Any]) -> "_Child":
    packed = cloudpickle.dumps(function)
    with suppress(IndexError, ChildProcessError):
        return _IDLE.pop().load(packed)
    for _ in range(ATTEMPTS):  # a kill from outside may strike while a child starts, too
        with suppress(ChildProcessError):
            return _Child().load(packed)
    raise CombocastError(
        "A worker could not start a process for the models. Check its memory, or set "
        "max_combo_seconds to 0 to fit them in the worker itself."
    )


class _Child:
    """Threads use the pipes, since a stuck child could block either of them past a deadline."""

    def __init__(self) -> None:
        environment = {**os.environ, **ONE_THREAD, "PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, "-P", "-m", __name__]
        self._process = Popen(command, stdin=PIPE, stdout=PIPE, env=environment)
        self._replies: SimpleQueue[Any] = SimpleQueue()
        Thread(target=self._listen, args=[self._process.stdout], daemon=True).start()

    def load(self, function: bytes) -> "_Child":
        self.send(None, (sys.path, function))
        self.receive(None)
        return self

    def send(self, ticket: int | None, item: Any) -> None:
        message = pickle.dumps((ticket, item))
        Thread(target=_write, args=[self._process.stdin, message], daemon=True).start()

    def receive(self, deadline: float | None) -> tuple[int, Any] | None:
        """The next ticket and its output, if they had arrived by the deadline."""
        try:
            reply = self._replies.get(timeout=deadline and max(deadline - monotonic(), 0))
        except Empty:
            return None
        if reply is None:
            raise ChildProcessError(f"It crashed its process (exit status {self._process.wait()})")
        arrived, ticket, output = reply
        if isinstance(output, CombocastError):
            raise output
        return None if deadline and arrived > deadline else (ticket, output)

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()

    def _listen(self, stream: IO[bytes]) -> None:
        try:
            for reply in _messages(stream):
                self._replies.put((monotonic(), *reply))
        finally:
            self._replies.put(None)


def _write(stream: IO[bytes], message: bytes) -> None:
    """A buffered stream keeps each thread's write whole."""
    with suppress(OSError):  # the reader tells of the other side's death
        stream.write(message)
        stream.flush()


def _messages(stream: IO[bytes]) -> Iterator[Any]:
    with stream, suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(stream)


def _serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    """The child's side. A message without a ticket brings the function."""
    function: Callable[[Any], Any]

    def load(path: list[str], packed: bytes) -> bool:
        nonlocal function
        sys.path[:] = path
        function = pickle.loads(packed)
        return True

    def answer(ticket: int | None, item: Any) -> None:
        try:
            reply = pickle.dumps((ticket, load(*item) if ticket is None else function(item)))
        except Exception as error:
            failure = CombocastError(f"A worker failed with {type(error).__name__}: {error}")
            reply = pickle.dumps((ticket, failure))
        except BaseException:  # such as a model's sys.exit, which would end only this thread
            os._exit(1)
        _write(replies, reply)

    for request in _messages(requests):
        Thread(target=answer, args=request).start()


if __name__ == "__main__":
    channel = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a model prints must not pass for a reply
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    warnings.simplefilter("ignore")
    collect_less_often()
    _serve(sys.stdin.buffer, channel)
    os._exit(0)  # the parent has gone, so work in progress is of no use
