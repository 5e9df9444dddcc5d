"""The stage that ends every job: reconcile where there is reason to, then add up the totals."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.core.codec import decode
from combocast.core.series import Combo
from combocast.evaluation.intervals import Calibration
from combocast.hierarchy.levels import level_name, level_of
from combocast.hierarchy.overrides import Override
from combocast.runtime import Frame
from combocast.tables.hierarchy import RECONCILED, RECONCILED_FORECASTS
from combocast.tables.layout import Layout
from combocast.tables.results import BACKTESTS, FORECASTS, INPUT_DATA
from combocast.tables.table import NUMBER, TEXT, WHOLE
from combocast.tables.work import OUTCOMES, SERIES
from combocast.workflows import issuing
from combocast.workflows.batches import Block, light_batches, map_batches
from combocast.workflows.hierarchy.findings import write_findings
from combocast.workflows.hierarchy.matching import match_overrides
from combocast.workflows.hierarchy.overrides_file import read_overrides
from combocast.workflows.hierarchy.solving import Settled, solve
from combocast.workflows.hierarchy.structure import find_structure
from combocast.workflows.hierarchy.totals import write_totals
from combocast.workflows.job import Job
from combocast.workflows.results import Result

_ERRORS = pa.schema([("combo", TEXT), ("origin", WHOLE), ("horizon", WHOLE), ("error", NUMBER)])

RowsOf = Callable[[Combo, Settled], Iterable[Block]]


class _View(Job):
    def read(self, table, version=None):
        return super().read(RECONCILED if table is OUTCOMES else table, version)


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
    _issue(job)
    errors = _derive(job, _errors, _ERRORS)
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


def _issue(job: Job) -> None:
    keys, allow_negative = job.layout.stored_keys, job.settings.negative_forecast
    calibration = issuing.calibrate(_View(job.runtime, job.settings, job.run))
    rows = partial(_forecasts, job.layout, calibration, allow_negative)
    job.write(RECONCILED_FORECASTS, _derive(job, rows, RECONCILED_FORECASTS.schema(keys)))
    columns = ", ".join(f"`{name}`" for name in FORECASTS.schema(keys).names)
    query = f"SELECT {columns} FROM {{nodes}} WHERE is_leaf"
    job.write(FORECASTS, job.runtime.sql(query, nodes=job.read(RECONCILED_FORECASTS)))


def _derive(job: Job, rows_of: RowsOf, schema: pa.Schema) -> Frame:
    nodes = job.runtime.sql(
        "SELECT combo, series, outcome FROM {combos} JOIN {settled} USING (combo)",
        combos=job.read(SERIES),
        settled=job.read(RECONCILED),
    )
    batches = light_batches(job.runtime, job.run.combos)
    return map_batches(job.runtime, nodes, partial(_blocks, rows_of), schema, batches)


def _blocks(rows_of: RowsOf, rows: pd.DataFrame) -> Iterator[Block]:
    for series, outcome in zip(rows["series"], rows["outcome"], strict=True):
        combo = decode(Combo, series)
        for block in rows_of(combo, decode(Settled, outcome)):
            yield {"combo": combo.name, **block}


def _forecasts(
    layout: Layout, calibration: Calibration, allow_negative: bool, combo: Combo, settled: Settled
) -> Iterator[Block]:
    assert settled.forecast is not None
    result = Result(combo, settled, len(settled.forecast))
    rows = getattr(issuing, "forecast_rows", None) or issuing._forecast
    for block in rows(calibration, allow_negative, result):
        yield {
            **block,
            **dict(zip(layout.stored_keys, combo.keys, strict=True)),
            "level": level_name(level_of(combo.keys), [key.name for key in layout.keys]),
            "is_leaf": combo.is_leaf,
            "base_forecast": settled.base_forecast,
            "model_forecast": settled.model_forecast,
            "leaves_left_out": settled.leaves_left_out,
            "left_out": settled.left_out_text,
        }


def _errors(combo: Combo, settled: Settled) -> Iterator[Block]:
    for origin, forecast in settled.backtest.items():
        errors = combo.series.after(origin, len(forecast)) - forecast
        steps = np.flatnonzero(~np.isnan(errors))
        yield {"origin": origin, "horizon": steps + 1, "error": errors[steps]}
