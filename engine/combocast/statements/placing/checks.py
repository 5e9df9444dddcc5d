"""Refuse events that cannot hold, alone or together, and warn of those that may surprise."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import inf

from combocast.core.series import Keys
from combocast.inputs.combos import combo_name, keys_named
from combocast.inputs.placed_events import share_a_leaf
from combocast.inputs.wording import quoted, some, warn
from combocast.planning.measures import Measure
from combocast.statements.history import Leaf
from combocast.statements.names import Names
from combocast.statements.placing.placement import (
    Placement,
    closures_by_measure,
    covers,
    measures_by_row,
)
from combocast.statements.renames import Rename
from combocast.statements.statement import refuse
from combocast.tables.layout import Layout

_OF_ANY_MEASURES = ("launch", "closed", "constrained")


def check_events(new: Sequence[Placement], beside: Sequence[Placement], names: Names) -> None:
    """Those `beside` them have passed already."""
    layout, together = names.layout, [*beside, *new]
    _refuse_contradictions(together, names)
    _refuse_shut_out(together, layout)
    seen = {placement.event.name for placement in together if placement.event.first <= layout.end}
    refuse(
        "events need a percent or an amount, since no history shows their size",
        (
            (placement.statement, placement.event.name)
            for placement in new
            if placement.event.kind in ("one_off", "level_change", "recurring")
            and not placement.event.is_sized
            and placement.event.first > layout.end
            and not (placement.event.kind == "recurring" and placement.event.name in seen)
        ),
    )
    _warn_of_surprises(new, names)
    covered = measures_by_row(new, layout.measures)
    misfits = ((x.statement, why) for x in new if (why := _misfit(x, covered[x.statement])))
    refuse("events do not fit their measures", misfits)


def warn_of_old_names(subject: str, keys: Keys, renames: Sequence[Rename]) -> None:
    for rename in renames:
        old, new = keys_named(rename.old), keys_named(rename.new)
        if share_a_leaf(old, keys) and not share_a_leaf(new, keys):
            warn(f"{subject} does not touch {rename.new}, which was {rename.old}.")
            return


def _refuse_contradictions(placements: Sequence[Placement], names: Names) -> None:
    alike = defaultdict(list)
    for x in placements:
        fact = "launch" if x.event.kind == "launch" else replace(x.event, known_from=0)
        alike[x.keys, fact].append(x)
    repeated = (placement for group in alike.values() if len(group) > 1 for placement in group)
    _refuse("say the same thing twice, or launch a series twice", repeated)
    moves = [x for x in placements if x.event.kind == "moved" and x.event.amount is None]

    def moved_from(move: Placement) -> float:
        leaves = list(map(names.labels_of, move.leaves))
        on_all = [x.event for x in moves if all(share_a_leaf(x.keys, leaf) for leaf in leaves)]
        return sum(event.percent or 100 for event in on_all if covers(event, move.event.first))

    overdrawn = (move for move in moves if move.leaves and moved_from(move) > 100.01)
    _refuse("move more than all of a period's amount", overdrawn)


def _refuse_shut_out(placements: Sequence[Placement], layout: Layout) -> None:
    closures_of = closures_by_measure(placements, layout)
    fault = "put an amount in periods that are closed"
    for placement in placements:
        event, leaves, is_move = placement.event, placement.leaves, placement.event.to is not None
        if not (leaves and (is_move or (event.kind == "one_off" and event.is_sized))):
            continue
        closures = closures_of(layout.measures.of(leaves[0]))
        span = event.first, inf if event.last is None else event.last
        landing = span if event.to is None else (event.to,)
        idle = [placement.leaves for placement, closed in closures if covers(closed, *span)]
        for closure in (placement for placement, closed in closures if covers(closed, *landing)):
            shut = set(leaves).intersection(closure.leaves)
            if shut.issuperset(leaves):
                _refuse(fault, (placement, closure))
            # A one-off goes to the series that are open, but each one's move is its own.
            if is_move and (lost := shut.difference(*idle)):
                series = some([quoted(combo_name(keys)) for keys in sorted(lost)])
                _refuse(f"{fault} for {series}", (placement, closure))


def _misfit(placement: Placement, covered: set[Measure]) -> str | None:
    """`covered` are the measures of its whole row."""
    event = placement.event
    if len(covered) > 1 and (event.kind not in _OF_ANY_MEASURES or event.amount is not None):
        return "name its measure"
    if not covered or event.kind in ("launch", "constrained"):
        return None
    kind = next(iter(covered)).kind
    if event.kind == "moved" and kind != "flow":
        return f"a {kind} does not add up over time, so it cannot be moved; use a one_off"
    if all(measure.formula for measure in covered):
        return "it is on a formula; put it on a measure that the formula uses"
    if event.amount is not None and len(placement.leaves) > 1 and kind == "rate":
        return "an amount cannot be shared among rates; give a percent, or name each one"
    return None


def _warn_of_surprises(placements: Sequence[Placement], names: Names) -> None:
    for placement in placements:
        row, event = placement.statement.row, placement.event
        sales = (names.leaves.get(keys, Leaf()).span for keys in placement.leaves)
        if event.kind == "closed" and any(span and covers(event, span[-1]) for span in sales):
            warn(f"The closure in row {row} of the events has sales, which are ignored.")
        warn_of_old_names(f"The event in row {row}", placement.keys, names.renames)
    for statement, event in {x.statement: x.event for x in placements}.items():
        if event.kind == "constrained" and event.reach[1] > names.layout.end:
            warn(
                f"The constraint in row {statement.row} of the events does not lower the "
                "forecast, which is of demand. For lost sales, use closed or one_off."
            )
        if event.kind == "closed" and event.first >= names.layout.end and not statement.end:
            warn(
                f"The closure in row {statement.row} of the events has no end, so it "
                "covers its start alone. If it is for good, write never under end."
            )


def _refuse(fault: str, wrong: Iterable[Placement]) -> None:
    pairs = (
        (x.statement, f"{quoted(x.event.name)} on {quoted(combo_name(x.keys))}") for x in wrong
    )
    refuse(f"events {fault}", pairs)
