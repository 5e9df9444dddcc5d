"""The memory and CPU that a running job on Spark takes, by the part that each process plays."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass
class Footprint:
    """Peaks in MB. Linux keeps each process's own, so none can fall between two looks."""

    driver: float = 0.0  # its Python process
    jvm: float = 0.0
    worker: float = 0.0  # of any one, with the peak of the process that fits its models
    heap: str = ""  # the JVM's limit, as it was started
    worker_cpu: float = 0.0  # seconds, of all of them
    other_cpu: float = 0.0


class Watcher:
    """Adds to a footprint, which may be that of an earlier attempt at the job."""

    def __init__(self, driver: psutil.Process, footprint: Footprint) -> None:
        self._driver, self._footprint = driver, footprint
        self._cpu: dict[psutil.Process, float] = {}

    def look(self) -> None:
        with suppress(psutil.Error, OSError):  # a process may end at any moment
            self._look(self._footprint)

    def _look(self, seen: Footprint) -> None:
        seen.driver = max(seen.driver, _peak(self._driver))
        family, on_workers = _with_children(self._driver), []
        for jvm in (one for one in family if one.name() == "java"):
            seen.jvm = max(seen.jvm, _peak(jvm))
            limits = [word for word in jvm.cmdline() if word.startswith("-Xmx")]
            seen.heap = limits[-1].removeprefix("-Xmx") if limits else seen.heap
            for worker in _workers_of(jvm):
                own = _with_children(worker)
                seen.worker = max(seen.worker, sum(map(_peak, own)))
                on_workers += own
        seen.worker_cpu += sum(map(self._cpu_since, on_workers))
        seen.other_cpu += sum(map(self._cpu_since, set(family) - set(on_workers)))

    def _cpu_since(self, process: psutil.Process) -> float:
        before, self._cpu[process] = self._cpu.get(process, 0.0), sum(process.cpu_times()[:2])
        return self._cpu[process] - before


def _workers_of(jvm: psutil.Process) -> list[psutil.Process]:
    """Spark starts a daemon, which forks them."""
    daemons = [one for one in _living(jvm.children()) if "pyspark.daemon" in one.cmdline()]
    return [worker for daemon in daemons for worker in _living(daemon.children())]


def _with_children(process: psutil.Process) -> list[psutil.Process]:
    return _living([process, *process.children(recursive=True)])


def _living(processes: list[psutil.Process]) -> list[psutil.Process]:
    return [one for one in processes if one.status() != psutil.STATUS_ZOMBIE]


def _peak(process: psutil.Process) -> float:
    if not psutil.LINUX:
        return float(process.memory_info().rss / 1e6)
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else 0.0
