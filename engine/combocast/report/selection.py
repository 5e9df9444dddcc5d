"""The combos and totals that have room for details, and the way to sum a table up to them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from combocast.report.nodes import Node
from combocast.report.version import ReportedVersion, Row
from combocast.runtime import Frame


@dataclass(frozen=True)
class Selection:
    version: ReportedVersion
    nodes: Sequence[Node]

    @cached_property
    def chosen(self) -> Frame:
        """Each node's `combo`, and its `place` in `nodes`."""
        names = [node.name for node in self.nodes]
        return self.version.runtime.frame(pa.table({"combo": names, "place": range(len(names))}))

    @cached_property
    def members(self) -> Frame:
        """A `place` and a `combo` for each of the input's combos under each node."""
        version = self.version
        leaves = version.sql(f"SELECT combo AS _leaf, {version.renamed_keys} FROM {{best_runs}}")
        nodes = version.under(version.levels, leaves, ["_leaf"])
        query = "SELECT place, _leaf AS combo FROM {nodes} JOIN {chosen} ON combo = "
        return version.sql(query + version.node_name, nodes=nodes, chosen=self.chosen)

    def by_place(self, query: str, **frames: Frame | pa.Table) -> dict[int, list[Row]]:
        """The query selects `place`, which it gets by joining `{chosen}` or `{members}`."""
        joined = (name for name in ("chosen", "members") if f"{{{name}}}" in query)
        found = defaultdict(list)
        for row in self.version.rows(query, **frames, **{x: getattr(self, x) for x in joined}):
            found[row["place"]].append(row)
        return found
