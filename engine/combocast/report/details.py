"""What a reader sees on opening a combo or a total."""

from collections.abc import Iterator
from typing import Any

from combocast.report.alternatives import alternative_rows, changed_components, compared_with
from combocast.report.bridges import bridged_rows, bridged_years
from combocast.report.budget import budget_gaps, gap_rows
from combocast.report.components import component_rows, components_of
from combocast.report.fiscal import fiscal_figures, fiscal_rows
from combocast.report.lines import charts_of, shown
from combocast.report.nodes import Node
from combocast.report.overview import Overview
from combocast.report.points import Points
from combocast.report.quantiles import fan_of, quantile_rows
from combocast.report.reasons import facts_of, reasons_of
from combocast.report.record import value_added
from combocast.report.reviews import reasons_for_revising
from combocast.report.selection import Selection
from combocast.report.version import ReportedVersion


def details_of(
    overview: Overview, points: Points, selection: Selection
) -> Iterator[dict[str, Any]]:
    version, timeline = selection.version, selection.version.timeline
    facts, added = facts_of(selection), value_added(selection)
    fiscal, revised = fiscal_rows(selection), reasons_for_revising(selection)
    bridged, quantiles = bridged_rows(selection, overview.bridges), quantile_rows(selection)
    parts, others = component_rows(selection), alternative_rows(selection, overview.alternatives)
    gaps = gap_rows(selection, overview.from_budget)
    changes = changed_components(selection, overview.alternatives)
    for place, chart in enumerate(charts_of(selection, points)):
        node = selection.nodes[place]
        counted = _steps_that_count(version, node)
        amounts = {
            "fiscal": fiscal_figures(version, overview.spans, fiscal[place], bridged[place]),
            "gaps": budget_gaps(gaps.get(place, []), overview.spans),
            "bridges": bridged_years(bridged[place], timeline),
            "components": components_of(parts.get(place, []), chart, counted),
            "alternatives": compared_with(
                others.get(place, []), changes.get(place, []), chart, counted
            ),
            "valueAdded": added.get(place),
        }
        detail = {
            "lines": chart.lines,
            "decimals": chart.decimals,
            "fan": fan_of(quantiles.get(place, []), chart),
            "review": revised.get(place),
            **shown(amounts, chart.dust),
            **reasons_of(node, facts[node.name], chart, timeline),
        }
        yield {name: value for name, value in detail.items() if value}


def _steps_that_count(version: ReportedVersion, node: Node) -> range:
    """Those whose sum is its headline figure. A rate has none, so it has no views made of sums."""
    last = version.timeline.outlook
    first = {"flow": 1, "balance": last, "rate": last + 1}
    return range(first[version.layout.measures.of(node.keys).kind], last + 1)
