"""The stages that build a hierarchy's nodes, reconcile them and write the totals."""

from combocast.workflows.hierarchy.checking import describe_hierarchy
from combocast.workflows.hierarchy.nodes import with_nodes
from combocast.workflows.hierarchy.overrides_file import overrides_fingerprint
from combocast.workflows.hierarchy.stage import reconcile_stage
from combocast.workflows.hierarchy.summary import summary_lines

__all__ = [
    "describe_hierarchy",
    "overrides_fingerprint",
    "reconcile_stage",
    "summary_lines",
    "with_nodes",
]
