"""Sum the combos' rows up to totals, in one pass over them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from combocast.hierarchy.levels import Level
from combocast.report.version import ReportedVersion
from combocast.runtime import Frame


@dataclass(frozen=True)
class Rollup:
    version: ReportedVersion
    levels: Sequence[Level]  # of totals
    combos: Frame | None = None  # a `combo` for each one that is wanted beside the totals

    def sums(self, rows: Frame, by: Sequence[str], amounts: Mapping[str, str]) -> Frame:
        """The version's `keys`, `by`, and the sum of each expression in `amounts`, by its name.

        An expression may also ask whether the combo is `skipped`, and whether the node `_is_own`.
        """
        version, levels, leaves = self.version, self.levels, self.version.leaves
        where = "true"
        if self.combos is not None:
            levels, where = [*levels, version.levels[-1]], "NOT _is_own OR _wanted IS NOT NULL"
            query = """
                SELECT * FROM {leaves}
                LEFT JOIN (SELECT combo, 1 AS _wanted FROM {wanted}) AS wanted USING (combo)
            """
            leaves = version.sql(query, leaves=leaves, wanted=self.combos)
        figures = {name: f"sum({amount})" for name, amount in amounts.items()}
        return version.totaller.rolled_up(
            with_keys(version, rows, leaves), levels, figures, by, where
        )


def with_keys(version: ReportedVersion, rows: Frame, leaves: Frame) -> Frame:
    """Without the hint Spark would sort every row by its combo."""
    query = "SELECT /*+ SHUFFLE_HASH(own) */ * FROM {given} JOIN {leaves} AS own USING (combo)"
    return version.sql(query, given=rows, leaves=leaves)
