"""The stage that ends every job: reconcile, then issue the public tables in one pass."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from combocast.core.codec import decode
from combocast.core.errors import CombocastError
from combocast.core.outcome import Outcome
from combocast.inputs.wording import warn
from combocast.runtime import Frame
from combocast.statements.overrides import unmet
from combocast.statements.plan import Plan
from combocast.tables import results as tables
from combocast.tables.budget import BUDGET
from combocast.tables.events import STATEMENTS
from combocast.tables.hierarchy import RECONCILED, RECONCILED_FORECASTS
from combocast.tables.layout import Layout
from combocast.tables.table import Table
from combocast.tables.work import OUTCOMES, SERIES
from combocast.workflows.job import Job
from combocast.workflows.stages import rows
from combocast.workflows.stages.against_budget import compare_with_budget
from combocast.workflows.stages.batches import Block, stacked, unstamped
from combocast.workflows.stages.components import component_rows, work_out_formulas
from combocast.workflows.stages.fiscal_totals import FUTURE, future_rows, write_totals
from combocast.workflows.stages.hierarchy import find_structure
from combocast.workflows.stages.issuing import (
    Issuer,
    calibrated,
    daily_rows,
    forecast_rows,
    quantile_rows,
)
from combocast.workflows.stages.lead_times import demand_rows, lead_times_of
from combocast.workflows.stages.note_tables import transcripts_of_notes
from combocast.workflows.stages.recipe import panel_choice
from combocast.workflows.stages.solving import findings_of, needs_solving, solve, tables_of_findings
from combocast.workflows.stages.widening import widening_of

_ALWAYS = (tables.FORECASTS, tables.FORECAST_COMPONENTS, tables.BEST_RUNS, tables.BACKTESTS, FUTURE)
_OF_THE_FITS = (tables.EDA, tables.MODEL_SUMMARIES, tables.TRANSCRIPTS)


def write_results(job: Job, plan: Plan) -> float:
    """Gives the widening of the intervals."""
    require_a_forecast(job, OUTCOMES)
    job.progress.stage("Writing the results")
    widening = widening_of(job)
    write_tables(job, calibrated(job, widening), plan, more=_OF_THE_FITS)
    return widening


def write_tables(
    job: Job, own: Issuer, plan: Plan, solved: Frame | None = None, more: Sequence[Table] = ()
) -> None:
    """`own` issues the combos' own forecasts. `solved` is for `_reconciled`, if already made."""
    settings = job.settings
    structure = find_structure(job.runtime, settings, job.layout, job.read(tables.INPUT_DATA))
    issuer, findings = own, None
    wanted = [*_ALWAYS, *more, job.run.forecast_table]
    if needs_solving(structure, plan.overrides):
        job.progress.stage("Reconciling")
        solved = solve(job, structure, plan.overrides, own) if solved is None else solved
        job.write(RECONCILED, solved)
        issuer, findings = calibrated(job, own.calibration.widening, RECONCILED), findings_of(job)
        wanted += [RECONCILED_FORECASTS] + [tables.NODE_RUNS] * (job.count(SERIES) > job.run.combos)
    wanted += [tables.FORECAST_QUANTILES] * bool(settings.quantiles)
    given = [] if settings.lead_time is None else [lead_times_of(job, plan.lead_times)]
    wanted += [tables.LEAD_TIME_DEMAND] * bool(given)

    frames = issue(job, issuer, wanted, given)
    future, verdicts = frames.pop(FUTURE.name), findings.verdicts if findings else ()
    if (name := tables.TRANSCRIPTS.name) in frames:
        frames[name] = _with_other_chats(job, frames[name])
    if faults := unmet(verdicts):  # the fitting is done, so the gate decides
        warn(f"{faults}\nThey were left out.")
    records = plan.records([(verdict.override.row, verdict.status) for verdict in verdicts])
    stated = {BUDGET.name: plan.budget, STATEMENTS.name: records}
    frames |= {name: table for name, table in stated.items() if len(table)}
    job.write_all(frames | (tables_of_findings(findings, structure) if findings else {}))

    # These read what was just stored.
    work_out_formulas(job, structure, tables.FORECAST_COMPONENTS)
    write_totals(job, structure, future, is_solved=bool(findings))
    compare_with_budget(job, structure, issuer)


def issue(
    job: Job, issuer: Issuer, wanted: Iterable[Table], given: Sequence[Frame] = ()
) -> dict[str, Frame]:
    """Rows by the table's name."""
    if issuer.outcomes is RECONCILED:
        query = "SELECT combo, outcome AS settled FROM {nodes}"
        given = [*given, job.sql(query, nodes=job.read(RECONCILED))]
    tables_of = partial(_tables_of, issuer, job.layout, job.settings.quantiles)
    return rows.derive_tables(job, tables_of, wanted, given)


def _tables_of(
    issuer: Issuer, layout: Layout, levels: tuple[float, ...], result: rows.ComboResult
) -> Iterator[tuple[Table, Iterable[Block]]]:
    """All that one combo or total adds to the public tables."""
    is_leaf, issued = result.combo.is_leaf, issuer.issue(result.combo, result.issued)
    yield tables.EDA, rows.eda(result)
    yield tables.MODEL_SUMMARIES, rows.model_summaries(result)
    yield tables.TRANSCRIPTS, rows.steps_of(result.outcome.decision)
    yield tables.BACKTESTS, rows.backtests(result)
    best_run = rows.best_run(result, issued.forecast if issued else None)
    yield tables.BEST_RUNS if is_leaf else tables.NODE_RUNS, best_run
    if not issued:
        return
    if is_leaf:
        yield tables.FORECAST_COMPONENTS, component_rows(result.outcome, issued)
    if issuer.outcomes is RECONCILED and result.issued is result.outcome:
        return  # a formula that lacks an operand
    forecasts = forecast_rows(issued, [key.name for key in layout.keys])
    yield RECONCILED_FORECASTS, [forecasts]
    yield tables.FORECAST_QUANTILES, quantile_rows(issued, levels)
    yield FUTURE, future_rows(issued, layout)
    if is_leaf:
        kind = layout.measures.of(result.combo.keys).kind
        yield tables.FORECASTS, [forecasts]
        yield tables.DAILY_FORECAST, daily_rows(forecasts, kind)
        yield tables.LEAD_TIME_DEMAND, demand_rows(issued, kind, result.given)


def _with_other_chats(job: Job, searches: Frame) -> Frame:
    """The search for the global recipe belongs to no combo, so its `combo` is null."""
    choice = panel_choice(job)
    steps = rows.steps_of(choice.decision) if choice else ()
    chats = {"searches": searches, "panel": stacked(steps, unstamped(tables.TRANSCRIPTS.schema()))}
    if (readings := transcripts_of_notes(job)) is not None:
        chats["readings"] = readings
    return job.sql(" UNION ALL ".join(f"SELECT * FROM {{{name}}}" for name in chats), **chats)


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
