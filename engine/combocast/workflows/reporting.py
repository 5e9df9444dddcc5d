"""Give the report what only a job can work out: other versions' bridges and renamed series."""

from dataclasses import replace
from functools import cache, partial

from combocast.comparing.bridge import Bridge
from combocast.comparing.outlook import Outlook
from combocast.comparing.variance import FromBudget, FromLastYear
from combocast.pipeline.job import Job
from combocast.project.runs import Run, stored_run
from combocast.report import build_report
from combocast.report.attention import attention_in
from combocast.report.scorecard import scorecard_page, scorecard_section
from combocast.runtime import Frame, Runtime
from combocast.scorecard.card import replay_alone, scorecards
from combocast.scorecard.records import issued, replayed
from combocast.settings import Settings
from combocast.summaries.attention import as_reported, attention_of
from combocast.tables.attention import ATTENTION
from combocast.tables.budget import BUDGET
from combocast.tables.hierarchy import FORECAST_TOTALS


def report_named(runtime: Runtime, settings: Settings, version: str | None) -> str:
    if version is None and (cards := replay_alone(runtime)):
        return scorecard_page(cards, settings.project_name)
    return report_on(runtime, settings, stored_run(runtime, version))


def report_on(runtime: Runtime, settings: Settings, run: Run, is_scored: bool = True) -> str:
    """The page's HTML. Nothing is stored. A job logs it without scorecards, which take queries."""
    job = Job(runtime, run, settings)
    version, outlook = as_reported(job), cache(partial(Outlook.of, runtime, settings))

    def rows_of(bridge: Bridge) -> Frame:
        return replace(bridge, levels=tuple(version.levels)).rows()

    def bridge_from(other: Run | None) -> Frame:
        if other is None:
            return rows_of(FromLastYear.of(outlook(run).job))
        return rows_of(Bridge.between(outlook(other), outlook(run)))

    attention = attention_in(version, job.read(ATTENTION))
    if not attention.count and run.plan_fingerprint is None:  # format 1 stored neither
        attention = attention_in(version, attention_of(job))
    has_budget = job.count(BUDGET) and job.count(FORECAST_TOTALS, of="budget_variance")
    from_budget = rows_of(FromBudget.of(outlook(run).job)) if has_budget else None
    records = [replayed(runtime), issued(version, version.levels)] if is_scored else []
    scorecard = scorecard_section(scorecards(*records))
    name = settings.project_name
    return build_report(version, name, attention, bridge_from, from_budget, scorecard)
