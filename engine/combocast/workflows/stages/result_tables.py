"""Derive a version's public tables from its stored outcomes."""

import pyarrow as pa

from combocast.core.codec import decode
from combocast.core.errors import CombocastError
from combocast.core.outcome import Outcome
from combocast.statements.plan import Plan
from combocast.tables import results as tables
from combocast.tables.table import Table
from combocast.tables.work import OUTCOMES
from combocast.workflows.job import Job
from combocast.workflows.stages import rows
from combocast.workflows.stages.issuing import calibrated
from combocast.workflows.stages.note_tables import append_transcripts
from combocast.workflows.stages.panel import panel_choice
from combocast.workflows.stages.reconciliation import reconcile_stage
from combocast.workflows.stages.rows import RowsOf, derive
from combocast.workflows.stages.widening import widening_of


def write_results(job: Job, plan: Plan) -> None:
    require_a_forecast(job, OUTCOMES)
    job.progress.stage("Writing the results")
    issuer = calibrated(job, widening_of(job))
    _write(job, tables.EDA, rows.eda)
    _write(job, tables.MODEL_SUMMARIES, rows.model_summaries)
    _write(job, tables.TRANSCRIPTS, rows.transcripts)
    # The search for the global recipe belongs to no combo, so its `combo` is null.
    choice = panel_choice(job)
    if choice and (steps := list(rows.steps_of(choice.decision))):
        job.append(tables.TRANSCRIPTS, pa.Table.from_pylist(steps, tables.TRANSCRIPTS.schema()))
    append_transcripts(job)
    reconcile_stage(job, issuer, plan)


def require_a_forecast(job: Job, outcomes: Table) -> None:
    """Stop if every combo failed. The failures are forgotten, so that a rerun tries again."""
    leaves = f"{{{outcomes.name}}} JOIN {{_series}} USING (combo) WHERE is_leaf"
    if not job.query(f"SELECT 1 FROM {leaves} AND status <> 'skipped' LIMIT 1").empty:
        return
    # By its text, a failure's outcome comes before that of a combo with no recent value.
    combo, outcome = job.query(f"SELECT combo, outcome FROM {leaves} ORDER BY 2, 1 LIMIT 1").iloc[0]
    job.write(outcomes, outcomes.schema().empty_table())
    raise CombocastError(
        f"No combo could be forecast, so version {job.version} is not published. For example, "
        f"{combo}: {decode(Outcome, outcome).reason}\nPut that right, and run the job again."
    )


def _write(job: Job, table: Table, rows_of: RowsOf) -> None:
    job.write(table, derive(job, rows_of, table.schema(job.layout)))
