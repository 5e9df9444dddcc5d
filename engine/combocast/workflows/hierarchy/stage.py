"""The stage that ends every job: reconcile where there is reason to, then add up the totals."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.core.codec import decode
from combocast.core.series import Combo
from combocast.core.task import Task
from combocast.evaluation.intervals import Calibration
from combocast.hierarchy.levels import level_name, level_of
from combocast.hierarchy.overrides import Override
from combocast.runtime import Frame
from combocast.tables.hierarchy import RECONCILED, RECONCILED_FORECASTS
from combocast.tables.layout import Layout
from combocast.tables.results import BACKTESTS, FORECASTS, INPUT_DATA
from combocast.tables.table import NUMBER, TEXT, WHOLE
from combocast.tables.work import SERIES
from combocast.workflows.batches import Block, light_batches, map_batches
from combocast.workflows.hierarchy.findings import write_findings
from combocast.workflows.hierarchy.matching import match_overrides
from combocast.workflows.hierarchy.overrides_file import read_overrides
from combocast.workflows.hierarchy.solving import Settled, solve
from combocast.workflows.hierarchy.structure import find_structure
from combocast.workflows.hierarchy.totals import write_totals
from combocast.workflows.issuing import calibrate, forecast_rows
from combocast.workflows.job import Job
from combocast.workflows.results import Result, derive

_ERRORS = pa.schema([("combo", TEXT), ("origin", WHOLE), ("horizon", WHOLE), ("error", NUMBER)])


def reconcile_stage(job: Job, overrides: Sequence[Override] | None = None) -> None:
    """`forecasts` must hold this version's rows. Running it again changes nothing."""
    runtime, settings, rows = job.runtime, job.settings, job.read(INPUT_DATA)
    structure = find_structure(runtime, settings, job.layout, rows)
    if overrides is None:
        overrides = match_overrides(read_overrides(runtime, settings), structure, settings, rows)
    if not structure.has_totals and not overrides:
        write_totals(job, structure, _own_forecasts(job), _own_errors(job))
        return
    job.progress.stage("Reconciling")
    job.write(RECONCILED, solve(job, overrides))
    write_findings(job, structure)
    _issue(job, calibrate(job, RECONCILED))
    errors = derive(job, _errors, _ERRORS, outcomes=RECONCILED)
    write_totals(job, structure, job.read(RECONCILED_FORECASTS), errors)


def _own_forecasts(job: Job) -> Frame:
    return job.runtime.sql(
        """
        SELECT *, CAST(0 AS BIGINT) AS leaves_left_out, CAST(NULL AS STRING) AS left_out
        FROM {forecasts}
        """,
        forecasts=job.read(FORECASTS),
    )


def _own_errors(job: Job) -> Frame:
    query = "SELECT combo, origin, horizon, actual - forecast AS error FROM {tested} WHERE is_best"
    return job.runtime.sql(query, tested=job.read(BACKTESTS))


def _errors(result: Result) -> Iterator[Block]:
    errors = result.errors
    folds, steps = np.nonzero(~np.isnan(errors))
    yield {"origin": folds, "horizon": steps + 1, "error": errors[folds, steps]}


def _issue(job: Job, calibration: Calibration) -> None:
    runtime, keys = job.runtime, job.layout.stored_keys
    nodes = runtime.sql(
        "SELECT combo, series, outcome FROM {combos} JOIN {settled} USING (combo)",
        combos=job.read(SERIES),
        settled=job.read(RECONCILED),
    )
    rows = partial(_forecasts, job.layout, calibration, job.settings.task)
    schema, batches = RECONCILED_FORECASTS.schema(keys), light_batches(runtime, job.run.combos)
    job.write(RECONCILED_FORECASTS, map_batches(runtime, nodes, rows, schema, batches))
    columns = ", ".join(f"`{name}`" for name in FORECASTS.schema(keys).names)
    query = f"SELECT {columns} FROM {{nodes}} WHERE is_leaf"
    job.write(FORECASTS, runtime.sql(query, nodes=job.read(RECONCILED_FORECASTS)))


def _forecasts(
    layout: Layout, calibration: Calibration, task: Task, rows: pd.DataFrame
) -> Iterator[Block]:
    for series, outcome in zip(rows["series"], rows["outcome"], strict=True):
        combo, settled = decode(Combo, series), decode(Settled, outcome)
        result = Result(combo, settled, task.horizon)
        for block in forecast_rows(calibration, task.negative_forecast, result):
            yield {
                **block,
                **dict(zip(layout.stored_keys, combo.keys, strict=True)),
                "combo": combo.name,
                "level": level_name(level_of(combo.keys), [key.name for key in layout.keys]),
                "is_leaf": combo.is_leaf,
                "base_forecast": settled.base_forecast,
                "model_forecast": settled.model_forecast,
                "leaves_left_out": settled.leaves_left_out,
                "left_out": settled.left_out_text,
            }
