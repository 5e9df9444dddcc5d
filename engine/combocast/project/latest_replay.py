"""The latest replay. It belongs to no version, but is read like one, with a number of its own."""

from datetime import UTC, datetime

import pyarrow as pa

from combocast.project.runs import runs_in
from combocast.project.version import Version
from combocast.runtime import Frame, Runtime
from combocast.tables.replay import REPLAY, REPLAY_FORECASTS


def latest_replay(runtime: Runtime) -> Version | None:
    """Its run has its layout and settings, and `{replay_forecasts}` in its queries is its table."""
    runs = runs_in(runtime, REPLAY)
    return Version(runtime, runs[0]) if runs else None


def save_replay(replay: Version, rows: Frame) -> None:
    """Its record comes last, so that none describes another replay's rows."""
    runtime = replay.runtime
    if runtime.exists(REPLAY.name):
        runtime.write(runtime.frame(REPLAY.schema().empty_table()), REPLAY.name)
    runtime.write(rows, REPLAY_FORECASTS.name)
    record = replay.run.marked("complete").model_dump() | {"finished_at": datetime.now(UTC)}
    runtime.write(runtime.frame(pa.Table.from_pylist([record], REPLAY.schema())), REPLAY.name)
