"""The stage that ends every job: reconcile, then issue the public tables in one pass."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from combocast.core.codec import decode
from combocast.core.errors import CombocastError
from combocast.core.outcome import Outcome
from combocast.inputs.wording import warn
from combocast.pipeline.batches import Block, stacked, unstamped
from combocast.pipeline.fitting.recipe import panel_choice
from combocast.pipeline.job import Job
from combocast.pipeline.notes.note_tables import transcripts_of_notes
from combocast.pipeline.results import fit_rows, forecast_rows
from combocast.pipeline.results.components import component_rows, work_out_formulas
from combocast.pipeline.results.issuing import Issuer, calibrated, once_solved, reconciled_outcomes
from combocast.pipeline.results.lead_times import demand_rows, lead_times_of
from combocast.pipeline.rows import Results, derive_tables
from combocast.pipeline.totals.against_budget import compare_with_budget
from combocast.pipeline.totals.ahead import future_rows
from combocast.pipeline.totals.amending import Amendment
from combocast.pipeline.totals.fiscal_totals import FUTURE, fiscal_totals
from combocast.pipeline.totals.hierarchy import structure_of
from combocast.pipeline.totals.solving import findings_of, solve, tables_of_findings
from combocast.pipeline.track_record.widening import widening_of
from combocast.runtime import Frame
from combocast.statements.overrides import unmet
from combocast.statements.plan import Plan
from combocast.tables import results as tables
from combocast.tables.budget import BUDGET
from combocast.tables.catalogue import TABLES
from combocast.tables.events import STATEMENTS
from combocast.tables.hierarchy import FORECAST_TOTALS, RECONCILED, RECONCILED_FORECASTS
from combocast.tables.table import Table
from combocast.tables.work import CALIBRATION, OUTCOMES

_ALWAYS = (tables.FORECASTS, tables.FORECAST_COMPONENTS, tables.BEST_RUNS, tables.BACKTESTS, FUTURE)
_OF_THE_FITS = (tables.EDA, tables.MODEL_SUMMARIES, tables.TRANSCRIPTS)


def write_results(job: Job, plan: Plan) -> float:
    """Gives the widening of the intervals."""
    require_a_forecast(job)
    job.progress.stage("Writing the results")
    job.tracker.warm_up(job.settings)  # a core is often idle from here on
    widening = widening_of(job)
    write_tables(job, calibrated(job, widening), plan, more=_OF_THE_FITS)
    return widening


def write_tables(
    job: Job,
    own: Issuer,
    plan: Plan,
    solved: Frame | None = None,
    more: Sequence[Table] = (),
    amends: int | None = None,
) -> None:
    """`own` issues the combos' own forecasts. `solved` is for `_reconciled`, if already made.

    `amends` is a version that differs from this one in its overrides alone.
    """
    settings, structure = job.settings, structure_of(job)
    issuer, findings = own, None
    wanted = [*_ALWAYS, *more, job.run.forecast_table]
    if structure.is_linked or plan.overrides:
        job.progress.stage("Reconciling")
        solved = solve(job, structure, plan.overrides, own) if solved is None else solved
        job.write(RECONCILED, solved)
        issuer, findings = once_solved(job, structure, own), findings_of(job)
        wanted.append(RECONCILED_FORECASTS)
    if structure.has_totals:
        wanted.append(tables.NODE_RUNS)
    if settings.quantiles:
        wanted.append(tables.FORECAST_QUANTILES)
    given = []
    if settings.lead_time is not None:
        wanted.append(tables.LEAD_TIME_DEMAND)
        given.append(lead_times_of(job, plan.lead_times))

    amendment = Amendment(job, structure, None if structure.is_linked else amends)
    frames = issue(job, issuer, wanted, given, among=amendment.touched)
    future, verdicts = frames.pop(FUTURE.name), findings.verdicts if findings else ()
    frames = {name: amendment.completed(TABLES[name], fresh) for name, fresh in frames.items()}
    if (name := tables.TRANSCRIPTS.name) in frames:
        frames[name] = _with_other_chats(job, frames[name])
    if faults := unmet(verdicts):  # the fitting is done, so the gate decides
        warn(f"{faults}\nThey were left out.")
    records = plan.records([(verdict.override.row, verdict.status) for verdict in verdicts])
    stated = {BUDGET.name: plan.budget, STATEMENTS.name: records, CALIBRATION.name: own.votes}
    frames |= {name: table for name, table in stated.items() if len(table)}
    job.write_all(frames | (tables_of_findings(findings, structure) if findings else {}))

    # These read what was just stored.
    work_out_formulas(job, structure, tables.FORECAST_COMPONENTS)
    totals = fiscal_totals(job, structure, future, is_solved=bool(findings))
    job.write(FORECAST_TOTALS, amendment.completed(FORECAST_TOTALS, totals))
    compare_with_budget(job, structure, issuer)


def issue(
    job: Job,
    issuer: Issuer,
    wanted: Iterable[Table],
    given: Sequence[Frame] = (),
    among: Frame | None = None,
) -> dict[str, Frame]:
    """Rows by the table's name."""
    tables_of = partial(_tables_of, issuer, job.settings.quantiles)
    return derive_tables(job, tables_of, wanted, [*given, reconciled_outcomes(job)], among)


def _tables_of(
    issuer: Issuer, levels: tuple[float, ...], results: Results
) -> Iterator[tuple[Table, Iterable[Block]]]:
    """All that these combos and totals add to the public tables."""
    issued, backtests = issuer.issue(results), fit_rows.Backtests(results)
    yield tables.EDA, fit_rows.eda(results)
    yield tables.MODEL_SUMMARIES, fit_rows.model_summaries(results)
    yield tables.TRANSCRIPTS, fit_rows.transcripts(results)
    yield tables.BACKTESTS, backtests.rows()
    yield tables.BEST_RUNS, backtests.best_runs(results.is_leaf, issued)
    yield tables.NODE_RUNS, backtests.best_runs(~results.is_leaf, issued)
    if not issued:
        return
    nodes = issuer.publishes(issued.results)
    leaves = nodes & issued.results.is_leaf
    yield tables.FORECAST_COMPONENTS, component_rows(issued)
    yield RECONCILED_FORECASTS, forecast_rows.reconciled(issued, nodes)
    yield tables.FORECAST_QUANTILES, forecast_rows.quantiles(issued, nodes, levels)
    yield FUTURE, future_rows(issued, nodes)
    yield tables.FORECASTS, forecast_rows.forecasts(issued, leaves)
    yield tables.DAILY_FORECAST, forecast_rows.daily(issued, leaves)
    yield tables.LEAD_TIME_DEMAND, demand_rows(issued, leaves)


def _with_other_chats(job: Job, searches: Frame) -> Frame:
    """The search for the global recipe belongs to no combo, so its `combo` is null."""
    choice = panel_choice(job)
    steps = fit_rows.steps_of(choice.decision) if choice else ()
    chats = {"searches": searches, "panel": stacked(steps, unstamped(tables.TRANSCRIPTS.schema()))}
    if (readings := transcripts_of_notes(job)) is not None:
        chats["readings"] = readings
    return job.sql(" UNION ALL ".join(f"SELECT * FROM {{{name}}}" for name in chats), **chats)


def require_a_forecast(job: Job) -> None:
    """Stop if every combo failed. The failures are forgotten, so that a rerun tries again."""
    leaves = "{_outcomes} JOIN {_series} USING (combo) WHERE is_leaf"
    if not job.query(f"SELECT 1 FROM {leaves} AND status <> 'skipped' LIMIT 1").empty:
        return
    # By its text, a failure's outcome comes before that of a combo with no recent value.
    combo, outcome = job.query(f"SELECT combo, outcome FROM {leaves} ORDER BY 2, 1 LIMIT 1").iloc[0]
    job.write(OUTCOMES, OUTCOMES.schema().empty_table())
    raise CombocastError(
        f"No combo could be forecast, so version {job.version} is not published. For example, "
        f"{combo}: {decode(Outcome, outcome).reason}\nPut that right, and run the job again."
    )
