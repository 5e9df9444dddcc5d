"""A driver in a process of its own, which can be killed. Each is forked, to spare the imports."""

import multiprocessing
import os
import signal
import sys

import combocast
from combocast.pipeline.fitting import series as series_stage
from combocast.runtime.local import LocalRuntime

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload([__name__, "combocast.api.iterate"])


def start(agent, table=None, nth=1):
    """It gets SIGKILL straight after its `nth` commit to `table`. A wave is one combo."""
    process = _CONTEXT.Process(target=_drive, args=(agent, table, nth))
    process.start()
    return process


def _drive(agent, fatal, nth):
    commit, made = LocalRuntime._commit, []

    def commit_then_die(runtime, frame, table, **options):
        commit(runtime, frame, table, **options)
        made.append(table)
        if made.count(fatal) == nth:
            os.kill(os.getpid(), signal.SIGKILL)

    LocalRuntime._commit, series_stage._WAVE_PER_CHAT = commit_then_die, 1
    try:
        combocast.iterate_forecast(agent)
    except combocast.CombocastError as error:
        sys.exit(3 if "Another job is working" in str(error) else str(error))
