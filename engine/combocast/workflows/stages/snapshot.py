"""Store the input, and turn its rows into a series per combo and node."""

from collections.abc import Iterator, Sequence
from functools import partial
from zlib import crc32

import numpy as np
import pandas as pd

from combocast.core.codec import encode
from combocast.evaluation.metrics import stake_of
from combocast.inputs import Input, combos_from_rows
from combocast.inputs.placed_events import Placed
from combocast.runtime import Frame
from combocast.settings import Settings
from combocast.tables.layout import Layout
from combocast.tables.results import INPUT_DATA
from combocast.tables.work import SERIES
from combocast.workflows.job import Job
from combocast.workflows.stages.batches import Block
from combocast.workflows.stages.events import Events, input_columns, store_events, with_siblings
from combocast.workflows.stages.hierarchy import with_nodes


def snapshot(job: Job, data: Input, events: Events) -> None:
    if job.count(SERIES):
        return
    job.progress.stage("Storing the input")
    job.write(INPUT_DATA, data.frame)
    data.require_unchanged()
    store_events(job, events)
    job.write(SERIES, series_with(job, events))


def series_with(job: Job, events: Events) -> Frame:
    """Rows for the table of series, from the stored input."""
    stored = job.sql(f"SELECT {input_columns(job.layout)} FROM {{input_data}}")
    rows = with_siblings(job, with_nodes(job.runtime, job.settings, job.layout, stored), events)
    build = partial(_series, job.layout, job.settings, events.placed)
    return job.map_lightly(rows, build, SERIES.schema())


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
            "series": encode(combo),
        }
