"""Give the combos that wait the fits of each foundation model, whose large weights run alone."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from math import ceil

import pandas as pd

from combocast.agent.cohort import Cohort
from combocast.agent.combo import Work
from combocast.models.protocols import BuiltInModel, PanelForecaster, PanelModel
from combocast.models.registry import panel_models
from combocast.pipeline.batches import Block, map_batches
from combocast.pipeline.fitting.records import waiting_case, waiting_row
from combocast.pipeline.job import Job
from combocast.tables.work import WAITING

_BATCH = 64  # combos, each with all of its origins


def foundation_stage(job: Job, work: Work) -> None:
    models = [model for model in panel_models(work.task) if not isinstance(model, BuiltInModel)]
    for number, model in enumerate(models, 1):
        if not (combos := job.count(WAITING, of=f"CASE WHEN models_run < {number} THEN 1 END")):
            continue
        job.progress.stage(f"Running {model.name}")
        batches, place = ceil(combos / _BATCH), "dense_rank() OVER (ORDER BY digest, combo) - 1"
        batch = f"CAST(({place}) % {batches} AS INT) AS batch"
        dealt = job.sql(f"SELECT DISTINCT combo, {batch} FROM {{_waiting}}")
        rows = job.sql("SELECT * FROM {_waiting} JOIN {dealt} USING (combo)", dealt=dealt)
        worker = partial(_with_fits, work, model, model.forecaster(work.task), number)
        job.write(WAITING, map_batches(job.runtime, rows, worker, WAITING.schema(), batches))


def _with_fits(
    work: Work, model: PanelModel, forecaster: PanelForecaster, number: int, rows: pd.DataFrame
) -> Iterator[Block]:
    cases = [waiting_case(record) for record in rows["record"]]
    cohort = Cohort({case.combo: work.start(case) for case in cases}, work.task)
    cohort.fit_panel(model, forecaster)
    for row, case in zip(rows.to_dict("records"), cases, strict=True):
        fitted = replace(case, panels=case.panels | cohort.panels[case.combo])
        yield {**row, **waiting_row(fitted), "models_run": number}
