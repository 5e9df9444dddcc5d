"""Run work in a child process, so that a hang or a crash costs one item and not the job.

A thread cannot be stopped, and Spark would repeat a crashed task until the job failed.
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
from threading import Lock, Thread
from typing import IO, Any, TypeVar

import cloudpickle

from combocast.core.errors import CombocastError
from combocast.runtime.worker import ONE_THREAD

Item = TypeVar("Item")
Result = TypeVar("Result")

_IDLE: list["_Child"] = []  # kept, since a new one spends seconds on imports


class _LostError(Exception):
    def __init__(self, why: str, timed_out: bool = False) -> None:
        self.why, self.timed_out = why, timed_out
        self.items: list[Any] = []


def map_isolated(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    rescue: Callable[[Item, str], Result],
    *,
    at_once: int,
    seconds: float,
) -> Iterator[Result]:
    """In any order. `rescue` runs in this process, and is told what became of the item."""
    waiting = deque(items)
    while waiting:
        try:
            yield from _run(function, waiting, at_once, seconds)
        except _LostError as lost:
            if lost.timed_out and at_once == 1:
                yield rescue(lost.items[0], lost.why)
                continue
            # The cause may be another item, or lie outside, so each gets a turn alone.
            for item in lost.items:
                try:
                    yield from _run(function, deque([item]), 1, seconds)
                except _LostError as again:
                    yield rescue(item, again.why)


def _run(
    function: Callable[[Item], Result], waiting: deque[Item], at_once: int, seconds: float
) -> Iterator[Result]:
    child, running = _ready_child(function), dict[int, Item]()
    try:
        while waiting or running:
            while waiting and len(running) < at_once:
                running[ticket := len(waiting)] = waiting.popleft()
                child.send(ticket, running[ticket])
            ticket, result = child.receive(seconds)
            del running[ticket]
            yield result
    except BaseException as error:
        child.stop()
        if isinstance(error, _LostError):
            error.items = list(running.values())
        raise
    _IDLE.append(child)


def _ready_child(function: Callable[..., Any]) -> "_Child":
    packed = cloudpickle.dumps(function)
    with suppress(IndexError, _LostError):
        return _IDLE.pop().load(packed)
    try:
        return _Child().load(packed)
    except _LostError:
        raise CombocastError(
            "A worker could not start a process for the models. Check its memory, or set "
            "max_combo_seconds to 0 to fit them in the worker itself."
        ) from None


class _Child:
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
        assert self._process.stdin
        with suppress(OSError):  # `receive` tells of its death
            _write(self._process.stdin, (ticket, item))

    def receive(self, seconds: float | None) -> tuple[int, Any]:
        try:
            reply = self._replies.get(timeout=seconds)
        except Empty:
            why = f"It ran for over {seconds:g} seconds (max_combo_seconds)"
            raise _LostError(why, timed_out=True) from None
        if reply is None:
            raise _LostError(f"It crashed its process (exit status {self._process.wait()})")
        ticket, result = reply
        if isinstance(result, Exception):
            raise result
        return ticket, result

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()

    def _listen(self, stream: IO[bytes]) -> None:
        try:
            for reply in _messages(stream):
                self._replies.put(reply)
        finally:
            self._replies.put(None)


def _write(stream: IO[bytes], message: object) -> None:
    stream.write(pickle.dumps(message))
    stream.flush()


def _messages(stream: IO[bytes]) -> Iterator[Any]:
    with stream, suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(stream)


class _Server:
    """The child's side. A message without a ticket brings the function."""

    def __init__(self, replies: IO[bytes]) -> None:
        self._replies, self._turn = replies, Lock()

    def serve(self, requests: IO[bytes]) -> None:
        for ticket, item in _messages(requests):
            Thread(target=self._answer, args=[ticket, item]).start()

    def _answer(self, ticket: int | None, item: Any) -> None:
        try:
            result = self._load(*item) if ticket is None else self._function(item)
        except Exception as error:
            result = CombocastError(f"A worker failed with {type(error).__name__}: {error}")
        except BaseException:  # such as a model's sys.exit, which would end only this thread
            os._exit(1)
        with self._turn, suppress(OSError):
            _write(self._replies, (ticket, result))

    def _load(self, path: list[str], function: bytes) -> bool:
        sys.path[:] = path
        self._function = pickle.loads(function)
        return True


if __name__ == "__main__":
    server = _Server(os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)  # what a model prints must not pass for a reply
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    warnings.simplefilter("ignore")
    server.serve(sys.stdin.buffer)
    os._exit(0)  # the parent has gone, so work in progress is of no use
