"""One self-contained HTML page about a version. It needs no network and no LLM."""

from combocast.project.runs import Run
from combocast.report.coverage import coverage_of
from combocast.report.fiscal import fiscal_periods
from combocast.report.levels import total_levels
from combocast.report.nodes import largest_nodes
from combocast.report.overview import Overview
from combocast.report.page import render
from combocast.report.payload import charts_of, context_of, listing_of
from combocast.report.points import points_of
from combocast.report.source import Source
from combocast.report.trust import overrides_applied, reconciled_error, reconciliation_of, record_of
from combocast.runtime import Runtime

__all__ = ["build_report"]


def build_report(runtime: Runtime, run: Run, project_name: str) -> str:
    """`run` need not be complete yet, but its tables must be written."""
    source = Source(runtime, run)
    levels = total_levels(source)
    points = points_of(source, levels)
    overview = Overview(source, levels, largest_nodes(source, points), record_of(source))
    listing, charts = listing_of(overview), charts_of(overview, points)
    listed = overview.nodes[: len(listing)]
    reconciliation = reconciliation_of(source)
    return render(
        project_name=project_name,
        source=source,
        overview=overview,
        coverage=coverage_of(source),
        fiscal=fiscal_periods(source, points),
        reconciliation=reconciliation,
        reconciled=reconciled_error(overview.record, reconciliation),
        overrides=overrides_applied(source),
        context=context_of(overview),
        listed=listed,
        listing=listing,
        details=[charts.get(node.name, "") for node in listed],
        charted=[node for node in listed if node.name in charts],
    )
