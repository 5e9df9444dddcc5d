"""Store the input, and turn its rows into a series per combo and node."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from zlib import crc32

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.core.codec import encode
from combocast.evaluation.metrics import stake_of
from combocast.inputs import Input, combo_name, combos_from_rows
from combocast.inputs.combos import LIKE
from combocast.inputs.placed_events import Placed
from combocast.pipeline.batches import Block
from combocast.pipeline.job import Job
from combocast.pipeline.totals.hierarchy import with_nodes
from combocast.runtime import Frame
from combocast.settings import Settings
from combocast.statements.event_placer import Events, event_record
from combocast.statements.history import input_columns
from combocast.tables.events import EVENTS
from combocast.tables.layout import Layout
from combocast.tables.results import INPUT_DATA
from combocast.tables.work import SERIES


def snapshot(job: Job, data: Input, events: Events) -> None:
    if job.count(SERIES):
        return
    job.progress.stage("Storing the input")
    job.write(INPUT_DATA, data.frame)
    data.require_unchanged()
    store_events(job, events)
    job.write(SERIES, series_with(job, events))


def store_events(job: Job, events: Events) -> None:
    records = [event_record(placement, job.layout.calendar) for placement in events.placements]
    if records or job.count(EVENTS):
        job.write(EVENTS, pa.Table.from_pylist(records, EVENTS.schema(job.layout)))


def series_with(job: Job, events: Events) -> Frame:
    """Rows for the table of series, from the stored input."""
    stored = job.sql(f"SELECT {input_columns(job.layout)} FROM {{input_data}}")
    rows = _with_siblings(job, with_nodes(job.runtime, job.settings, job.layout, stored), events)
    build = partial(_series, job.layout, job.settings, events.placed)
    return job.map_combos(rows, build, SERIES.schema())


def _with_siblings(job: Job, rows: Frame, events: Events) -> Frame:
    """Each launch gets a copy of the rows of those that it is like."""
    pairs = [
        {"_launch": combo_name(launch.keys), LIKE: combo_name(keys)}
        for launch in events.launches
        for keys in launch.sources
    ]
    if not pairs:
        return rows
    rest = input_columns(job.layout).partition(",")[2]
    query = f"""
        SELECT combo, {rest}, CAST(NULL AS STRING) AS {LIKE} FROM {{given}} UNION ALL
        SELECT _launch, {rest}, {LIKE} FROM {{given}} JOIN {{pairs}} ON combo = {LIKE}
    """
    return job.sql(query, given=rows, pairs=pa.Table.from_pylist(pairs))


def _series(
    layout: Layout, settings: Settings, events: Sequence[Placed], rows: pd.DataFrame
) -> Iterator[Block]:
    for combo in combos_from_rows(rows, layout, settings, events):
        # Single precision, so that the order in which a total was summed does not show.
        digest = crc32(combo.series.observed.astype(np.float32).tobytes())
        yield {
            "combo": combo.name,
            "is_leaf": combo.is_leaf,
            "digest": digest,
            "stake": stake_of(combo.series),
            "series": encode(replace(combo, series=replace(combo.series, labels=combo.labels))),
        }
