"""What a manager asks first, gathered for the page's templates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from combocast.hierarchy.levels import Level
from combocast.report.alternatives import Alternative, alternatives_of, scenario_names
from combocast.report.attention import Attention
from combocast.report.bridges import Bridge
from combocast.report.fiscal import FiscalSpan, fiscal_spans
from combocast.report.nodes import Comparison, Node
from combocast.report.statements import Statements, statements_of
from combocast.report.trust import PooledAccuracy
from combocast.report.version import ReportedVersion, Row
from combocast.runtime import Frame

_MOST_MOVERS = 6
_NEARLY_ALL = 0.0005
_FEWEST_GROUPS = 3


@dataclass(frozen=True)
class Mover:
    """A part of the total, with its share of a change."""

    node: Node | None  # None stands for all the others together
    sums: Comparison
    start: float  # of its bar, as a share of the space for all of them
    length: float


@dataclass(frozen=True)
class Overview:
    version: ReportedVersion
    nodes: Sequence[Node]  # first the grand total, or that of the leading measure
    pooled: PooledAccuracy | None
    bridges: Sequence[Bridge]
    attention: Attention
    from_budget: Frame | None  # rows like those of the table `bridge`

    @property
    def total(self) -> Node:
        return self.nodes[0]

    @cached_property
    def leaves(self) -> list[Node]:
        return [node for node in self.nodes if node.is_leaf]

    @property
    def combos(self) -> int:
        """In all, listed or not."""
        return self.leaves[0].peers

    @cached_property
    def skipped(self) -> list[Node]:
        return [node for node in self._leading(self.leaves) if node.skipped]

    @cached_property
    def spans(self) -> list[FiscalSpan]:
        return fiscal_spans(self.version)

    @cached_property
    def statements(self) -> Statements:
        return statements_of(self.version)

    @cached_property
    def scenarios(self) -> list[str]:
        return scenario_names(self.version)

    @cached_property
    def alternatives(self) -> list[Alternative]:
        return alternatives_of(self.version, self.scenarios)

    @cached_property
    def flagged(self) -> list[Node]:
        """Those of `attention` that are listed."""
        by_name = {node.name: node for node in self.leaves}
        return [by_name[name] for name in self.attention.flagged if name in by_name]

    @property
    def uncompared(self) -> float:
        """How much of the total forecast has no actual a year before it."""
        forecast, sums = self.total.forecast or 0.0, self.total.on_last_year
        rest = forecast - (sums.now if sums else 0.0)
        return rest if abs(rest) > _NEARLY_ALL * abs(forecast) else 0.0

    @property
    def growth(self) -> float | None:
        """The total's change on last year, if most of the total can be compared."""
        sums = self.total.on_last_year
        return sums.change if sums and abs(sums.now) >= abs(self.uncompared) else None

    @cached_property
    def parts(self) -> list[Node]:
        """The first level with groups enough to say where a change comes from."""
        totals = [node for node in self._leading(self.nodes) if not node.is_leaf]
        groups = [[node for node in totals if node.level == level] for level in self.version.levels]
        return next(
            (one for one in groups if len(one) >= _FEWEST_GROUPS), self._leading(self.leaves)
        )

    @property
    def movers_on_last_year(self) -> list[Mover]:
        return self._movers(self.parts, lambda node: node.on_last_year)

    @property
    def movers_on_previous(self) -> list[Mover]:
        return self._movers(self._leading(self.leaves), lambda node: node.on_previous)

    @property
    def misses(self) -> list[Mover]:
        return self._movers(self._leading(self.leaves), lambda node: node.since_previous)

    @property
    def changed_settings(self) -> list[str]:
        previous, now = self.version.previous, self.version.settings
        before = previous.read_settings() if previous else now
        return sorted(name for name in before | now if before.get(name) != now.get(name))

    def against_budget(self, figures: Sequence[Row]) -> tuple[FiscalSpan, Comparison] | None:
        """From the total's figures in `spans`: the first open year with a budget, or quarter."""
        pairs = zip(self.spans, figures, strict=False)
        found = [
            (span, row)
            for span, row in pairs
            if span.is_ahead and {"total", "budget"} <= row.keys()
        ]
        if not found:
            return None
        span, row = min(found, key=lambda pair: pair[0].quarter > 0)
        return span, Comparison(row["total"], row["budget"])

    def level_name(self, level: Level) -> str:
        return self.version.layout.level_name(level)

    def _leading(self, nodes: Sequence[Node]) -> list[Node]:
        measures = self.version.layout.measures
        if measures.key is None:
            return list(nodes)
        return [node for node in nodes if node.keys[measures.key] == measures.lead.name]

    def _movers(self, parts: list[Node], of: Callable[[Node], Comparison | None]) -> list[Mover]:
        is_a_sum = self.version.layout.measures.lead.kind != "rate"
        return _movers_of(self.total, parts, of) if is_a_sum else []


def _movers_of(
    total: Node, parts: Sequence[Node], sums_of: Callable[[Node], Comparison | None]
) -> list[Mover]:
    """The parts that moved most, and then the rest, so that the rows add up to the total's."""
    whole = sums_of(total)
    compared = [(node, sums) for node in parts if (sums := sums_of(node))]
    moved = sorted(compared, key=lambda pair: -abs(pair[1].difference))
    largest = [(node, sums) for node, sums in moved[:_MOST_MOVERS] if sums.difference]
    if whole is None or len(compared) < 2 or not largest:
        return []
    rows: list[tuple[Node | None, Comparison]] = [*largest]
    if len(compared) > len(largest):
        rows.append((None, whole.without([sums for _, sums in largest])))
    ends = [0, *(sums.difference for _, sums in rows)]
    low, space = min(ends), max(ends) - min(ends)
    return [
        Mover(node, sums, (min(sums.difference, 0) - low) / space, abs(sums.difference) / space)
        for node, sums in rows
    ]
