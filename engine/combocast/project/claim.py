"""One job at a time on a project, wherever its tables are.

A job writes its own row to `_claims`, then looks for another's. Of two that overlap, at least one
sees the other, and whoever does steps back.

The row lapses unless it is renewed, which takes a commit, and on Spark a commit queues behind the
job's long tasks. So a timer gives a pulse as well, and a job is dead only once both have lapsed.
"""

import logging
import os
import random
import secrets
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from threading import Event, Thread
from typing import Any
from zlib import crc32

import psutil
import pyarrow as pa

from combocast.core.errors import CombocastError
from combocast.runtime import Runtime
from combocast.settings.platform import Claiming
from combocast.tables.notes import READINGS
from combocast.tables.results import RUNS
from combocast.tables.work import CLAIMS

_POLL_SECONDS = 10
_CLOCK_DRIFT_SECONDS = 10
_RENEWALS_PER_LAPSE = 10
_ATTEMPTS_AT_WRITING = 4
_LAPSE_WITHOUT_A_PULSE = timedelta(days=1)  # twice the time limit of the scheduled jobs
_READ_BEFORE_THE_CLAIM = (RUNS, READINGS)


@contextmanager
def claimed(runtime: Runtime, terms: Claiming, kind: str) -> Iterator[None]:
    claim = _Claim(runtime, terms, kind)
    try:
        claim.take()
        for table in _READ_BEFORE_THE_CLAIM:
            if runtime.exists(table.name):
                runtime.delta_version(table.name)  # another job may have changed it since
        runtime.before_commit = claim.renew
        with claim.beating():
            yield
    finally:
        runtime.before_commit = None
        with suppress(CombocastError):  # it lapses anyway, and the job's own error matters more
            claim.release()


class _Claim:
    def __init__(self, runtime: Runtime, terms: Claiming, kind: str) -> None:
        self._runtime, self._kind = runtime, kind
        self._wait, self._lapse = terms.wait_minutes * 60, timedelta(minutes=terms.lapse_minutes)
        self._ticket = secrets.randbits(52)
        self._written_at: datetime | None = None

    def take(self) -> None:
        deadline, has_said = time.monotonic() + self._wait, False
        while not self._try():
            while holder := next(iter(self._rivals()), None):
                if (left := deadline - time.monotonic()) <= 0:
                    raise CombocastError(
                        f"{_describe(holder)} Run this one later, or set claim.wait_minutes."
                    )
                if not has_said:
                    logging.getLogger("combocast").warning("%s Waiting.", _describe(holder))
                    has_said = True
                time.sleep(min(_POLL_SECONDS, left))

    @contextmanager
    def beating(self) -> Iterator[None]:
        def keep_beating() -> None:
            while not ended.wait(self._lapse.total_seconds() / _RENEWALS_PER_LAPSE):
                with suppress(CombocastError, OSError):  # the next may get through
                    self._beat()

        if not self._start_pulse():
            yield
            return
        ended, timer = Event(), Thread(target=keep_beating, daemon=True)
        timer.start()
        try:
            yield
        finally:
            ended.set()
            timer.join()
            self._remove_pulse(self._ticket)

    def renew(self, table: str) -> None:
        """Before a commit, so that a job that was suspended finds out if it has lost the claim."""
        assert self._written_at
        is_fresh = datetime.now(UTC) - self._written_at < self._lapse / _RENEWALS_PER_LAPSE
        if is_fresh or table == CLAIMS.name:
            return
        still_ours = any(row.agent_version == self._ticket for row in self._rows())
        if not (still_ours and self._write_and_look()):
            raise CombocastError(
                "This job was silent for so long that another took the project over, so it stops. "
                "Finished work is kept. It may have been suspended, or cut off from the storage."
            )

    def release(self) -> None:
        if self._written_at:
            self._replace(self._ticket, [])
            self._written_at = None

    def _try(self) -> bool:
        if self._write_and_look():
            return True
        self.release()
        time.sleep(random.SystemRandom().random())  # so that two do not meet again
        return False

    def _start_pulse(self) -> bool:
        try:
            self._beat()
        except (CombocastError, OSError) as error:
            logging.getLogger("combocast").warning(
                "This job cannot show other jobs that it is alive (%s). "
                "If it is killed, those on other machines must wait a day or two.",
                getattr(error, "strerror", None) or error,
            )
            self._lapse = max(self._lapse, _LAPSE_WITHOUT_A_PULSE)
            self._write()
            return False
        return True

    def _beat(self) -> None:
        self._runtime.pulses.write(self._ticket, (datetime.now(UTC) + self._lapse).timestamp())

    def _remove_pulse(self, ticket: int) -> None:
        with suppress(CombocastError, OSError):  # without its row it counts for nothing
            self._runtime.pulses.remove(ticket)

    def _write_and_look(self) -> bool:
        self._write()
        return not self._rivals()

    def _write(self) -> None:
        now = datetime.now(UTC)
        row = {
            "agent_version": self._ticket,
            "kind": self._kind,
            "host": _host(),
            "process": os.getpid(),
            "process_started": psutil.Process().create_time(),
            "lapses_at": now + self._lapse,
        }
        self._replace(self._ticket, [row])
        self._written_at = now

    def _rivals(self) -> list[Any]:
        """Removes the claims of dead jobs, so that one that was only silent finds out."""
        rivals = []
        for row in self._rows():
            if row.agent_version == self._ticket:
                continue
            claim = row._replace(lapses_at=self._alive_until(row))
            if _is_dead(claim):
                self._replace(claim.agent_version, [])
                self._remove_pulse(claim.agent_version)
            else:
                rivals.append(claim)
        return rivals

    def _alive_until(self, claim: Any) -> datetime:
        renewed_until: datetime = claim.lapses_at
        try:
            pulse = self._runtime.pulses.read(claim.agent_version)
        except (CombocastError, OSError, ValueError):  # a pulse that we cannot read may be beating
            return renewed_until + _LAPSE_WITHOUT_A_PULSE
        return max(renewed_until, datetime.fromtimestamp(pulse or 0, UTC))

    def _rows(self) -> list[Any]:
        self._runtime.delta_version(CLAIMS.name)
        return list(self._runtime.collect(self._runtime.read(CLAIMS.name)).itertuples())

    def _replace(self, ticket: int, rows: list[dict[str, Any]]) -> None:
        """Two jobs may clash in creating the table, or in removing the same dead claim."""
        frame = self._runtime.frame(pa.Table.from_pylist(rows, CLAIMS.schema()))
        for attempts_left in reversed(range(_ATTEMPTS_AT_WRITING)):
            try:
                self._runtime.write(frame, CLAIMS.name, ticket)
                return
            except CombocastError:
                if not attempts_left or not self._runtime.exists(CLAIMS.name):
                    raise


def _host() -> str:
    """Containers and cloned machines can share a name, without seeing each other's processes."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text()
        processes = Path("/proc/self/ns/pid").readlink()
    except OSError:
        return socket.gethostname()
    return f"{socket.gethostname()} ({crc32(f'{boot}{processes}'.encode()):08x})"


def _is_dead(claim: Any) -> bool:
    if claim.lapses_at < datetime.now(UTC):
        return True
    if claim.host != _host():
        return False
    try:
        process = psutil.Process(claim.process)
        is_another = abs(process.create_time() - claim.process_started) > _CLOCK_DRIFT_SECONDS
        return bool(is_another or process.status() == psutil.STATUS_ZOMBIE)
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)


def _describe(claim: Any) -> str:
    return (
        f"Another job is working on this project: {claim.kind}, in process {claim.process} on "
        f"{claim.host}. If it has died, its claim lapses at "
        f"{claim.lapses_at.astimezone(UTC):%Y-%m-%d %H:%M} UTC."
    )
