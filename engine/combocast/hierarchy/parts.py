"""Reconcile the parts of a hierarchy one by one, and add up the totals that span them.

In a part, a stand-in with no forecast takes the place of each spanning total. It comes out with
the sums of the part's leaves, and that is the part's piece of the total.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from combocast.core.arrays import Floats
from combocast.core.outcome import ReconciledOutcome
from combocast.core.series import Combo, Keys, Series
from combocast.core.task import Task
from combocast.hierarchy.backtest import Accuracy, pooled_accuracy
from combocast.hierarchy.levels import Level, grouped, level_of
from combocast.hierarchy.methods import Method
from combocast.hierarchy.panel import Node, Panel
from combocast.hierarchy.reconciliation import NAMES_KEPT, Findings, reconcile, settled


@dataclass(frozen=True, eq=False)
class Piece:
    """The sums of those of a total's leaves that are in one part."""

    keys: Keys
    history: Series
    settled: ReconciledOutcome | None  # if any of them has a forecast
    left_out: tuple[str, ...]
    leaves_left_out: int


@dataclass(frozen=True, eq=False)
class Finished:
    outcomes: Iterable[tuple[str, ReconciledOutcome]]  # by the node's name
    findings: Findings
    pieces: Sequence[Piece] = ()


def part_of(nodes: Sequence[Node], spanning: Sequence[Level], end: int, task: Task) -> Panel:
    """These nodes, and the stand-ins above them."""
    leaves = [node for node in nodes if node.combo.is_leaf]
    keys, calendar = [leaf.combo.keys for leaf in leaves], leaves[0].combo.series.calendar

    def stand_in(keys: Keys, history: Floats) -> Node:
        return Node(Combo("", keys, Series(calendar, end + 1 - len(history), history)), None)

    above = [stand_in(one, np.empty(0)) for level in spanning for one in grouped(keys, level)]
    blank = Panel([*above, *leaves], end, task)
    histories = zip(blank.nodes, blank.summed(blank.history[blank.totals :]), strict=True)
    stand_ins = [stand_in(one.combo.keys, sums) for one, sums in histories if not one.combo.is_leaf]
    return Panel([*stand_ins, *nodes], end, task)


def reconcile_part(
    part: Panel, spanning: Sequence[Level], wanted: Method | None, moved: Mapping[Keys, Floats]
) -> Finished:
    """`moved` has the figures of the leaves that overrides move."""
    found = reconcile(part, wanted, moved=moved)
    outcomes, pieces = [], []
    left_out = part.left_out(found.forecast)
    for row, node in enumerate(part.nodes):
        names, combo = left_out.get(row, []), node.combo
        outcome = settled(part, found, row, names)
        if part.levels[row] in spanning:
            first = tuple(names[:NAMES_KEPT])
            pieces.append(Piece(combo.keys, combo.series, outcome, first, len(names)))
        elif outcome:
            outcomes.append((combo.name, outcome))
    chosen = found.findings.method
    accuracy = (
        x for x in found.findings.accuracy if x.method == chosen and x.level not in spanning
    )
    return Finished(outcomes, replace(found.findings, accuracy=tuple(accuracy)), pieces)


def joined(
    totals: Sequence[Node], pieces: Sequence[Piece], end: int, task: Task
) -> Iterator[Finished]:
    """Each total is the sum of its pieces. Its own forecast is only compared with that."""
    of_total, of_level = defaultdict(list), defaultdict(list)
    for piece in pieces:
        of_total[piece.keys].append(piece)
    for total in totals:
        of_level[level_of(total.combo.keys)].append((total, of_total[total.combo.keys]))
    for level, families in of_level.items():
        yield _joined(level, families, end, task)


def _joined(
    level: Level, families: list[tuple[Node, list[Piece]]], end: int, task: Task
) -> Finished:
    """Bottom-up, in a panel whose leaves are the pieces."""
    totals = [replace(x, combo=replace(x.combo, keys=(x.combo.name, None))) for x, _ in families]
    pieces_of = {total.combo.name: pieces for total, pieces in families}
    leaves: dict[Keys, Piece] = {
        (name, str(at)): one for name, own in pieces_of.items() for at, one in enumerate(own)
    }
    panel = Panel([*totals, *map(_as_leaf, leaves, leaves.values())], end, task)
    made = {keys: one.settled for keys, one in leaves.items() if one.settled}
    found = reconcile(panel, "bottom_up", moved={x: one.issued for x, one in made.items()})
    outcomes = []
    for row, total in enumerate(panel.nodes[: panel.totals]):
        own = pieces_of[total.combo.name]
        if outcome := settled(panel, found, row, sorted(x for one in own for x in one.left_out)):
            expected = np.sum([one.settled.expected for one in own if one.settled], axis=0)
            count = sum(one.leaves_left_out for one in own)
            outcome = replace(outcome, expected=expected, leaves_left_out=count)
            outcomes.append((total.combo.name, outcome))
    accuracy = replace(found.findings.accuracy[0], level=level)
    return Finished(outcomes, Findings("bottom_up", (accuracy,), parts=0, spanning=len(totals)))


def _as_leaf(keys: Keys, piece: Piece) -> Node:
    combo, made = Combo("", keys, piece.history), piece.settled
    if made is None:
        return Node(combo, None)
    node = Node(combo, made.forecast, made.backtest, made.folds, guessed=made.guessed)
    return replace(node, expected=made.model_expected, point=made.model_forecast)


def together(found: Sequence[Findings]) -> Findings:
    """Under `auto`, each part has chosen a method for itself."""
    if len(found) == 1:
        return found[0]
    methods = {one.method for one in found if one.parts}
    method = methods.pop() if len(methods) == 1 else "mixed"
    levels: dict[Level, list[Accuracy]] = defaultdict(list)
    for row in sorted((x for one in found for x in one.accuracy), key=_from_the_top):
        levels[row.level].append(replace(row, method=method))
    return Findings(
        method,
        tuple(map(pooled_accuracy, levels.values())),
        tuple(verdict for one in found for verdict in one.verdicts),
        tuple(sorted(name for one in found for name in one.runaways)),
        sum(one.set_aside for one in found),
        tuple(sorted(name for one in found for name in one.by_hand)),
        parts=sum(one.parts for one in found),
        spanning=sum(one.spanning for one in found),
    )


def _from_the_top(row: Accuracy) -> tuple[int, Level]:
    return len(row.level), row.level
