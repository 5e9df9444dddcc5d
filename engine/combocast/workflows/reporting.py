"""Give the report what only a job can work out: other versions' bridges and renamed series."""

from collections.abc import Sequence
from dataclasses import replace

from combocast.comparing.bridge import Bridge
from combocast.comparing.outlook import Outlook
from combocast.comparing.variance import FromBudget, FromLastYear
from combocast.hierarchy.levels import Level
from combocast.pipeline.job import Job
from combocast.project.runs import Run, stored_run
from combocast.report import build_report
from combocast.report.attention import attention_in
from combocast.report.bridges import BUDGET as FROM_BUDGET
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

    def bridge_from(other: Run | str, levels: Sequence[Level]) -> Frame:
        if isinstance(other, str):
            kind = FromBudget if other == FROM_BUDGET else FromLastYear
            bridge = kind.of(Outlook.of(runtime, settings, run).job)
            return replace(bridge, levels=tuple(levels)).rows()
        sides = (Outlook.of(runtime, settings, one) for one in (other, run))
        return replace(Bridge.between(*sides), levels=tuple(levels)).rows()

    job = Job(runtime, run, settings)
    version = as_reported(job)
    attention = attention_in(version, job.read(ATTENTION))
    if not attention.count:  # or an older release made it, and stored no such table
        attention = attention_in(version, attention_of(job))
    from_budget = None
    if job.count(BUDGET) and job.count(FORECAST_TOTALS, of="budget_variance"):
        from_budget = bridge_from(FROM_BUDGET, version.levels)
    records = [replayed(runtime), issued(version, version.levels)] if is_scored else []
    scorecard = scorecard_section(scorecards(*records))
    name = settings.project_name
    return build_report(version, name, attention, bridge_from, from_budget, scorecard)
