"""Reconcile the parts of a hierarchy one by one, and add up the totals that span them.

In a part, a stand-in with no forecast takes the place of each spanning total. It comes out with
the sums of the part's leaves, and that is the part's piece of the total.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from combocast.core.arrays import Floats
from combocast.core.series import Combo, Keys, Series
from combocast.core.task import Task
from combocast.hierarchy.backtest import Accuracy, pooled_accuracy
from combocast.hierarchy.levels import Level, grouped, level_of
from combocast.hierarchy.methods import Method
from combocast.hierarchy.panel import Node, Panel
from combocast.hierarchy.reconciliation import Findings, ReconciledNode, reconcile, reconciled_nodes

Finished = tuple[Findings, Iterable[ReconciledNode]]


def part_of(nodes: Sequence[Node], spanning: Sequence[Level], end: int, task: Task) -> Panel:
    """These nodes, and the stand-ins above them."""
    leaves = [node for node in nodes if node.combo.is_leaf]
    keys, calendar = [leaf.combo.keys for leaf in leaves], leaves[0].combo.series.calendar

    def stand_in(keys: Keys, history: Floats) -> Node:
        return Node(Combo("", keys, Series(calendar, end + 1 - len(history), history)), None)

    above = [stand_in(group, np.empty(0)) for level in spanning for group in grouped(keys, level)]
    blank = Panel([*above, *leaves], end, task)
    histories = zip(blank.nodes, blank.summed(blank.history[blank.totals :]), strict=True)
    stand_ins = [stand_in(one.combo.keys, sums) for one, sums in histories if not one.combo.is_leaf]
    return Panel([*stand_ins, *nodes], end, task)


def reconcile_part(
    part: Panel, spanning: Sequence[Level], wanted: Method | None, moved: Mapping[Keys, Floats]
) -> Finished:
    """`moved` has the figures of the leaves that overrides move."""
    found = reconcile(part, wanted, moved=moved)
    chosen = found.findings.method
    accuracy = (
        row for row in found.findings.accuracy if row.method == chosen and row.level not in spanning
    )
    return replace(found.findings, accuracy=tuple(accuracy)), reconciled_nodes(part, found)


def joined(
    totals: Sequence[Node], pieces: Sequence[ReconciledNode], end: int, task: Task
) -> Iterator[Finished]:
    """Each total is the sum of its pieces. Its own forecast is only compared with that."""
    of_total, of_level = defaultdict(list), defaultdict(list)
    for piece in pieces:
        of_total[piece.combo.keys].append(piece)
    for total in totals:
        of_level[level_of(total.combo.keys)].append((total, of_total[total.combo.keys]))
    for level, families in of_level.items():
        yield _joined(level, families, end, task)


def _joined(
    level: Level, families: list[tuple[Node, list[ReconciledNode]]], end: int, task: Task
) -> Finished:
    """Bottom-up, in a panel whose leaves are the pieces."""
    totals = [replace(x, combo=replace(x.combo, keys=(x.combo.name, None))) for x, _ in families]
    pieces_of = {total.combo.name: pieces for total, pieces in families}
    leaves: dict[Keys, ReconciledNode] = {
        (name, str(at)): node for name, own in pieces_of.items() for at, node in enumerate(own)
    }
    panel = Panel([*totals, *map(_as_leaf, leaves, leaves.values())], end, task)
    moved = {keys: node.outcome.issued for keys, node in leaves.items() if node.outcome}
    found, nodes = reconcile(panel, "bottom_up", moved=moved), []
    for total in islice(reconciled_nodes(panel, found), panel.totals):
        own = pieces_of[total.combo.name]
        expected = np.sum([node.outcome.expected for node in own if node.outcome], axis=0)
        outcome = total.outcome and replace(total.outcome, expected=expected)
        left_out = [name for node in own for name in node.left_out]
        count = sum(node.leaves_left_out for node in own)
        nodes.append(ReconciledNode.of(total.combo, outcome, left_out, count))
    accuracy = replace(found.findings.accuracy[0], level=level)
    return Findings("bottom_up", (accuracy,), parts=0, spanning=len(totals)), nodes


def _as_leaf(keys: Keys, piece: ReconciledNode) -> Node:
    combo, made = Combo("", keys, piece.combo.series), piece.outcome
    if made is None:
        return Node(combo, None)
    node = Node(combo, made.forecast, made.backtest, made.folds, guessed=made.guessed)
    return replace(node, expected=made.model_expected, point=made.model_forecast)


def together(found: Sequence[Findings]) -> Findings:
    """Under `auto`, each part has chosen a method for itself."""
    if len(found) == 1:
        return found[0]
    methods = {findings.method for findings in found if findings.parts}
    method = methods.pop() if len(methods) == 1 else "mixed"
    levels: dict[Level, list[Accuracy]] = defaultdict(list)
    for row in sorted((row for findings in found for row in findings.accuracy), key=_from_the_top):
        levels[row.level].append(replace(row, method=method))
    return Findings(
        method,
        tuple(map(pooled_accuracy, levels.values())),
        tuple(verdict for findings in found for verdict in findings.verdicts),
        tuple(sorted(name for findings in found for name in findings.runaways)),
        sum(findings.set_aside for findings in found),
        tuple(sorted(name for findings in found for name in findings.by_hand)),
        parts=sum(findings.parts for findings in found),
        spanning=sum(findings.spanning for findings in found),
    )


def _from_the_top(row: Accuracy) -> tuple[int, Level]:
    return len(row.level), row.level
