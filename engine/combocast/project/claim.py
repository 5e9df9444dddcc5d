"""One job at a time on a project, wherever its tables are.

A job writes its own row to `_claims`, then looks for another's. Of two that overlap, at least one
sees the other, and whoever does steps back.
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
from typing import Any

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

    def renew(self, table: str) -> None:
        """At commits and not by a timer, whose Spark job would queue behind the long tasks."""
        assert self._written_at
        is_fresh = datetime.now(UTC) - self._written_at < self._lapse / _RENEWALS_PER_LAPSE
        if is_fresh or table == CLAIMS.name:
            return
        still_ours = any(row.agent_version == self._ticket for row in self._rows())
        if not (still_ours and self._write_and_look()):
            raise CombocastError(
                "This job was silent for so long that another took the project over, so it stops. "
                "Finished work is kept. If a wave takes that long, raise claim.lapse_minutes."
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

    def _write_and_look(self) -> bool:
        now = datetime.now(UTC)
        row = {
            "agent_version": self._ticket,
            "kind": self._kind,
            "host": socket.gethostname(),
            "process": os.getpid(),
            "process_started": psutil.Process().create_time(),
            "lapses_at": now + self._lapse,
        }
        self._replace(self._ticket, [row])
        self._written_at = now
        return not self._rivals()

    def _rivals(self) -> list[Any]:
        """Removes the claims of dead jobs, so that one that was only silent finds out."""
        rivals = []
        for row in self._rows():
            if row.agent_version == self._ticket:
                continue
            if _is_dead(row):
                self._replace(row.agent_version, [])
            else:
                rivals.append(row)
        return rivals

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


def _is_dead(claim: Any) -> bool:
    if claim.lapses_at < datetime.now(UTC):
        return True
    if claim.host != socket.gethostname():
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
