"""Which combos deserve a second look, and why."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from combocast.report.nodes import Node
from combocast.report.trust import Record
from combocast.report.wording import amount, percent, relative

_WORSE_THAN_NAIVE = 1.5  # times its error


@dataclass(frozen=True)
class Concern:
    title: str
    text: str
    stake: float  # the amount in doubt, by which combos are ranked


@dataclass(frozen=True)
class Limits:
    """What counts as unusual. The limits widen where the whole panel is hard to forecast."""

    error: float
    revision: float

    @classmethod
    def given(cls, record: Record | None) -> "Limits":
        usual = record.error if record else 0.0
        return cls(error=max(0.2, 2 * usual), revision=max(0.1, usual))


def concerns_by_combo(nodes: Sequence[Node], limits: Limits) -> dict[str, list[Concern]]:
    """The combo with the most at stake comes first, and so does its largest concern."""
    found = {
        node.name: sorted(_concerns(node, limits), key=lambda concern: -concern.stake)
        for node in nodes
        if node.is_leaf
    }
    flagged = [(name, concerns) for name, concerns in found.items() if concerns]
    return dict(sorted(flagged, key=lambda pair: -pair[1][0].stake))


def _concerns(node: Node, limits: Limits) -> Iterator[Concern]:
    status, reason = node.choice["status"], node.choice["reason"] or ""
    if status == "skipped":
        yield Concern("No forecast", reason, node.size)
        return
    if status == "fallback":
        yield Concern("Fallback", reason, node.size)
    yield from _about_accuracy(node, limits)
    yield from _about_movement(node, limits)


def _about_accuracy(node: Node, limits: Limits) -> Iterator[Concern]:
    if node.accuracy is None:
        if node.choice["best_model"] and node.forecast:
            yield Concern("Untested", "No backtest measures its error.", limits.error * node.size)
        return
    error, naive = node.accuracy.error, node.accuracy.naive_error
    stake = min(error, 1) * node.size
    if naive is not None and error > max(_WORSE_THAN_NAIVE * naive, limits.error / 4):
        text = f"Its error was {percent(error)}, and seasonal naive's only {percent(naive)}."
        yield Concern("Behind naive", text, stake)
    elif error > limits.error:
        yield Concern("Large error", f"Its error was {percent(error)}.", stake)


def _about_movement(node: Node, limits: Limits) -> Iterator[Concern]:
    comparisons = (
        ("Unlike last year", "a year earlier", node.on_last_year, limits.error),
        ("Revised", "the previous version", node.on_previous, limits.revision),
    )
    for title, other, sums, limit in comparisons:
        if sums and sums.change is not None and abs(sums.change) > limit:
            text = f"{amount(sums.now)} is {relative(sums.change)} {other} ({amount(sums.before)})."
            yield Concern(title, text, abs(sums.difference))
