"""What a manager asks first, gathered for the page's templates."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from combocast.hierarchy.levels import Level, level_name
from combocast.report.attention import Concern, Limits, concerns_by_combo
from combocast.report.movers import Mover, movers_of
from combocast.report.nodes import Node
from combocast.report.source import Source
from combocast.report.trust import Record

_NEARLY_ALL = 0.0005
_FEWEST_GROUPS = 3


@dataclass(frozen=True)
class Overview:
    source: Source
    levels: Sequence[Level]  # above the combos
    nodes: Sequence[Node]  # the grand total first
    record: Record | None

    @property
    def total(self) -> Node:
        return self.nodes[0]

    @cached_property
    def leaves(self) -> list[Node]:
        return [node for node in self.nodes if node.is_leaf]

    @cached_property
    def skipped(self) -> list[Node]:
        return [node for node in self.leaves if node.skipped]

    @property
    def limits(self) -> Limits:
        return Limits(self.record.error if self.record else 0.0)

    @cached_property
    def concerns(self) -> dict[str, list[Concern]]:
        return concerns_by_combo(self.nodes, self.limits)

    @cached_property
    def flagged(self) -> list[Node]:
        by_name = {node.name: node for node in self.leaves}
        return [by_name[name] for name in self.concerns]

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
        totals = [node for node in self.nodes if not node.is_leaf]
        groups = [[node for node in totals if node.level == level] for level in self.levels]
        return next((one for one in groups if len(one) >= _FEWEST_GROUPS), self.leaves)

    @property
    def movers_on_last_year(self) -> list[Mover]:
        return movers_of(self.total, self.parts, lambda node: node.on_last_year)

    @property
    def movers_on_previous(self) -> list[Mover]:
        return movers_of(self.total, self.leaves, lambda node: node.on_previous)

    @property
    def changed_settings(self) -> list[str]:
        previous, now = self.source.previous, self.source.settings
        before = previous.read_settings() if previous else now
        shared = before.keys() & now.keys() | {"llm"}
        return sorted(name for name in shared if before.get(name) != now.get(name))

    def level_name(self, level: Level) -> str:
        return level_name(level, [key.name for key in self.source.layout.keys])
