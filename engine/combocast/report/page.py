"""Fill the templates, and put the styles, scripts and data inside the page."""

import json
from base64 import b64encode
from hashlib import sha256

from combocast.report.attention import Attention
from combocast.report.bridges import BridgeFrom, bridges_to
from combocast.report.nodes import largest_nodes
from combocast.report.overview import Overview
from combocast.report.payload import context_of, details_by_name, listing_of
from combocast.report.points import Points
from combocast.report.record import (
    MOST_SCORED,
    coverage_of,
    largest_misses,
    statement_scores,
    vanished_combos,
)
from combocast.report.reviews import largest_reviews
from combocast.report.templating import joined, rendered
from combocast.report.trust import is_same_test, pooled_accuracy, reconciliation_of
from combocast.report.version import ReportedVersion
from combocast.runtime import Frame
from combocast.tables.intervals import INTERVALS

_STYLES = ("page", "tables", "chart", "views", "explorer", "scorecard", "print")
# They become one module, in this order.
_SCRIPTS = (
    *("format", "dom", "data", "address", "chart", "tooltip", "statements", "fiscal"),
    *("waterfall", "budget", "scenarios", "views", "reasons", "detail", "explorer", "main"),
)


def build_report(
    version: ReportedVersion,
    project_name: str,
    attention: Attention,
    bridge_from: BridgeFrom,
    from_budget: Frame | None,
    scorecard: str,
) -> str:
    """The version need not be complete, but its tables must be written."""
    points = Points(version)
    nodes, bridges = largest_nodes(points), bridges_to(version, bridge_from)
    pooled = pooled_accuracy(version.leading)
    overview = Overview(version, nodes, pooled, bridges, attention, from_budget)
    listing, charts = listing_of(overview), details_by_name(overview, points)
    listed = overview.nodes[: len(listing)]
    views = json.loads(charts.get(overview.total.name, "{}"))
    reconciliation = reconciliation_of(version)
    script = joined(_SCRIPTS, "js")
    return rendered(
        "page.html",
        project_name=project_name,
        version=version,
        overview=overview,
        coverage=coverage_of(version.leading),
        interval_percents=[one.percent for one in INTERVALS],
        views=views,
        budget=overview.against_budget(views.get("fiscal", [])),
        misses=largest_misses(version.leading, points.pairs),
        scores=statement_scores(version, version.earlier, MOST_SCORED),
        reviews=largest_reviews(version),
        vanished=vanished_combos(version),
        scorecard=scorecard,
        reconciliation=reconciliation,
        is_same_test=is_same_test(overview.pooled, reconciliation),
        context=context_of(overview),
        listed=listed,
        by_name={node.name: node for node in listed},
        listing=listing,
        details=[charts.get(node.name, "") for node in listed],
        charted=[node for node in listed if node.name in charts],
        style=joined(_STYLES, "css"),
        script=script,
        script_digest=b64encode(sha256(script.encode()).digest()).decode(),
    )
