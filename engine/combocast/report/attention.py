"""Which combos deserve a second look, and why."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from combocast.report.nodes import Comparison, Node
from combocast.report.wording import amount, percent, relative

_WORSE = 1.5  # times seasonal naive's error, or the panel's
_LEAST_MARGIN = 0.1
_MATERIAL = 0.02  # of all combos' size
_NEGLIGIBLE = 0.01  # of the average combo's size


@dataclass(frozen=True)
class Concern:
    title: str
    text: str
    stake: float  # the amount in doubt, by which combos are ranked


@dataclass(frozen=True)
class Thresholds:
    """What counts as unusual. They widen where the whole panel is hard to forecast."""

    usual: float  # the whole panel's error
    size: float  # of all its combos

    @property
    def ordinary(self) -> float:
        return max(_LEAST_MARGIN, self.usual)

    @property
    def large(self) -> float:
        return 2 * self.ordinary

    def largest_error(self, stake: float) -> float:
        """However noisy the panel, an error that moves its total is flagged sooner."""
        is_material = stake > _MATERIAL * self.size
        return max(2 * _LEAST_MARGIN, _WORSE * self.usual) if is_material else self.large

    def are_passed_by(self, sums: Comparison, margins: int) -> bool:
        """Likewise, a change that moves the total has the narrowest margin."""
        is_material = abs(sums.difference) > _MATERIAL * self.size
        return abs(sums.change or 0) > margins * (_LEAST_MARGIN if is_material else self.ordinary)


def concerns_by_combo(leaves: Sequence[Node], thresholds: Thresholds) -> dict[str, list[Concern]]:
    """The combo with the most at stake comes first, and so does its largest concern."""
    least = _NEGLIGIBLE * thresholds.size / max(len(leaves), 1)
    flagged = []
    for node in leaves:
        concerns = [one for one in _concerns(node, thresholds) if one.stake > least or node.skipped]
        if concerns:
            flagged.append((node.name, sorted(concerns, key=lambda concern: -concern.stake)))
    return dict(sorted(flagged, key=lambda pair: -pair[1][0].stake))


def _concerns(node: Node, thresholds: Thresholds) -> Iterator[Concern]:
    status, reason = node.choice["status"], node.choice["reason"] or ""
    if node.skipped:
        yield Concern("No forecast", reason, node.size)
        return
    if status == "fallback":
        yield Concern("Fallback", reason, node.size)
    yield from _about_accuracy(node, thresholds)
    yield from _about_movement(node, thresholds)


def _about_accuracy(node: Node, thresholds: Thresholds) -> Iterator[Concern]:
    if node.accuracy is None:
        if node.choice["best_model"] and not node.is_backtested:
            yield Concern(
                "Untested", "No backtest measures its error.", thresholds.ordinary * node.size
            )
        elif node.is_backtested and node.size:
            text = "Its actuals were all zero in the test, so its error is unknown."
            yield Concern("Zero when tested", text, abs(node.forecast or 0))
        return
    error, naive = node.accuracy.error, node.accuracy.naive_error
    stake = min(error, 1) * node.size
    if naive is not None and error > max(_WORSE * naive, thresholds.ordinary / 2):
        text = f"Its error was {percent(error)}, and seasonal naive’s only {percent(naive)}."
        yield Concern("Behind naive", text, stake)
    elif error > thresholds.largest_error(stake):
        text = f"Its error was {percent(error)}, against {percent(thresholds.usual)} overall."
        yield Concern("Large error", text, stake)


def _about_movement(node: Node, thresholds: Thresholds) -> Iterator[Concern]:
    comparisons = (
        ("Unlike last year", "last year", node.on_last_year, 2),
        ("Revised", "the earlier forecast", node.on_previous, 1),
        ("Missed", "what was forecast", node.since_previous, 2),
    )
    for title, other, sums, margins in comparisons:
        if sums and sums.change is not None and thresholds.are_passed_by(sums, margins):
            amounts = f"{amount(sums.now)} against {amount(sums.before)}, like for like"
            subject = "Its new actuals are" if sums is node.since_previous else "It is"
            text = f"{subject} {relative(sums.change)} {other}: {amounts}."
            yield Concern(title, text, abs(sums.difference))
