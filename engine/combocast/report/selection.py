"""The combos and totals that have room for details, and the way to sum a table up to them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from combocast.report.nodes import Node
from combocast.report.rollup import Rollup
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
    def rollup(self) -> Rollup:
        shown = {node.level for node in self.nodes}
        levels = [level for level in self.version.levels[:-1] if level in shown]
        return Rollup(self.version, levels, self.chosen)

    def sums(self, rows: Frame, by: Sequence[str], amounts: Mapping[str, str]) -> Frame:
        """From rows by combo: `place`, `by`, and the sum of each expression in `amounts`."""
        query = f"""
            SELECT {", ".join(["place", *by, *amounts])}
            FROM {{sums}} JOIN {{chosen}} ON combo = {self.version.node_name}
        """
        return self.version.sql(query, sums=self.rollup.sums(rows, by, amounts), chosen=self.chosen)

    def by_place(self, query: str, **frames: Frame | pa.Table) -> dict[int, list[Row]]:
        """The query selects `place`, which it gets from `sums` or by joining `{chosen}`."""
        found = defaultdict(list)
        for row in self.version.rows(query, **frames, chosen=self.chosen):
            found[row["place"]].append(row)
        return found
